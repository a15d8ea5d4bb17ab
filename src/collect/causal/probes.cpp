#include "collect/causal/probes.h"

#include "base/clock.h"
#include "base/failure.h"
#include "base/short_name.h"
#include "base/source_paths.h"
#include "binary/marks.h"
#include "binary/patch/function_body.h"

namespace fulcrum::collect {
namespace {

using binary::Part;
using wire::ProbeTable;

// A zone costs about 2% of this.
constexpr Nanos shortest_visit = 10 * microsecond;

// Planning decodes all of it, at about a second for 15 MB.
bool is_worth_surveying(const binary::ElfFile& file) {
    constexpr uint64_t most_code = 48 << 20;
    const binary::AddressRange code = file.range_of(".text");
    return code.end - code.start <= most_code && !binary::has_progress_marks(file);
}

bool can_take_long(const binary::CodeMap& map, const Part& part) {
    const binary::FunctionBody body(map, part);
    return std::ranges::any_of(body.steps(), [](const binary::FunctionBody::Step& step) {
        return step.calls() || step.flow == binary::Flow::indirect_jump ||
               (step.branches() && step.target <= step.address);
    });
}

}  // namespace

Probes::Probes(const CausalOptions& options, const Selection& selection)
    : selection_(selection),

      zones_functions_(!options.functions.empty() && options.by != Granularity::line),
      surveys_(options.progress.empty() && options.latency.empty() && options.progress_regions.empty() &&
               options.runs == 1),
      points_(options) {
    const auto region = [&](const std::string& name) -> Zone& {
        if (name.empty() || name.size() >= wire::Zone().region_name.size())
            throw Failure("--region takes a name of 1 to {} bytes, as it stands in the source.",
                          wire::Zone().region_name.size() - 1);
        if (zone_of_region(name) == 0) {
            zones_.push_back({name});
            ++regions_;
        }
        return zones_[zone_of_region(name) - 1];
    };
    for (const std::string& name : options.regions) region(name).is_target = true;
    for (const std::string& name : options.progress_regions) region(name).is_progress = true;
    for (size_t i = 0; i < points_.all().size() && points_.all()[i].is_latency; ++i)
        zones_.push_back({points_.all()[i].text, {}, static_cast<uint8_t>(i + 1)});
    if (zones_.size() > ProbeTable::most_zones)
        throw Failure("a run can have {} of --region, --progress-region and --latency together. Name fewer.",
                      ProbeTable::most_zones);
}

uint32_t Probes::zone_of_region(const std::string& name) const {
    const size_t index = std::ranges::find(zones_, name, &Zone::name) - zones_.begin();
    return index < regions_ ? index + 1 : 0;
}

void Probes::begin_run(wire::Session& session) {
    session_ = &session;
    ProbeTable& table = session.causal.probes;
    table.wanted_in = !points_.empty()               ? ProbeTable::all
                      : surveys_ || zones_functions_ ? ProbeTable::programs
                                                     : ProbeTable::none;
    table.regions = static_cast<uint8_t>(regions_);
    for (const NamedPoints::Point& point : points_.all()) session.causal.progress.find_or_add(point.text.c_str());
    std::ranges::copy(roles_, table.roles.begin());
    for (size_t i = 0; i < zones_.size(); ++i) {
        Zone& zone = zones_[i];
        zone.entries_in_run = 0;
        table.zones[i].latency_point = zone.latency_point;
        for (const uint32_t id : zone.is_throttled ? zone.ids : std::vector<uint32_t>()) throttle(session, id);
        if (i >= regions_) continue;
        table.zones[i].region_target = zone.is_target ? static_cast<uint32_t>(i + 1) : 0;
        wire::ProgressTable& progress = session.causal.progress;
        if (const wire::ProgressPoint* point = zone.is_progress ? progress.find_or_add(zone.name.c_str()) : nullptr)
            table.zones[i].progress_point = static_cast<uint8_t>(point - progress.points.data() + 1);
        std::ranges::copy(zone.name, table.zones[i].region_name.begin());
    }
}

// The last id has no role, and serves once the others have run out.
uint32_t Probes::new_id(wire::ProbeRole role) {
    if (roles_.size() + 1 == ProbeTable::most_probes) return ProbeTable::most_probes - 1;
    session_->causal.probes.roles[roles_.size()] = role;
    roles_.push_back(role);
    return static_cast<uint32_t>(roles_.size() - 1);
}

void Probes::wish_for_point(CodeSearch& search, uint8_t number, Wishes& wishes) {
    const auto [functions, addresses] = points_.find(number, search);
    if (points_.all()[number - 1].is_latency) {
        for (const CodeSearch::Function& function : functions)
            wishes.zones[function.address].zone = static_cast<uint8_t>(regions_ + number);
    } else if (!functions.empty() || !addresses.empty()) {
        const uint32_t id = new_id({number, 0});
        for (const CodeSearch::Function& function : functions)
            wishes.visits.emplace(function.address, binary::Visit{id, true});
        for (const uint64_t address : addresses) wishes.visits.emplace(address, binary::Visit{id, false});
    }
}

void Probes::wish_for_zones(const CodeSearch& search, Wishes& wishes) {
    for (const CodeSearch::Function& function : search.functions()) {
        if (wishes.zones.contains(function.address) || !selection_.functions().any_matches(function.name)) continue;
        auto known =
            std::find_if(zones_.begin() + static_cast<ptrdiff_t>(regions_), zones_.end(),
                         [&](const Zone& zone) { return zone.name == function.name && zone.latency_point == 0; });
        if (known == zones_.end() && zones_.size() == ProbeTable::most_zones) continue;
        if (known == zones_.end()) known = zones_.insert(known, {function.name});
        wishes.zones[function.address].zone = static_cast<uint8_t>(known - zones_.begin() + 1);
    }
}

void Probes::wish_for_survey(const CodeSearch& search, Wishes& wishes) {
    constexpr size_t spare_ids = 1024;
    for (const CodeSearch::Function& function : search.functions()) {
        const bool can_be_typed =
            function.name.find_first_of("{.$") == std::string::npos && !function.name.starts_with("<");
        if (!can_be_typed || is_library_name(function.name) || roles_.size() + spare_ids > ProbeTable::most_probes)
            continue;
        const uint32_t id = new_id({});
        wishes.visits.emplace(function.address, binary::Visit{id, true});
        survey_.add(id, function.name);
    }
}

void Probes::trace_zones(const binary::CodeMap& map, const Wishes& wishes, binary::PlanRequest& request) {
    std::vector<const Part*> timed_to_their_end;
    const auto trace = [&](const Part& part, wire::ProbeRole role) {
        request.traced[map.index_of(part)] = true;
        return request.ids[map.index_of(part)] = new_id(role);
    };
    for (const auto& [address, role] : wishes.zones) {
        const Part* part = map.part_at(address);
        Zone& zone = zones_[role.zone - 1];
        if (part == nullptr || part->is_cold || (zone.latency_point == 0 && !can_take_long(map, *part))) continue;
        zone.ids.push_back(trace(*part, role));
        if (zone.latency_point != 0) timed_to_their_end.push_back(part);
    }
    // A request goes on in the function that it jumps to.
    constexpr size_t most_followed = 64;
    for (size_t i = 0; i < std::min(timed_to_their_end.size(), most_followed); ++i) {
        for (const uint32_t target : timed_to_their_end[i]->jumps) {
            const Part* next = map.part_at(target);
            if (next == nullptr || next->range.start != target || next->is_cold || request.traced[map.index_of(*next)])
                continue;
            trace(*next, {});
            timed_to_their_end.push_back(next);
        }
    }
}

void Probes::note_outcome(const binary::CodeMap& map, const binary::PlanRequest& request,
                          const binary::ModulePlan& plan) {
    const auto note = [&](uint8_t point, bool placed) {
        if (point != 0) points_.note_outcome(point, placed);
    };
    const auto role_of = [&](uint32_t id) { return id < roles_.size() ? roles_[id] : wire::ProbeRole(); };
    for (const auto& [address, visit] : request.visits) {
        // The linker leaves the lines of code that it has discarded at address 0.
        if (map.part_at(address) != nullptr) note(role_of(visit.id).point, plan.visits_placed.contains(address));
    }
    for (size_t i = 0; i < request.ids.size(); ++i) {
        if (const uint8_t zone = role_of(request.ids[i]).zone)
            note(zones_[zone - 1].latency_point, plan.obstacles[i] == binary::Obstacle::none);
    }
}

std::span<const uint8_t> Probes::plan_for(const Module& module, bool is_program, Recorder& recorder) {
    const auto [entry, added] = plans_.try_emplace(&module);
    if (!added || module.is_runtime || is_launcher(file_name(module.path)) || module.path.starts_with("["))
        return entry->second;
    auto file = module.file ? module.file->reopen() : nullptr;
    auto searched = file ? file->reopen() : nullptr;
    if (const std::string why = why_not_patchable(searched.get()); !why.empty()) {
        if (is_program && !points_.empty())
            recorder.warn("modules without probes",
                          fmt::format("No point can be put into {}, because {}.", module.path, why));
        return {};
    }
    // The tools of a script are stripped, and are not what the user came to measure.
    const bool may_survey =
        surveys_ && (file->section(".symtab") != nullptr || plans_.size() == 1) && is_worth_surveying(*file);
    if (points_.empty() && !zones_functions_ && !may_survey) return {};

    CodeSearch search(module, std::move(searched), is_program);
    Wishes wishes;
    for (size_t i = 0; i < points_.all().size(); ++i) wish_for_point(search, static_cast<uint8_t>(i + 1), wishes);
    if (zones_functions_ && is_program) wish_for_zones(search, wishes);
    if (may_survey) wish_for_survey(search, wishes);
    const bool has_wishes = !wishes.zones.empty() || !wishes.visits.empty();
    if (!has_wishes && points_.empty()) return {};

    const ModuleCode code(std::move(file), module.path, has_wishes);
    const size_t parts = code.map().parts().size();
    binary::PlanRequest request = {
        std::vector<bool>(parts), std::vector<bool>(parts), 0, {}, std::vector<uint32_t>(parts), wishes.visits};
    trace_zones(code.map(), wishes, request);
    binary::ModulePlan plan = binary::plan_module(code.map(), request);
    note_outcome(code.map(), request, plan);
    return entry->second = std::move(plan.bytes);
}

void Probes::step(Nanos now, const TargetTimes& times, bool has_progress, bool is_recording) {
    surveys_ = surveys_ && !has_progress;
    surveys_ ? survey_.step(*session_, now) : survey_.stop(*session_);
    for (unsigned i = 0; i < zones_.size(); ++i) {
        Zone& zone = zones_[i];
        const uint64_t entries = session_->causal.probes.entries[i];
        const uint64_t fresh = saturating_sub(entries, std::exchange(zone.entries_in_run, entries));
        zone.entries += is_recording ? fresh : 0;
        constexpr uint64_t enough_to_judge = 2000;
        const bool is_brief = zone.entries >= enough_to_judge && times.time_in_zone(i) < zone.entries * shortest_visit;
        if (!is_brief || zone.latency_point != 0 || std::exchange(zone.is_throttled, true)) continue;
        for (const uint32_t id : zone.ids) throttle(*session_, id);
    }
}

// The rarest is most likely to be the unit of work. One that takes next to no time may only follow a timer.
void Probes::adopt_point(Nanos now, const TargetTimes& times, Recorder& recorder) {
    constexpr double fewest_per_second = 10;
    if (!surveys_ || survey_.length() < 3 * second / 2 || now < next_adoption_) return;
    next_adoption_ = now + second / 2;
    std::map<std::string_view, Nanos> own_times;
    for (const auto& [id, seen] : times.all())
        own_times[seen.target.name.name] += seen.target.stands_for_lines ? 0 : seen.running;
    const auto rate_of = [](const CallSurvey::Steady& one) {
        return static_cast<double>(one.calls.calls) / to_seconds(one.calls.time);
    };
    const std::vector<CallSurvey::Steady> steady = survey_.steady();
    const CallSurvey::Steady* best = nullptr;
    for (const CallSurvey::Steady& one : steady) {
        if (own_times[one.calls.function] < times.running() / 100 || rate_of(one) < fewest_per_second) continue;
        if (best == nullptr || rate_of(one) < rate_of(*best)) best = &one;
    }
    wire::ProgressTable& progress = session_->causal.progress;
    const wire::ProgressPoint* point = best != nullptr ? progress.find_or_add(best->calls.function.c_str()) : nullptr;
    if (point == nullptr) return;
    for (const CallSurvey::Steady& one : steady) recorder.writer().write(one.calls);
    survey_.keep(best->id);
    survey_.stop(*session_);
    surveys_ = false;
    session_->causal.probes.roles[best->id].point = static_cast<uint8_t>(point - progress.points.data() + 1);
    recorder.warn("progress points",
                  fmt::format("No progress point was named, so the calls of {} stand for progress: they came steadily, "
                              "{:.0f} a second. If they are not the program's unit of work, name that with --progress.",
                              short_name(best->calls.function), rate_of(*best)));
}

void Probes::finish(Recorder& recorder) {
    for (const CallSurvey::Steady& one : survey_.steady()) recorder.writer().write(one.calls);
    points_.warn_of_missing(recorder);
}

}  // namespace fulcrum::collect
