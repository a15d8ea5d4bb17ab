#include "binary/loops.h"

#include <map>
#include <set>

namespace fulcrum::binary {
namespace {

constexpr size_t elsewhere = SIZE_MAX;

// A rare path that was moved to the end also jumps back, but only a loop comes to its jump again.
bool leads_to(std::span<const Instruction> function, const std::vector<size_t>& targets, size_t first, size_t last) {
    std::vector<bool> is_seen(last - first + 1);
    for (std::vector<size_t> pending = {first}; !pending.empty();) {
        size_t at = pending.back();
        pending.pop_back();
        for (; at >= first && at <= last && !is_seen[at - first]; ++at) {
            if (at == last) return true;
            is_seen[at - first] = true;
            if (targets[at] != elsewhere) pending.push_back(targets[at]);
            if (function[at].ends_flow()) break;
        }
    }
    return false;
}

}  // namespace

std::vector<std::pair<size_t, size_t>> loops_in(std::span<const Instruction> function) {
    constexpr size_t longest = 2000;
    std::vector<size_t> targets(function.size(), elsewhere);
    for (size_t i = 0; i < function.size(); ++i) {
        if (!function[i].branches()) continue;
        const auto target = std::ranges::lower_bound(function, function[i].target, {}, &Instruction::address);
        if (target != function.end() && target->address == function[i].target) targets[i] = target - function.begin();
    }
    std::map<size_t, size_t> loops;
    for (size_t i = 0; i < function.size(); ++i) {
        if (targets[i] <= i && i - targets[i] < longest && leads_to(function, targets, targets[i], i))
            loops[targets[i]] = i;
    }
    return {loops.begin(), loops.end()};
}

bool are_in_order(std::span<const ArrayAccess> accesses) {
    struct Array {
        int64_t stride = 0;
        int64_t bytes = 0;
        std::set<int64_t> read = {};
        std::set<int64_t> written = {};
    };
    std::map<std::pair<int, int>, Array> arrays;
    for (const ArrayAccess& access : accesses) {
        if (access.stride == 0 && access.is_written) return false;
        if (access.stride == 0) continue;
        Array& array = arrays.try_emplace(access.registers, Array{access.stride, access.bytes}).first->second;
        (access.is_written ? array.written : array.read).insert(access.displacement);
    }
    return !arrays.empty() && std::ranges::all_of(arrays, [](const auto& entry) {
        const Array& array = entry.second;
        const auto count = static_cast<int64_t>(std::max(array.read.size(), array.written.size()));
        // The register may move on between a read and its write.
        const auto is_rewritten = [&](int64_t at) {
            return array.written.contains(at) || array.written.contains(at - array.stride);
        };
        return std::abs(array.stride) <= array.bytes * count &&
               (array.written.empty() ||
                (array.read.size() <= array.written.size() && std::ranges::all_of(array.read, is_rewritten)));
    });
}

}  // namespace fulcrum::binary
