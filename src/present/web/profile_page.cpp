#include <fmt/format.h>

#include <set>

#include "analysis/stream/stream.h"
#include "analysis/timeline/timeline.h"
#include "base/source_paths.h"
#include "base/text.h"
#include "present/formats/text.h"
#include "present/report/format.h"
#include "present/report/report.h"
#include "present/sections/causal.h"
#include "present/sections/findings.h"
#include "present/web/html.h"
#include "present/web/pages.h"

namespace fulcrum::present {
namespace {

using analysis::Bars;
using analysis::Profile;
using analysis::Symbols;
using analysis::Timeline;

Json summary_of(const Profile& profile, const Report& report) {
    Json answer = Json::array();
    for (const analysis::Finding& finding : report.findings) {
        answer.push_back({{"text", fmt::format("{} {} {}", headline_of(finding), finding.evidence, finding.remedy)},
                          {"file", finding.place.file},
                          {"line", finding.place.line}});
    }
    for (const Conclusion& conclusion : report.summary)
        answer.push_back({{"text", conclusion.text}, {"file", conclusion.place.file}, {"line", conclusion.place.line}});
    Json causal = profile.causal.empty() ? Json::array() : json_of(report.section("causal"));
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
            {"overview", overview_of(profile)},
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
        threads.push_back({{"pid", thread.pid},
                           {"tid", thread.tid},
                           {"name", thread.name},
                           {"process", thread.process_title()},
                           {"selected", thread.is_selected}});
}

Json texts_of(const std::vector<Paragraph>& paragraphs) {
    Json texts = Json::array();
    for (const Paragraph& paragraph : paragraphs) texts.push_back(stripped(paragraph.lead + paragraph.text));
    return texts;
}

// A cell is its text, or that with the file and line that it leads to.
Json page_section_of(const Section& section) {
    std::vector<const Column*> columns = section.shown_columns();
    // The page has plots of its own.
    std::erase_if(columns, [](const Column* column) { return column->unit == Unit::interval; });
    Json titles = Json::array();
    for (const Column* column : columns)
        titles.push_back({{"title", column->title.value_or("")}, {"isNumber", is_number(column->unit)}});
    Json rows = Json::array();
    for (const size_t row : section.shown_rows) {
        Json& cells = rows.emplace_back(Json::array());
        for (const Column* column : columns) {
            Json& cell = cells.emplace_back(Json{{"text", text_of(*column, row)}});
            const Value value = column->at(row);
            if (const auto* link = std::get_if<Link>(&value); link != nullptr && !link->file.empty())
                cell.update({{"file", link->file}, {"line", link->line}});
        }
    }
    return {{"title", section.title},
            {"before", texts_of(section.before)},
            {"columns", std::move(titles)},
            {"rows", std::move(rows)},
            {"after", texts_of(section.after)}};
}

Json tables_of(const Timeline& timeline, const Profile& profile, const Report& report) {
    Json tables = {{"limits", limits_of(timeline)},
                   {"labels", Json::array()},
                   {"annotations", Json::array()},
                   {"counters", Json::array()}};
    for (const Timeline::Label& label : timeline.labels) {
        tables["labels"].push_back(
            {{"text",
              !label.operation
                  ? label.object
                  : fmt::format("{} {}", label.call.empty() ? name_of(*label.operation) : label.call, label.object)},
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
    Json& sections = tables["sections"] = Json::array();
    for (const Section& section : report.sections) {
        if (section.is_shown()) sections.push_back(page_section_of(section));
    }
    add_symbols(timeline.symbols, profile, tables);
    return tables;
}

void add_paths(const Timeline& timeline, Detail& detail) {
    const std::vector<Symbols::Place>& places = timeline.symbols.places;
    detail.add(places.size());
    for (const auto field : {&Symbols::Place::function, &Symbols::Place::file, &Symbols::Place::line})
        detail.add_column(places, field);
    const analysis::StackTree& paths = timeline.slices.paths();
    detail.add(paths.size());
    for (uint32_t node = 0; node < paths.size(); ++node) detail.add(node - paths[node].caller);
    for (uint32_t node = 0; node < paths.size(); ++node) detail.add(paths[node].place);
}

// Differences are small, and columns keep like beside like for the compressor.
void add_cells(const std::vector<analysis::Slices::Cell>& cells, Detail& detail) {
    using Cell = analysis::Slices::Cell;
    detail.add(cells.size());
    for (const auto field : {&Cell::track, &Cell::node}) detail.add_column(cells, field);
    detail.add_column(cells, &Cell::count);
    detail.add_column(cells, [](const Cell& cell) { return cell.to - cell.from; });
    Nanos end = 0;
    for (const Cell& cell : cells) detail.add_signed(static_cast<int64_t>(cell.from - std::exchange(end, cell.to)));
    for (const Cell& cell : cells) detail.add_signed(static_cast<int64_t>(cell.to - cell.from - cell.weight));
}

void add_bars(const Timeline& timeline, Detail& detail) {
    detail.add(timeline.bars.tracks().size());
    for (const std::vector<Bars::Row>& rows : timeline.bars.tracks()) {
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
    using analysis::Edge;
    detail.add(timeline.edges.size());
    for (const auto field : {&Edge::from, &Edge::to}) detail.add_column(timeline.edges, field);
    Nanos last = 0;
    detail.add_column(timeline.edges, [&](const Edge& edge) { return edge.sent - std::exchange(last, edge.sent); });
    detail.add_column(timeline.edges, [](const Edge& edge) { return edge.arrived - edge.sent; });
}

}  // namespace

void write_page(const analysis::Request& request, Output& output) {
    constexpr size_t rows_of_each_table = 25;
    Timeline timeline;
    const Profile profile = analysis::analyse(request, timeline.symbols, timeline);
    if (profile.coverage) return write_coverage_page(profile, *profile.coverage, output);
    timeline.finish();
    const Report report = report_on(profile, rows_of_each_table);
    Detail detail(tables_of(timeline, profile, report));
    add_paths(timeline, detail);
    add_cells(timeline.slices.cells(), detail);
    add_bars(timeline, detail);
    write_html(summary_of(profile, report), detail, output);
}

}  // namespace fulcrum::present
