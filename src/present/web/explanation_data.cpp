#include <bit>

#include "analysis/explain/exhibit.h"
#include "base/patterns.h"
#include "present/sections/explain.h"
#include "present/web/page_data.h"

namespace fulcrum::present {
namespace {

using analysis::explain::Exhibit;
using analysis::explain::Op;

Json index_or_null(std::optional<uint32_t> index) { return index ? Json(*index) : Json(); }

Json replay_tables(const Exhibit& exhibit, const Exhibit::Replayable& kept) {
    // Each function once, with the pattern by which `report --what-if` would find it.
    Json functions = Json::array();
    std::map<std::string_view, size_t> numbers;
    const auto number_of = [&](const std::string& name) {
        const auto [entry, added] = numbers.try_emplace(name, numbers.size());
        if (added)
            functions.push_back(
                {{"name", name}, {"label", short_name(name)}, {"pattern", "^" + quoted_pattern(name) + "$"}});
        return entry->second;
    };
    Json codes = Json::array();
    for (const analysis::explain::Code& code : exhibit.codes)
        codes.push_back({code.caller, number_of(code.function), number_of(code.named.function)});
    Json lanes = Json::array();
    for (const Exhibit::Lane& lane : kept.lanes)
        lanes.push_back({{"thread", index_or_null(lane.thread)}, {"title", lane.thread ? "" : lane.title}});
    const analysis::explain::Model& model = kept.model;
    return {{"functions", std::move(functions)},
            {"codes", std::move(codes)},
            {"lanes", std::move(lanes)},
            {"counters", model.counters},
            {"locks", model.locks},
            {"processors", model.processors},
            {"supply", model.supply},
            {"usualWaking", model.usual_waking},
            {"hasTwoReadings", model.has_two_readings},
            {"hasUnknownWaits", model.has_unknown_waits},
            {"wasDisplaced", kept.baseline.was_displaced},
            {"lengths", kept.baseline.lengths},
            {"misfit", kept.baseline.misfit}};
}

}  // namespace

Json explanation_tables(const analysis::Explanation& explanation, const analysis::Timeline& timeline) {
    Json rows = Json::array();
    for (const analysis::PathRow& row : explanation.path)
        rows.push_back({{"text", format_path_row(row)},
                        {"kind", name_of(row.kind)},
                        {"function", row.place.function},
                        {"file", row.place.file},
                        {"line", row.place.line},
                        {"time", row.time},
                        {"processorTime", row.processor_time}});
    Json stretches = Json::array();
    for (const analysis::Timeline::Stretch& stretch : timeline.stretches)
        stretches.push_back({stretch.row, index_or_null(stretch.thread)});
    const Exhibit& exhibit = *explanation.exhibit;
    return {{"length", explanation.length},
            {"rows", std::move(rows)},
            {"stretches", std::move(stretches)},
            {"replay", exhibit.replayable ? replay_tables(exhibit, *exhibit.replayable) : Json()}};
}

// Times and shares go as the bits of their floats, so that both replays add up the same numbers.
void add_replay_columns(const analysis::Explanation& explanation, Detail& detail) {
    if (!explanation.exhibit->replayable) return;
    const auto& [model, lanes, mixes, baseline] = *explanation.exhibit->replayable;
    detail.add(model.ops.size());
    detail.add_column(model.ops, [](const Op& op) {
        return op.kind | static_cast<unsigned>(op.readings) << 4 | (op.wakes_as_usual ? 64 : 0) |
               (op.may_be_wait ? 128 : 0);
    });
    for (const auto field : {&Op::subject, &Op::value}) detail.add_column(model.ops, field);
    detail.add_column(model.starts, std::identity());
    detail.add(model.pools.size());
    for (const std::vector<uint32_t>& jobs : model.pools) {
        detail.add(jobs.size());
        detail.add_column(jobs, std::identity());
    }
    using Part = analysis::explain::Mixes::Part;
    detail.add(mixes.size());
    detail.add_column(mixes, &Exhibit::Mix::samples);
    detail.add_column(baseline.processor_time, [](double time) { return static_cast<uint64_t>(std::max(time, 0.0)); });
    detail.add_column(mixes, [](const Exhibit::Mix& mix) { return mix.parts.size(); });
    for (const Exhibit::Mix& mix : mixes) detail.add_column(mix.parts, &Part::code);
    for (const Exhibit::Mix& mix : mixes)
        detail.add_column(mix.parts, [](const Part& part) { return std::bit_cast<uint32_t>(part.share); });
}

}  // namespace fulcrum::present
