#include "analysis/explain/critical_path.h"

#include <cmath>

#include "base/ranking.h"

namespace fulcrum::analysis::explain {
namespace {

class Walker {
public:
    Walker(Nanos until, const std::function<void(const PathPiece&)>& visit) : until_(until), visit_(visit) {}

    // The order of a segment's parts is not known. They are laid out as a wait, a turn for a processor, and work.
    void add(const Segment& segment, std::string_view cause) {
        if (time <= segment.from) return;
        const double scale = static_cast<double>(time - segment.from) /
                             static_cast<double>(std::max<Nanos>(segment.to - segment.from, 1));
        const auto after = [&](double part) { return std::min(time, segment.from + static_cast<Nanos>(part * scale)); };
        const Nanos waited = after(segment.waiting);
        back_to(after(segment.waiting + segment.ready), PathKind::running, segment.mix);
        segment.errand != none ? back_to(waited, PathKind::running, segment.errand)
                               : back_to(waited, PathKind::ready, segment.mix);
        const bool is_outside = segment.wait == Wait::outside || segment.wait == Wait::doubtful;
        // The cause of a repeated wait came between two tries.
        const PathKind kind = is_outside                   ? PathKind::outside
                              : segment.wait == Wait::idle ? PathKind::ready
                                                           : PathKind::unknown;
        back_to(segment.from, kind, segment.wait_mix, is_outside ? cause : std::string_view());
    }

    void back_to(Nanos from, PathKind kind, uint32_t mix, std::string_view cause = {}) {
        from = std::max(from, until_);
        if (from < time) visit_({strand, from, std::exchange(time, from), kind, mix, cause});
    }

