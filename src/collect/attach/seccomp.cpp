#include "collect/attach/seccomp.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>

#include <cstddef>
#include <optional>

#include "cpu/elf.h"

namespace fulcrum::collect {
namespace {

// What the accumulator may hold at an instruction, as bits.
enum Holding : uint8_t { number_of_call = 1, architecture = 2, anything = 4 };

bool is_fatal(const sock_filter& step) {
    const uint32_t action = step.k & SECCOMP_RET_ACTION_FULL;
    return BPF_RVAL(step.code) != BPF_K || action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD ||
           action == SECCOMP_RET_TRAP;
}

std::optional<bool> is_taken(const sock_filter& jump, Holding holding, uint32_t call) {
    if (holding == anything || BPF_SRC(jump.code) != BPF_K) return std::nullopt;
    const uint32_t value = holding == architecture ? elf_machine | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE : call;
    switch (BPF_OP(jump.code)) {
        case BPF_JEQ: return value == jump.k;
        case BPF_JGT: return value > jump.k;
        case BPF_JGE: return value >= jump.k;
        default: return (value & jump.k) != 0;
    }
}

// Jumps lead only forward, so one pass finds all that can be reached.
bool may_kill_for(std::span<const sock_filter> filter, uint32_t call) {
    std::vector<uint8_t> reached(filter.size() + 1);
    reached[0] = anything;
    for (size_t at = 0; at < filter.size(); ++at) {
        const sock_filter& step = filter[at];
        const auto go_on = [&](size_t skipped, uint8_t with) {
            reached[std::min(at + 1 + skipped, filter.size())] |= with;
        };
        if (reached[at] == 0) continue;
        if (BPF_CLASS(step.code) == BPF_RET) {
            if (is_fatal(step)) return true;
        } else if (step.code == (BPF_JMP | BPF_JA)) {
            go_on(step.k, reached[at]);
        } else if (BPF_CLASS(step.code) == BPF_JMP) {
            for (const Holding holding : {number_of_call, architecture, anything}) {
                const std::optional<bool> taken = is_taken(step, holding, call);
                if (taken != false) go_on(step.jt, reached[at] & holding);
                if (taken != true) go_on(step.jf, reached[at] & holding);
            }
        } else {
            const bool loads = step.code == (BPF_LD | BPF_W | BPF_ABS);
            go_on(0, loads && step.k == offsetof(seccomp_data, nr)     ? number_of_call
                     : loads && step.k == offsetof(seccomp_data, arch) ? architecture
                                                                       : anything);
        }
    }
    return false;
}

}  // namespace

bool may_kill(std::span<const sock_filter> filter) {
    constexpr uint32_t most_calls = 512;
    for (uint32_t call = 0; call < most_calls; ++call) {
        if (may_kill_for(filter, call)) return true;
    }
    return false;
}

std::vector<std::vector<sock_filter>> filters_of(int tid) {
    std::vector<std::vector<sock_filter>> filters;
    while (ptrace(PTRACE_SECCOMP_GET_FILTER, tid, filters.size(), nullptr) > 0) {
        std::vector<sock_filter> filter(BPF_MAXINSNS);
        filter.resize(std::max(0L, ptrace(PTRACE_SECCOMP_GET_FILTER, tid, filters.size(), filter.data())));
        filters.push_back(std::move(filter));
    }
    return filters;
}

}  // namespace fulcrum::collect
