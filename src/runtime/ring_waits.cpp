#include "runtime/ring_waits.h"

#include <fcntl.h>

#include <cerrno>
#include <string_view>

#include "runtime/descriptor_path.h"
#include "runtime/processor_x86_64.h"
#include "runtime/program_signal.h"
#include "wire/syscall_x86_64.h"

namespace fulcrum::runtime {
namespace {

// The flags of io_uring_enter(2), which older headers lack.
constexpr uint32_t awaits_events = 1;
constexpr uint32_t has_timeout = 8;
constexpr uint32_t by_registered_number = 16;
constexpr uint32_t flags_end = 1 << 10;
constexpr long io_uring_enter = 426;

bool is_ring(uint32_t descriptor) {
    std::array<char, 32> name;
    const long size =
        raw_syscall(SYS_readlinkat, AT_FDCWD, path_of_descriptor(descriptor).data(), name.data(), name.size());
    return std::string_view(name.data(), std::max(size, 0L)) == "anon_inode:[io_uring]";
}

}  // namespace

void resume_ring_wait(ucontext_t& context) {
    const auto arguments = call_arguments(context);
    const auto ring = static_cast<uint32_t>(arguments[0]);
    const auto submitted = static_cast<uint32_t>(arguments[1]);
    const auto wanted = static_cast<uint32_t>(arguments[2]);
    const auto flags = static_cast<uint32_t>(arguments[3]);
    if (!returns_from_system_call(context) || (flags & awaits_events) == 0 || flags >= flags_end || wanted == 0) return;
    // A call that submitted something gives their number however its wait ended. Waiting again for events that are
    // there already does no harm, but a timeout that has run out must not start again.
    const bool has_failed = call_result(context) == -EINTR;
    const bool may_be_short = submitted != 0 && call_result(context) == submitted && (flags & has_timeout) == 0;
    const bool is_registered = (flags & by_registered_number) != 0;
    if (!(is_registered ? has_failed : (has_failed || may_be_short) && is_ring(ring))) return;

    // A signal of the program's own would have ended the wait too. With a mask for the wait, any might have.
    const uint64_t mask = mask_word(context.uc_sigmask);
    uint64_t pending = 0;
    raw_syscall(SYS_rt_sigpending, &pending, sizeof pending);
    if ((pending & ~tick_bit & (arguments[4] != 0 ? ~uint64_t{0} : ~mask)) != 0) return;
    const uint64_t without_ticks = mask | tick_bit;
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &without_ticks, nullptr, sizeof mask);
    // A timeout entry may rightly have ended the wait with fewer events than were wanted, but not with none.
    const long result =
        raw_syscall(io_uring_enter, ring, 0, has_failed ? wanted : 1, flags, arguments[4], arguments[5]);
    // The others say that the call was not what it seemed.
    if (has_failed && (result >= 0 || result == -ETIME)) call_result(context) = result;
}

}  // namespace fulcrum::runtime
