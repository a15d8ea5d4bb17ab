#include "collect/causal/named_points.h"

#include "base/failure.h"
#include "wire/causal/progress.h"

namespace fulcrum::collect {

NamedPoints::NamedPoints(const CausalOptions& options) {
    for (const std::string& text : options.latency) add(text, true);
    for (const std::string& text : options.progress) add(text, false);
    if (points_.size() > wire::ProgressTable::capacity)
        throw Failure("a run can have {} progress points. Name fewer.", wire::ProgressTable::capacity);
}

void NamedPoints::add(const std::string& text, bool is_latency) {
    const char* option = is_latency ? "--latency" : "--progress";
    if (std::ranges::count(points_, text, &Point::text) != 0) return;
    const Point& point = points_.emplace_back(Point{text, is_latency, SourceLine::parse(text)});
    const bool has_lone_colon = std::ranges::count(text, ':') % 2 != 0;
    if (text.empty() || text.size() >= sizeof(wire::ProgressPoint::name) ||
        (has_lone_colon && (is_latency || !point.line))) {
        throw Failure("{} {} is not a function's name{}. Write, for example, {} Server::handle{}.", option, text,
                      is_latency ? "" : " or FILE:LINE", option, is_latency ? "" : " or --progress server.cpp:52");
    }
}

NamedPoints::Sites NamedPoints::find(uint8_t number, CodeSearch& search) {
    Point& point = points_[number - 1];
    if (!point.line) {
        Sites sites = {search.functions_called(point.text), search.inlined_calls(point.text)};
        if (point.is_latency) point.inlined += sites.addresses.size();
        return sites;
    }
    const binary::DebugInfo::LineStarts starts = search.starts_of(*point.line);
    saw_lines_ = saw_lines_ || search.has_lines();
    point.has_file = point.has_file || starts.has_file;
    if (point.next_with_code == 0) point.next_with_code = starts.next_with_code;
    return {{}, starts.addresses};
}

void NamedPoints::note_outcome(uint8_t number, bool placed) {
    ++(placed ? points_[number - 1].placed : points_[number - 1].without_room);
}

std::string NamedPoints::why_missing(const Point& point) const {
    if (point.without_room != 0) return "there is no room for a probe there. Name a line or a function nearby";
    if (point.inlined != 0) return "it is inlined wherever it is called. Name its caller, or mark it noinline";
    if (!point.line)
        return "no program or library of the run has a function of that name. Run without it for suggestions";
    if (!saw_lines_) return "no program of the run has debug info. Build with -g, or name a function";
    if (!point.has_file) return "no code of the run comes from that file";
    return point.next_with_code != 0
               ? fmt::format("that line has no code of its own. The next that has is {}", point.next_with_code)
               : "that line has no code, nor has any after it";
}

void NamedPoints::warn_of_missing(Recorder& recorder) const {
    const bool none_placed = std::ranges::all_of(points_, [](const Point& point) { return point.placed == 0; });
    for (const Point& point : points_) {
        const std::string lead = fmt::format("{} {}", point.is_latency ? "--latency" : "--progress", point.text);
        if (point.placed == 0) {
            recorder.warn("points that were not placed",
                          fmt::format("{} was not placed: {}.", lead, why_missing(point)), none_placed);
        } else if (point.inlined + point.without_room != 0) {
            recorder.warn("points that were placed in part",
                          fmt::format("{} leaves out {} of the {} copies that the compiler made of it, which are "
                                      "inlined or have no room for a probe.",
                                      lead, point.inlined + point.without_room,
                                      point.inlined + point.without_room + point.placed));
        }
    }
}

}  // namespace fulcrum::collect
