#include "collect/trace/plans.h"

#include <fmt/format.h>

#include "base/short_name.h"
#include "binary/patch/module_plan.h"
#include "binary/symbol_table.h"

namespace fulcrum::collect {
namespace {

constexpr const char* untraced = "modules that were not traced";

bool defines_hook(const binary::ElfFile& file) {
    bool found = false;
    for (const char* table : {".symtab", ".dynsym"}) {
        binary::for_each_symbol(file, table, [&](const GElf_Sym& symbol, const char* name) {
            found = found || (symbol.st_shndx != SHN_UNDEF && binary::is_hook(name));
        });
    }
    return found;
}

}  // namespace

const SharedPlan& Plans::of(const Module& module, bool is_program) {
    const auto [entry, added] = plans_.try_emplace(&module);
    if (added && !module.is_runtime && !module.path.starts_with("[")) make(entry->second, module, is_program);
    return entry->second;
}

void Plans::make(SharedPlan& shared, const Module& module, bool is_program) {
    const bool selected = choice_.judge_module(module.path, is_program) == nullptr;
    has_python_ = has_python_ || choice_.gives_way_to_python(module.path);
    auto file = module.file ? module.file->reopen() : nullptr;
    if (const std::string why = why_not_patchable(file.get()); !why.empty()) {
        if (selected) recorder_.warn(untraced, fmt::format("{} is not traced, because {}.", module.path, why), true);
        return;
    }
    // The program waits meanwhile, and most of its libraries need nothing.
    if (!selected && !defines_hook(*file)) return;
    if (selected && with_kernels_.empty() &&
        (file->section(".nv_fatbin") != nullptr || file->section(".hip_fatbin") != nullptr))
        with_kernels_ = file_name(module.path);
    ModuleCode code(std::move(file), module.path, selected);
    const std::vector<binary::Part>& parts = code.map().parts();
    binary::PlanRequest request =
        selected ? choice_.request_for(code)
                 : binary::PlanRequest{std::vector<bool>(parts.size()), std::vector<bool>(parts.size())};
    request.first_id = functions_.next_id();
    binary::ModulePlan plan = binary::plan_module(code.map(), request);
    report_obstacles(code, request, plan);
    if (plan.bytes.empty()) return;

    const auto rings = functions_.next_id() + parts.size() + plan.imports.size() < wire::most_ids
                           ? server_.share(plan.bytes)
                           : std::nullopt;
    if (!rings) {
        return recorder_.warn(
            untraced, fmt::format("{} is not traced, for lack of shared memory. Raise `ulimit -v`.", module.path),
            true);
    }
    for (const binary::Part& part : parts) functions_.add_code(module, part.range, binary::is_split_off(part.symbol));
    for (const char* symbol : plan.imports) functions_.add_import(symbol);
    shared = {rings->first, rings->second, std::move(plan.watched_returns)};
    for (const binary::Part& part : std::span(parts).first(is_attached_ ? parts.size() : 0)) {
        if (request.traced[part.owner] && plan.obstacles[part.owner] == binary::Obstacle::none)
            shared.traced_code[part.range.end] = {part.range.start, request.first_id + part.owner};
    }
    loader_hooked_ = loader_hooked_ || plan.hooks_loader;
}

void Plans::report_obstacles(ModuleCode& code, const binary::PlanRequest& request, const binary::ModulePlan& plan) {
    constexpr size_t most_named = 3;
    std::vector<std::string> names;
    size_t skipped = 0;
    for (const binary::Part& part : code.map().parts()) {
        const uint32_t index = code.map().index_of(part);
        if (!request.traced[index]) continue;
        ++selected_;
        if (plan.obstacles[index] == binary::Obstacle::none) continue;
        if (++skipped <= most_named)
            names.push_back(fmt::format("{} ({})", short_name(code.name_of(part)), describe(plan.obstacles[index])));
    }
    if (skipped == 0) return;
    recorder_.warn(
        "modules with functions that were not traced",
        fmt::format("Not traced in {}, so counted in their callers' time: {}{}.", file_name(code.path()),
                    fmt::join(names, ", "),
                    skipped > most_named ? fmt::format(" and {} more, which --list shows", skipped - most_named) : ""));
}

void Plans::finish() {
    if (plans_.empty()) return;
    const std::vector<std::string> complaints = choice_.complaints();
    for (const std::string& complaint : complaints)
        recorder_.warn("patterns that matched nothing", complaint, selected_ == 0);
    for (const std::string& idle : choice_.idle_exclusions()) recorder_.warn("patterns that matched nothing", idle);
    if (selected_ == 0 && complaints.empty() && !has_python_ && !choice_.wants_none())
        recorder_.warn(untraced,
                       "The options leave no function to trace. `fulcrum trace --list` gives the reason for each.",
                       true);
    if (!loader_hooked_)
        recorder_.warn(untraced, "The loader could not be hooked, so libraries from dlopen are not traced.");
}

}  // namespace fulcrum::collect
