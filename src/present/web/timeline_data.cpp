#include <fmt/format.h>

#include <numeric>
#include <set>

#include "analysis/explain/exhibit.h"
#include "base/ranking.h"
#include "base/source_paths.h"
#include "present/report/format.h"
#include "present/web/page_data.h"

namespace fulcrum::present {
namespace {

using analysis::Bars;
using analysis::MachineCode;
using analysis::Profile;
using analysis::Symbols;
using analysis::Timeline;

std::vector<std::string> limits_of(const Timeline& timeline, const Profile& profile) {
    std::vector<std::string> limits;
    const auto add = [&](bool holds, const char* text, const std::string& figure = "") {
        if (holds) limits.push_back(fmt::format(fmt::runtime(text), figure));
    };
    add(timeline.bars.width() != 0, "Bars shorter than {} are merged with their neighbours.",
        format_duration(timeline.bars.width()));
    add(timeline.slices.width() != 0, "Time is summed in slices of {}, so the edges of a selection are that rough.",
        format_duration(timeline.slices.width()));
    Nanos slice = 0;
    for (const analysis::Slices& kind : timeline.tallies) slice = std::max(slice, kind.width());
    add(slice > timeline.slices.width(),
        "For waits, messages, memory and instructions, a selection's edges are good to {}.", format_duration(slice));
    add(timeline.slices.has_cut_paths(), "The rarest stacks have lost their middle to [rare paths].");
    add(timeline.counters.width() != 0, "Counters keep their extremes in each {}.",
        format_duration(timeline.counters.width()));
    add(timeline.shortest_woken_wait != 0, "Waits shorter than {} have no arrows.",
        format_duration(timeline.shortest_woken_wait));
    const Nanos shortest_wait =
        profile.explanation && profile.explanation->exhibit ? profile.explanation->exhibit->shortest_wait : 0;
    add(shortest_wait != 0, "Waits shorter than {} are left out.", format_duration(shortest_wait));
    add(timeline.lost_annotations, "Only the earlier regions have their annotations.");
    // A filter would leave the explanation out.
    if (!limits.empty() && !profile.explanation)
        limits.emplace_back("A page written with --from and --to holds more of a shorter range.");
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
                             function.line, partial.contains({function.name, function.module}),
                             is_mpi_library(function.module) || function.name.starts_with("MPI_")});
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
                           {"rank", thread.rank ? Json(*thread.rank) : Json()},
                           {"selected", thread.is_selected}});
}

Json page_label_of(const Timeline::Label& label) {
    static constexpr std::array uses = {"place", "wait", "hold", "io", "mark"};
    const std::string call = !label.call.empty() ? label.call : label.operation ? name_of(*label.operation) : "";
    Json site = Json::array();
    for (const analysis::CodePlace& place : label.site.places)
        site.push_back({short_name(place.function), place.file, place.line});
    return {{"use", uses[label.use]},
            {"text", call.empty() || label.object.empty() ? call + label.object : call + " " + label.object},
            {"site", std::move(site)}};
}

// The hottest first, as many as a page has room for.
std::vector<const MachineCode::Body*> sampled_bodies(const Timeline& timeline) {
    constexpr size_t most_instructions = 100'000;
    std::vector<Nanos> before(timeline.code.instructions().size() + 1);
    for (const analysis::Slices::Cell& cell : timeline.tallies[Timeline::in_instruction].cells())
        before[cell.node + 1] += cell.weight;
    std::partial_sum(before.begin(), before.end(), before.begin());
    const auto time_in = [&](const MachineCode::Body* body) { return before[body->end] - before[body->first]; };
    std::vector<const MachineCode::Body*> bodies;
    for (const auto& [key, body] : timeline.code.bodies()) {
        if (time_in(&body) != 0) bodies.push_back(&body);
    }
    put_largest_first(bodies, time_in);
    size_t count = 0;
    std::erase_if(bodies, [&](const MachineCode::Body* body) {
        const bool fits = count + (body->end - body->first) <= most_instructions;
        if (fits) count += body->end - body->first;
        return !fits;
    });
    return bodies;
}

// An instruction is its address, its text, its depth in loops, and a file and a line for each of its places.
Json machine_code_of(const Timeline& timeline) {
    constexpr size_t most_places = 16;
    std::map<std::string_view, size_t> files;
    for (size_t file = 0; file < timeline.symbols.files.size(); ++file)
        files.emplace(timeline.symbols.files[file].path, file);
    Json bodies = Json::array();
    for (const MachineCode::Body* body : sampled_bodies(timeline)) {
        Json rows = Json::array();
        for (uint32_t index = body->first; index < body->end; ++index) {
            const MachineCode::Instruction& one = timeline.code.instructions()[index];
            Json& row =
                rows.emplace_back(Json{fmt::format("{:x}", one.shown.address), one.shown.text, one.shown.loop_depth});
            // The outermost are the likeliest to be the user's.
            const std::span places = timeline.code.origin_of(one).places;
            for (const analysis::CodePlace& place : places.last(std::min(places.size(), most_places))) {
                if (const auto file = files.find(place.file); file != files.end())
                    row.insert(row.end(), {file->second, place.line});
            }
        }
        const auto& functions = timeline.code.origin_of(timeline.code.instructions()[body->first]).functions;
        bodies.push_back({{"name", functions.empty() ? body->module : short_name(functions.back().function)},
                          {"first", body->first},
                          {"instructions", std::move(rows)}});
    }
    return bodies;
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

void add_bars(const Bars& bars, Detail& detail) {
    detail.add(bars.tracks().size());
    for (const std::vector<Bars::Row>& rows : bars.tracks()) {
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
}

void add_edges(const std::vector<analysis::Edge>& edges, Detail& detail) {
    using analysis::Edge;
    detail.add(edges.size());
    detail.add_column(edges, [](const Edge& edge) { return static_cast<uint8_t>(edge.kind); });
    for (const auto field : {&Edge::from, &Edge::to, &Edge::site}) detail.add_column(edges, field);
    detail.add_column(edges, &Edge::bytes);
    Nanos last = 0;
    detail.add_column(edges, [&](const Edge& edge) { return edge.sent - std::exchange(last, edge.sent); });
    detail.add_column(edges, [](const Edge& edge) { return edge.arrived - edge.sent; });
    detail.add_column(edges, &Edge::waited);
}

}  // namespace

Json timeline_tables(const Timeline& timeline, const Profile& profile) {
    Json tables = {{"limits", limits_of(timeline, profile)},
                   {"labels", Json::array()},
                   {"annotations", Json::array()},
                   {"counters", Json::array()},
                   {"code", machine_code_of(timeline)}};
    for (const Timeline::Label& label : timeline.labels) tables["labels"].push_back(page_label_of(label));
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
    add_symbols(timeline.symbols, profile, tables);
    return tables;
}

void add_timeline_columns(const Timeline& timeline, Detail& detail) {
    add_paths(timeline, detail);
    add_cells(timeline.slices.cells(), detail);
    for (const analysis::Slices& kind : timeline.tallies) add_cells(kind.cells(), detail);
    add_bars(timeline.bars, detail);
    add_bars(timeline.path, detail);
    add_edges(timeline.edges, detail);
}

}  // namespace fulcrum::present
