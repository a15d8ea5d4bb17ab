#include "analysis/explain/codes.h"

#include "base/source_paths.h"

namespace fulcrum::analysis::explain {
namespace {

bool is_real_name(const std::string& name) { return !name.starts_with("[") && name.find("+0x") == std::string::npos; }

bool names_a_barrier(const std::string& name) {
    return name.find("barrier") != std::string::npos || name.find("Barrier") != std::string::npos;
}

}  // namespace

Codes::Codes(const Symbols& symbols) : symbols_(symbols), own_(symbols) {
    for (const char* label : {"[not sampled]", "[start-up]", "[exit]", "[launch on a device]", "[profiler]"})
        labelled(label);
}

uint32_t Codes::labelled(const std::string& label) {
    const auto [entry, added] = by_label_.try_emplace(label, codes_.size());
    if (added) codes_.push_back({0, label, {label}, {label}});
    return entry->second;
}

bool Codes::is_languages(const Symbols::Function& function) const {
    return is_runtime_library(function.module) || function.module == "[python]" || function.name == "_start" ||
           is_library_name(function.name);
}

uint32_t Codes::extend(uint32_t caller, uint32_t place) {
    const Symbols::Place& where = symbols_.places[place];
    const Symbols::Function& function = symbols_.functions[where.function];
    const auto home = [&] { return CodePlace{function.name, symbols_.files[function.file].path, function.line}; };
    const auto [own, is_new_place] = by_own_place_.try_emplace(place, 0);
    if (is_new_place && own_.has(function)) {
        own->second = static_cast<uint32_t>(codes_.size());
        const CodePlace line = {function.name, symbols_.files[where.file].path, where.line};
        codes_.push_back(
            {0, function.name, home(), line, is_real_name(function.name), false, names_a_barrier(function.name)});
    }
    if (own->second != 0) return own->second;

    const auto [entry, added] = by_call_.try_emplace(uint64_t{caller} << 32 | where.function, codes_.size());
    if (!added) return entry->second;
    Code code = codes_[caller];
    code.caller = caller;
    code.function = function.name;
    // Until a name comes that the user could act on, the innermost that there is must do.
    if (!code.has_name && (is_real_name(function.name) || caller == 0)) {
        code.named = home();
        code.has_name = is_real_name(function.name) && !is_languages(function);
    }
    code.polls = code.polls || is_mpi_library(function.module) || function.name.ends_with("sched_yield");
    code.is_barrier = code.is_barrier || names_a_barrier(function.name);
    codes_.push_back(std::move(code));
    return entry->second;
}

uint32_t Codes::of_stack(uint32_t stack) {
    for (auto next = static_cast<uint32_t>(by_stack_.size()); next <= stack; ++next) {
        const StackTree::Node& node = symbols_.stacks[next];
        by_stack_.push_back(extend(by_stack_[node.caller], node.place));
    }
    return by_stack_[stack];
}

}  // namespace fulcrum::analysis::explain
