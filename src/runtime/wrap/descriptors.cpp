// While a thread opens its perf event it has the lowest free descriptor, which another thread may be about to want.
#include "runtime/wrap/descriptors.h"

#include <unistd.h>

#include <cerrno>

#include "runtime/causal/channels.h"
#include "runtime/clock.h"
#include "runtime/trace/files.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

constexpr int most_tries = 200;
constexpr timespec pause = {0, 50 * microsecond};
constexpr Nanos time_to_reopen = 20 * millisecond;

// Each side writes its own and then reads the other's, so at least one of them gives way.
std::atomic<int> loans;
std::atomic<Nanos> stream_closed_at;

// The kernel refuses to duplicate onto a number that it has reserved for an open in progress.
template <class Duplicate>
int outlasting_reservation(Duplicate duplicate) {
    const int error = errno;
    int result = duplicate();
    for (int tries = 1; result < 0 && errno == EBUSY && tries < most_tries && recording(); ++tries) {
        raw_syscall(SYS_nanosleep, &pause, nullptr);
        errno = error;
        result = duplicate();
    }
    return result;
}

}  // namespace

DescriptorLoan::DescriptorLoan() {
    ++loans;
    granted_ = now() > stream_closed_at + time_to_reopen;
}

DescriptorLoan::~DescriptorLoan() { --loans; }

void forget_parent_loans() { loans = 0; }

FULCRUM_WRAP(int, close, (int descriptor)) {
    forget_channel(descriptor);
    if (descriptor >= 0 && descriptor <= STDERR_FILENO && recording() && !in_borrowed_memory()) {
        stream_closed_at = now();
        for (int tries = 0; loans != 0 && tries < most_tries; ++tries) raw_syscall(SYS_nanosleep, &pause, nullptr);
    }
    return using_file(
        wire::Subject::file_other, "close", descriptor, [=] { return next_close(descriptor); }, no_bytes);
}

FULCRUM_WRAP(int, dup2, (int from, int to)) {
    forget_channel(to);
    return outlasting_reservation([&] { return next_dup2(from, to); });
}

FULCRUM_WRAP(int, dup3, (int from, int to, int flags)) {
    forget_channel(to);
    return outlasting_reservation([&] { return next_dup3(from, to, flags); });
}

}  // namespace fulcrum::runtime
