#include <fmt/format.h>

#include <set>

#include "analysis/events/replay.h"
#include "analysis/timeline/timeline.h"
#include "base/source_paths.h"
#include "base/text.h"
#include "present/causal_json.h"
#include "present/causal_text.h"
#include "present/format.h"
#include "present/text_report.h"
#include "present/web/answer.h"
#include "present/web/html.h"
#include "present/web/pages.h"

namespace fulcrum::present {
namespace {

using analysis::Bars;
using analysis::Profile;
using analysis::Symbols;
using analysis::Timeline;

Json summary_of(const Profile& profile) {
    Json answer = Json::array();
    for (const Finding& finding : answer_of(profile))
        answer.push_back({{"text", finding.text}, {"file", finding.file}, {"line", finding.line}});
    Json causal = experiments_of(profile)["causal"];
    for (size_t i = 0; i < causal.size(); ++i) {
        const analysis::Opportunity& found = profile.causal[i];
        causal[i].update({{"label", name_of(found)},
                          {"prediction", prediction(found)},
                          {"verdict_text", verdict_of(found)},
                          {"source", std::string(stripped(found.source))}});
    }
    return {{"page", "profile"},
            {"mode", profile.mode},
            {"command", format_command(profile.command)},
            {"overview", overview(profile)},
            {"exit", profile.exit_status ? Json(*profile.exit_status) : Json()},
            {"filter", format_filter(profile.filter)},
            {"answer", std::move(answer)},
            {"warnings", profile.warnings},
            {"causal", std::move(causal)}};
}

std::vector<std::string> limits_of(const Timeline& timeline) {
    std::vector<std::string> limits;
    const auto add = [&](bool holds, const char* text, const std::string& figure = "") {
        if (holds) limits.push_back(fmt::format(fmt::runtime(text), figure));
    };
    add(timeline.bars.width() != 0, "Bars shorter than {} are merged with their neighbours.",
        format_duration(timeline.bars.width()));
    add(timeline.slices.width() != 0, "Time is summed in slices of {}, so the edges of a selection are that rough.",
        format_duration(timeline.slices.width()));
    add(timeline.slices.has_cut_paths(), "The rarest stacks have lost their middle to [rare paths].");
    add(timeline.counters.width() != 0, "Counters keep their extremes in each {}.",
        format_duration(timeline.counters.width()));
    add(timeline.shortest_woken_wait != 0, "Waits shorter than {} have no arrows.",
        format_duration(timeline.shortest_woken_wait));
    add(timeline.lost_annotations, "Only the earlier regions have their annotations.");
    if (!limits.empty()) limits.emplace_back("A page written with --from and --to holds more of a shorter range.");
    add(timeline.bars.is_too_deep(), "Calls are drawn {} deep.", std::to_string(Bars::deepest));
    return limits;
}

void add_symbols(const Symbols& symbols, const Profile& profile, Json& tables) {
    std::set<std::pair<std::string_view, std::string_view>> partial;
    for (const analysis::Function& function : profile.functions) {
        if (function.is_partial()) partial.emplace(function.name, function.module);
    }
    Json& functions = tables["functions"];
    for (const Symbols::Function& function : symbols.functions) {
        const std::string label = function.module.empty() ? function.name : short_name(function.name);
        functions.push_back({function.name, label != function.name ? label : "", function.module, function.file,
                             function.line, partial.contains({function.name, function.module})});
    }
    Json& files = tables["files"];
    for (const Symbols::File& file : symbols.files)
        files.push_back({{"path", file.path},
                         {"changed", file.has_changed},
                         {"own", is_users_source(file.path)},
                         {"lines", file.has_changed ? Json::array() : Json(file.lines)}});
    Json& threads = tables["threads"] = Json::array();
    for (const Symbols::Thread& thread : symbols.threads)
        threads.push_back(
            {{"pid", thread.pid}, {"tid", thread.tid}, {"name", thread.name}, {"process", thread.process_title()}});
}

Json tables_of(const Timeline& timeline, const Profile& profile) {
    constexpr size_t report_rows = 25;
    Json tables = {{"limits", limits_of(timeline)},
                   {"labels", Json::array()},
                   {"annotations", Json::array()},
                   {"counters", Json::array()}};
    for (const Timeline::Label& label : timeline.labels) {
        tables["labels"].push_back(
            {{"text", !label.subject ? label.object
                                     : fmt::format("{} {}", label.call.empty() ? name_of(*label.subject) : label.call,
                                                   label.object)},
             {"site", format_site(label.site)},
             {"file", label.site.file},
             {"line", label.site.line}});
    }
    for (const std::vector<analysis::Annotation>& list : timeline.annotations) {
        Json& texts = tables["annotations"].emplace_back(Json::array());
        for (const analysis::Annotation& one : list)
            std::visit([&](const auto& value) { texts.push_back(fmt::format("{} = {}", one.name, value)); }, one.value);
    }
    for (const auto& [key, points] : timeline.counters.series()) {
        Json rows = Json::array();
        for (const analysis::Counters::Point& point : points)
            rows.push_back({point.time, point.last, point.least, point.most});
        tables["counters"].push_back({{"pid", key.first}, {"name", key.second}, {"points", std::move(rows)}});
    }
    tables["report"] =
        profile.trace || profile.job || !profile.usage.events.empty() ? text_report(profile, {}, report_rows) : "";
    add_symbols(timeline.symbols, profile, tables);
    return tables;
}

void add_paths(const Timeline& timeline, Detail& detail) {
    const std::vector<Symbols::Place>& places = timeline.symbols.places;
    detail.add(places.size());
    for (const auto field : {&Symbols::Place::function, &Symbols::Place::file, &Symbols::Place::line})
        detail.add_column(places, field);
    const analysis::CallPaths& paths = timeline.slices.paths();
    detail.add(paths.size());
    for (uint32_t node = 0; node < paths.size(); ++node) detail.add(node - paths[node].parent);
    for (uint32_t node = 0; node < paths.size(); ++node) detail.add(paths[node].function);
}

// Differences are small, and columns keep like beside like for the compressor.
void add_cells(const std::vector<analysis::Slices::Cell>& cells, Detail& detail) {
    using Cell = analysis::Slices::Cell;
    detail.add(cells.size());
    for (const auto field : {&Cell::lane, &Cell::node}) detail.add_column(cells, field);
    detail.add_column(cells, &Cell::count);
    detail.add_column(cells, [](const Cell& cell) { return cell.to - cell.from; });
    Nanos end = 0;
    for (const Cell& cell : cells) detail.add_signed(static_cast<int64_t>(cell.from - std::exchange(end, cell.to)));
    for (const Cell& cell : cells) detail.add_signed(static_cast<int64_t>(cell.to - cell.from - cell.weight));
}

void add_bars(const Timeline& timeline, Detail& detail) {
    detail.add(timeline.bars.lanes().size());
    for (const std::vector<Bars::Row>& rows : timeline.bars.lanes()) {
        detail.add(rows.size());
        for (const Bars::Row& row : rows) {
            detail.add(row.size());
            Nanos end = 0;
            detail.add_column(row, [&](const Bars::Bar& bar) { return bar.from - std::exchange(end, bar.to); });
            detail.add_column(row, [](const Bars::Bar& bar) { return bar.to - bar.from; });
            detail.add_column(row, &Bars::Bar::label);
            detail.add_column(row, &Bars::Bar::details);
            detail.add_column(row, &Bars::Bar::gaps);
            detail.add_column(row,
                              [](const Bars::Bar& bar) { return 2 * uint64_t{bar.count} + (bar.is_mixed ? 1 : 0); });
        }
    }
    using Wake = Timeline::Wake;
    detail.add(timeline.wakes.size());
    for (const auto field : {&Wake::waker, &Wake::woken}) detail.add_column(timeline.wakes, field);
    Nanos last = 0;
    detail.add_column(timeline.wakes, [&](const Wake& wake) { return wake.from - std::exchange(last, wake.from); });
    detail.add_column(timeline.wakes, [](const Wake& wake) { return wake.to - wake.from; });
}

}  // namespace

void write_profile_page(const analysis::Request& request, const Profile& profile, Output& output) {
    Timeline timeline(profile.trace.has_value());
    if (!profile.imported_experiments) analysis::replay(request, timeline.symbols, timeline);
    timeline.finish();
    Detail detail(tables_of(timeline, profile));
    add_paths(timeline, detail);
    add_cells(timeline.slices.cells(), detail);
    add_bars(timeline, detail);
    write_html(summary_of(profile), detail, output);
}

}  // namespace fulcrum::present
