// While a thread opens its perf event, the kernel has reserved the lowest free number, and dup2 onto it fails.
#include <cerrno>

#include "runtime/process.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

template <class Duplicate>
int outlasting_reservation(Duplicate duplicate) {
    constexpr int most_tries = 2000;
    constexpr timespec pause = {0, 10 * microsecond};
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

FULCRUM_WRAP(int, dup2, (int from, int to)) {
    return outlasting_reservation([&] { return next_dup2(from, to); });
}

FULCRUM_WRAP(int, dup3, (int from, int to, int flags)) {
    return outlasting_reservation([&] { return next_dup3(from, to, flags); });
}

}  // namespace fulcrum::runtime