    uint32_t strand = 0;
    Nanos time = 0;

private:
    Nanos until_;
    const std::function<void(const PathPiece&)>& visit_;
};

// A forked child that goes on to run a command counts for that command.
std::vector<uint32_t> add_jobs(const Graph& graph, std::vector<PathJob>& jobs) {
    std::vector<uint32_t> by_image(graph.images.size());
    for (const Process& process : graph.processes) {
        for (size_t i = process.images.size(); i-- > 0;) {
            const Image& image = graph.images[process.images[i]];
            const Strand& main = graph.main_of(image);
            const Nanos began = graph.steps[main.first].began;
            const bool is_last = i + 1 == process.images.size();
            if (is_last || !main.command.empty()) {
                const Nanos ended = is_last ? process.ended : jobs.back().began;
                jobs.push_back({main.pid, main.command, began, std::max(began, ended)});
                if (main.command.empty() && graph.steps[main.first].was_woken())
                    jobs.back().command =
                        jobs[by_image[graph.strands[graph.strand_of(graph.steps[main.first].cause)].image]].command;
            }
            jobs.back().began = began;
            jobs.back().strands.insert(jobs.back().strands.end(), image.strands.begin(), image.strands.end());
            by_image[process.images[i]] = static_cast<uint32_t>(jobs.size() - 1);
        }
    }
    return by_image;
}

// `on_path` has, for each slice of the run, the time that each job was on the path.
std::vector<IdlePeriod> idle_periods(const Graph& graph, const Segments& segments,
                                     const std::vector<std::map<uint32_t, Nanos>>& on_path, Nanos slice) {
    std::vector<IdlePeriod> periods;
    for (size_t i = 0; i < on_path.size(); ++i) {
        const Nanos from = graph.began + i * slice;
        const Nanos length = std::min(slice, saturating_sub(graph.ended, from));
        if (length == 0 || on_path[i].empty()) continue;
        const double idle = graph.processors - segments.busy(from, from + length) / static_cast<double>(length);
        if (idle < std::max(0.5, graph.processors / 4.0)) continue;
        const size_t job = std::ranges::max_element(on_path[i], {}, [](const auto& one) { return one.second; })->first;
        if (periods.empty() || periods.back().began + periods.back().length != from || periods.back().job != job)
            periods.push_back({from, 0, 0, job});
        IdlePeriod& period = periods.back();
        period.length += length;
        period.processors +=
            (idle - period.processors) * static_cast<double>(length) / static_cast<double>(period.length);
    }
    return periods;
}

// Spinning is CPU time too.
std::vector<double> add_processor_time(const Graph& graph, const Mixes& mixes, const std::vector<uint32_t>& job_of,
                                       Explanation& found) {
    std::vector<double> by_mix(mixes.size());
    for (const Strand& strand : graph.strands) {
        double total = 0;
        for (uint32_t index = strand.first; index < strand.end; ++index) {
            const Step& step = graph.steps[index];
            if (index != strand.first) by_mix[mixes.before(index)] += step.ran_before;
            by_mix[mixes.in_call(index)] += step.ran_in;
            total += (index != strand.first ? step.ran_before : 0) + step.ran_in;
            if (step.wait == Wait::inferred || step.wait == Wait::guessed) found.inferred += step.length();
        }
        found.jobs[job_of[strand.image]].processor_time += static_cast<Nanos>(total);
        found.processor_time += static_cast<Nanos>(total);
    }
    return by_mix;
}

void add_processor_time(const Graph& graph, const Mixes& mixes, const std::vector<double>& by_mix,
                        CodePlace Code::*place, std::vector<PathRow>& rows) {
    PathSums sums(graph, mixes);
    for (uint32_t mix = 0; mix < by_mix.size(); ++mix) {
        if (by_mix[mix] > 0) sums.add({0, 0, static_cast<Nanos>(by_mix[mix]), PathKind::running, mix});
    }
    std::map<CodePlace, PathRow*> running;
    for (PathRow& row : rows) {
        if (row.kind == PathKind::running) running[row.place] = &row;
    }
    // Code that is busy but off the path is worth seeing too.
    std::vector<PathRow> off_path;
    for (const PathRow& used : sums.rows(place)) {
        if (const auto row = running.find(used.place); row != running.end()) {
            row->second->processor_time = used.time;
        } else {
            off_path.push_back({PathKind::running, used.place, "", 0, used.time});
        }
    }
    rows.insert(rows.end(), off_path.begin(), off_path.end());
}

// Each piece goes by its largest part, and neighbours that are alike are joined.
std::vector<PathSpan> spans_of(const Graph& graph, const Mixes& mixes, const Segments& segments,
                               const std::vector<PathRow>& path) {
    std::map<std::tuple<PathKind, CodePlace, std::string_view>, uint32_t> rows;
    for (uint32_t row = 0; row < path.size(); ++row) rows[{path[row].kind, path[row].place, path[row].cause}] = row;
    std::vector<PathSpan> spans;
    std::vector<uint32_t> largest(mixes.size(), none);
    walk_path(graph, segments, graph.last_step, graph.began, [&](const PathPiece& piece) {
        uint32_t& code = largest[piece.mix];
        if (code == none) code = std::ranges::max(mixes.parts(piece.mix), {}, &Mixes::Part::share).code;
        const auto row = rows.find({piece.kind, graph.codes[code].named, piece.cause});
        const std::optional<uint32_t> thread = graph.strands[piece.strand].thread;
        const bool is_brief = row == rows.end() || piece.to - piece.from < microsecond;
        if (!spans.empty() && spans.back().thread == thread && (is_brief || spans.back().row == row->second)) {
            spans.back().from = piece.from;
        } else if (row != rows.end()) {
            spans.push_back({thread, piece.from, piece.to, row->second});
        }
    });
    std::ranges::reverse(spans);
    return spans;
}

}  // namespace

std::string_view outside_cause(const Graph& graph, const Step& step) {
    if (step.has(step_flag::unfinished)) return "the end of the recording";
    if (step.kind == StepKind::sleep && step.has(in_set_up)) return "the launcher";
    if (step.kind == StepKind::sleep) return "a sleep";
    if (step.has(step_flag::timed_out)) return "a timeout";
    const Object& object =
        graph.objects[step.kind == StepKind::poll || step.kind == StepKind::signal_wait ? step.other : step.object];
    if (object.channel() == wire::ChannelKind::timer) return "a timer";
    if (!object.name.empty()) return object.name;
    return wire::is_stream(object.channel()) ? "a peer" : "a disk";
}

void walk_path(const Graph& graph, const Segments& segments, uint32_t last, Nanos until,
               const std::function<void(const PathPiece&)>& visit) {
    Walker walker(until, visit);
    walker.strand = graph.strand_of(last);
    walker.time = last == graph.last_step ? graph.ended : graph.steps[last].ended;
    walker.back_to(graph.steps[last].ended, PathKind::running, Codes::exit);
    // Steps of a damaged file could lead round in a ring at one moment.
    size_t left = 2 * graph.steps.size();
    for (uint32_t index = last; walker.time > until && left-- != 0;) {
        const Step& step = graph.steps[index];
        const bool follows_cause = step.was_woken() && (walker.time >= step.woken || step.kind == StepKind::began);
        Segment call = segments.in_call(index);
        // The path left it while it was still waiting, as in a long write.
        if (step.was_woken() && !follows_cause)
            call = {step.began, step.woken,    0,       static_cast<double>(step.woken - step.began),
                    0,          Wait::no_wait, call.mix};
        walker.add(call, call.waiting > 0 ? outside_cause(graph, step) : "");
        if (follows_cause) {
            index = step.cause;
            walker.strand = graph.strand_of(index);
            walker.back_to(graph.steps[index].ended, PathKind::running, Codes::start_up);
        } else if (step.kind == StepKind::began) {
            break;
        } else {
            walker.add(segments.before(index), step.has(step_flag::disk_before) ? "a disk" : "a sleep or a disk");
            --index;
        }
    }
    // Nothing is known to have started this strand.
    const bool is_early = walker.time < graph.began + longest_start_up;
    walker.back_to(until, is_early ? PathKind::running : PathKind::unknown, Codes::start_up);
}

std::vector<PathRow> PathSums::rows(CodePlace Code::*place) const {
    std::map<std::tuple<PathKind, uint32_t, std::string_view>, double> by_code;
    for (const auto& [key, time] : by_mix_) {
        const auto& [kind, mix, cause] = key;
        for (const Mixes::Part& part : mixes_.parts(mix))
            by_code[{kind, part.code, cause}] += static_cast<double>(time) * part.share;
    }
    std::map<std::tuple<PathKind, CodePlace, std::string_view>, double> by_place;
    for (const auto& [key, time] : by_code)
        by_place[{std::get<PathKind>(key), graph_.codes[std::get<uint32_t>(key)].*place,
                  std::get<std::string_view>(key)}] += time;
    std::vector<PathRow> rows;
    rows.reserve(by_place.size());
    for (const auto& [key, time] : by_place)
        rows.push_back({std::get<PathKind>(key), std::get<CodePlace>(key), std::string(std::get<std::string_view>(key)),
                        static_cast<Nanos>(std::llround(time))});
    put_largest_first(rows, &PathRow::time);
    return rows;
}

std::vector<double> add_critical_path(const Graph& graph, const Mixes& mixes, const Segments& segments,
                                      bool keeps_spans, Explanation& found) {
    constexpr size_t slices = 100;
    const Nanos slice = (graph.ended - graph.began) / slices + 1;
    const std::vector<uint32_t> job_of = add_jobs(graph, found.jobs);
    std::vector<std::map<uint32_t, Nanos>> on_path(slices);
    PathSums sums(graph, mixes);
    walk_path(graph, segments, graph.last_step, graph.began, [&](const PathPiece& piece) {
        sums.add(piece);
        const uint32_t job = job_of[graph.strands[piece.strand].image];
        found.jobs[job].on_path += piece.to - piece.from;
        for (Nanos from = piece.from - graph.began, to = piece.to - graph.began; from < to;) {
            const Nanos end = std::min(to, (from / slice + 1) * slice);
            on_path[from / slice][job] += end - from;
            from = end;
        }
    });
    found.path = sums.rows(&Code::named);
    found.lines = sums.rows(&Code::line);
    std::vector<double> by_mix = add_processor_time(graph, mixes, job_of, found);
    add_processor_time(graph, mixes, by_mix, &Code::named, found.path);
    add_processor_time(graph, mixes, by_mix, &Code::line, found.lines);
    std::erase_if(found.lines, [](const PathRow& row) { return row.place.line == 0 || row.time == 0; });
    found.idle = idle_periods(graph, segments, on_path, slice);
    if (keeps_spans) found.spans = spans_of(graph, mixes, segments, found.path);
    return by_mix;
}

}  // namespace fulcrum::analysis::explain
