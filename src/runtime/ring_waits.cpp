#include "runtime/ring_waits.h"

#include <fcntl.h>

#include <cerrno>
#include <string_view>
#include <utility>

#include "cpu/runtime/context.h"
#include "runtime/descriptor_path.h"
#include "runtime/program_signal.h"
#include "wire/syscall.h"

namespace fulcrum::runtime {
namespace {

// The flags of io_uring_enter(2), which older headers lack.
constexpr uint32_t awaits_events = 1;
constexpr uint32_t has_timeout = 8;
constexpr uint32_t by_registered_number = 16;
constexpr uint32_t flags_end = 1 << 10;
constexpr long io_uring_enter = 426;

constexpr uint32_t most_events = 65536;

// The kernel's io_uring_getevents_arg.
struct WaitLimits {
    uint64_t mask;
    uint32_t mask_size;
    uint32_t least_wait;
    const timespec* timeout;
};

bool is_ring(uint32_t descriptor, uint32_t flags) {
    if ((flags & by_registered_number) != 0)
        return raw_syscall(io_uring_enter, descriptor, 0, 0, by_registered_number, nullptr, 0) == 0;
    std::array<char, 32> name;
    const long size =
        raw_syscall(SYS_readlinkat, AT_FDCWD, path_of_descriptor(descriptor).data(), name.data(), name.size());
    return std::string_view(name.data(), std::max(size, 0L)) == "anon_inode:[io_uring]";
}

// For where the call's result has taken the place of its descriptor. Not a ring unless there is just one.
uint32_t only_ring(uint32_t flags) {
    constexpr uint32_t most_registered = 16;
    constexpr uint32_t most_tried = 256;
    uint32_t found = UINT32_MAX;
    for (uint32_t next = 0; next < ((flags & by_registered_number) != 0 ? most_registered : most_tried); ++next) {
        if (is_ring(next, flags) && std::exchange(found, next) != UINT32_MAX) return UINT32_MAX;
    }
    return found;
}

// A signal of the program's own would have ended the wait too. With a mask for the wait, any might have.
bool has_own_signal_pending(uint64_t mask, bool wait_has_mask) {
    uint64_t pending = 0;
    raw_syscall(SYS_rt_sigpending, &pending, sizeof pending);
    return (pending & ~tick_bit & (wait_has_mask ? ~uint64_t{0} : ~mask)) != 0;
}

}  // namespace

void resume_ring_wait(ucontext_t& context) {
    const auto arguments = call_arguments(context);
    const auto submitted = static_cast<uint32_t>(arguments[1]);
    const uint64_t wanted = arguments[2];
    const auto flags = static_cast<uint32_t>(arguments[3]);
    if (!may_be_call(context, io_uring_enter) || (flags & awaits_events) == 0 || flags >= flags_end) return;
    if (wanted == 0 || wanted > most_events || !returns_from_system_call(context)) return;

    // A call that has submitted something, or has some of its events, succeeds however its wait ended.
    const bool has_failed = static_cast<long>(call_result(context)) == -EINTR;
    const bool may_be_short = call_result(context) == submitted && (submitted != 0 || wanted > 1);
    const uint64_t mask = mask_word(context.uc_sigmask);
    if (!has_failed && !may_be_short) return;
    const uint32_t ring = keeps_first_argument ? static_cast<uint32_t>(arguments[0]) : only_ring(flags);
    if (!is_ring(ring, flags) || has_own_signal_pending(mask, arguments[4] != 0)) return;

    const uint64_t without_ticks = mask | tick_bit;
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &without_ticks, nullptr, sizeof mask);
    // Waiting for events that are there already does no harm, and a wait may always last longer than its timeout.
    const auto wait_for = [&](uint64_t events) {
        return raw_syscall(io_uring_enter, ring, 0, events, flags, arguments[4], arguments[5]);
    };
    if (has_failed) {
        // Other results say that the call was not what it seemed.
        if (const long result = wait_for(wanted); result >= 0 || result == -ETIME) call_result(context) = result;
    } else if ((flags & has_timeout) != 0) {
        wait_for(wanted);
    } else if ((submitted == 0 || wait_for(1) == 0) && wanted > 1) {
        // A timeout entry may rightly have ended the wait with fewer events, and then the rest may never come.
        constexpr timespec patience = {1, 0};
        const WaitLimits limits = {arguments[4], static_cast<uint32_t>(arguments[5]), 0, &patience};
        raw_syscall(io_uring_enter, ring, 0, wanted, flags | has_timeout, &limits, sizeof limits);
    }
}

}  // namespace fulcrum::runtime
