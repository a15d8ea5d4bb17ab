#include "collect/coverage/coverage_run.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <future>

#include "base/clock.h"
#include "base/short_name.h"
#include "binary/patch/module_plan.h"
#include "collect/launch/ring_reader.h"
#include "collect/module_code.h"

namespace fulcrum::collect {
namespace {

constexpr size_t most_listed = 3;

std::string first_few(std::vector<std::string> names) {
    const size_t more = saturating_sub(names.size(), most_listed);
    names.resize(names.size() - more);
    return fmt::format("{}{}", fmt::join(names, ", "), more != 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

CoverageRun::CoverageRun(Run& run)
    : recorder_(run.recorder),
      server_(*run.server),
      counts_(run.options.coverage->counts),
      is_open_(run.options.delay == 0),
      choice_(*run.options.coverage),
      writer_(run.recorder.writer(), counts_) {
    server_.session().control.coverage = true;
    run.rings->answer_requests();
}

// What runs on after the recording gets its speed back.
CoverageRun::~CoverageRun() {
    for (const MappedPlan& plan : mapped_plans_) {
        plan.hits->enough = 1;
        munmap(plan.start, plan.size);
    }
}

uint64_t CoverageRun::enough_hits() const { return counts_ || !is_open_ ? wire::Hits::never : 1; }

void CoverageRun::warn_about(const Module& module, const std::string& rest, bool explains_no_result) {
    recorder_.warn("modules that were not covered in full", fmt::format("{} {}", module.path, rest),
                   explains_no_result);
    emptiness_explained_ = emptiness_explained_ || explains_no_result;
}

SharedRings CoverageRun::plan_for(const Module& module, bool is_program, const Process& /*first*/) {
    if (module.is_runtime || module.path.starts_with("[")) return {};
    const CoverageChoice::Interest interest = choice_.judge_module(module.path, is_program);
    return interest != CoverageChoice::none                 ? cover(module, interest)
           : file_name(module.path).starts_with("ld-linux") ? hook_loader(module)
                                                            : SharedRings();
}

SharedRings CoverageRun::hook_loader(const Module& module) {
    met_loader_ = true;
    auto file = module.file ? module.file->reopen() : nullptr;
    if (!why_not_patchable(file.get()).empty()) return {};
    const ModuleCode code(std::move(file), module.path, false);
    const std::vector<bool> no_part(code.map().parts().size());
    const binary::ModulePlan plan = binary::plan_module(code.map(), {no_part, no_part});
    const auto rings = plan.hooks_loader ? server_.share(plan.bytes) : std::nullopt;
    loader_hooked_ = rings.has_value();
    return rings.value_or(SharedRings());
}

SharedRings CoverageRun::cover(const Module& module, CoverageChoice::Interest interest) {
    auto file = module.file ? module.file->reopen() : nullptr;
    const auto source_file = file ? file->reopen() : nullptr;
    if (!source_file) {
        warn_about(module, "is not covered, because " + why_not_patchable(nullptr) + ".");
        return SharedRings();
    }
    binary::SourceMap sources(*source_file, *module.unwind_table, module.path);
    if (sources.lines_deferred()) sources.load_lines();
    if (interest == CoverageChoice::if_it_has_lines && !sources.has_lines()) return {};
    if (interest == CoverageChoice::if_it_has_symbols && !sources.has_symbols() && !sources.has_lines()) {
        warn_about(module,
                   "is stripped and has no debug info, so it is not covered. Build it with -g, or name it with "
                   "--module to cover its functions by their offsets.");
        return {};
    }
    if (const std::string why = why_not_patchable(file.get()); !why.empty()) {
        warn_about(module, "is not covered, because " + why + ".");
        return SharedRings();
    }
    if (!sources.has_lines())
        warn_about(module, "has no line tables, so only its functions are covered. Build it with -g for the rest.",
                   false);

    auto reading = std::async(std::launch::async | std::launch::deferred, [&] {
        const auto wants = [this](std::string_view path) { return choice_.wants_source(path); };
        return sources.has_lines() ? sources.debug_info()->layout_of(wants) : binary::SourceLayout();
    });
    const ModuleCode code(std::move(file), module.path, true);
    binary::SourceLayout layout = reading.get();
    binary::CoveragePlan plan =
        plan_coverage(code.map(), layout, choice_.for_functions_of(file_name(module.path), sources.has_lines()));
    if (!sources.missing_split_file().empty())
        warn_about(module,
                   fmt::format("has its functions' names in {}, which is missing.", sources.missing_split_file()),
                   false);
    report_gaps(module, plan, layout);
    if (plan.bytes.empty() || plan.counts.functions.empty()) return {};

    const auto rings = server_.share(plan.bytes);
    auto* shared = rings ? static_cast<wire::Plan*>(server_.map(*rings)) : nullptr;
    if (!rings || shared == nullptr) {
        warn_about(module, "is not covered, for lack of shared memory. Raise `ulimit -v`.");
        return SharedRings();
    }
    // Once a process has it, what the plan says of itself could be anything.
    shared->hits().enough = enough_hits();
    mapped_plans_.push_back(
        {shared, plan.bytes.size(), &shared->hits(), {shared->hits().counts(), shared->counting.count}});
    writer_.add(module, layout.files, std::move(plan), mapped_plans_.back().counts);
    return *rings;
}

void CoverageRun::report_gaps(const Module& module, const binary::CoveragePlan& plan,
                              const binary::SourceLayout& layout) {
    std::vector<std::string> gaps;
    gaps.reserve(plan.skipped.size());
    for (const auto& [name, obstacle] : plan.skipped)
        gaps.push_back(fmt::format("{} ({})", short_name(name), describe(obstacle)));
    for (const binary::CountedLine& line : plan.counts.unmeasured_lines)
        gaps.push_back(fmt::format("{}:{} (no room)", file_name(std::string(layout.files[line.file])), line.line));
    if (const size_t branches = plan.counts.unmeasured_branches)
        gaps.push_back(fmt::format("{} {} (no room)", branches, branches == 1 ? "branch" : "branches"));
    if (!gaps.empty())
        warn_about(
            module,
            fmt::format("has code that could get no probe, and counts as neither run nor missed: {}.", first_few(gaps)),
            false);
}

// Until now the probes have stayed in place, so that what runs again is seen again.
void CoverageRun::open_window() {
    is_open_ = true;
    for (const MappedPlan& plan : mapped_plans_) {
        for (uint64_t& count : plan.counts) std::atomic_ref<uint64_t>{count}.store(0);
        plan.hits->enough = enough_hits();
    }
}

void CoverageRun::step(Nanos now, bool /*has_drained*/) {
    if (!is_open_ && recorder_.in_window(now)) open_window();
    if (!is_open_ || now < next_update_) return;
    // Only a fulcrum that is killed has any use for these, so they may take little.
    constexpr Nanos rest_per_work = 200;
    const Nanos before = read_clock();
    writer_.update();
    next_update_ = now + std::max(250 * millisecond, (read_clock() - before) * rest_per_work);
}

void CoverageRun::finish(const RunEnd& /*end*/) {
    if (is_open_) writer_.update();
    if (!met_loader_) return;
    const std::vector<std::string> complaints = choice_.complaints();
    for (const std::string& complaint : complaints)
        recorder_.warn("patterns that matched nothing", complaint, writer_.empty());
    if (!loader_hooked_)
        recorder_.warn("machine", "The loader could not be hooked, so libraries from dlopen are not covered.");
    const std::set<std::string>& passed_over = choice_.system_programs();
    if (writer_.empty() && !emptiness_explained_ && !passed_over.empty()) {
        recorder_.warn("system programs",
                       fmt::format("Nothing was covered. The system's own programs are left out, unless "
                                   "--module names them: {}.",
                                   first_few({passed_over.begin(), passed_over.end()})),
                       true);
    }
}

}  // namespace fulcrum::collect
