#include "collect/machine.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

static size_t made_up_processors = 0;

// The kernel refuses a set that is too small for all of the machine's processors.
extern "C" int sched_getaffinity(pid_t pid, size_t size, cpu_set_t* set) noexcept {
    if (8 * size < made_up_processors) return errno = EINVAL, -1;
    std::memset(set, 0, size);
    return syscall(SYS_sched_getaffinity, pid, size, set) < 0 ? -1 : 0;
}

namespace fulcrum::testing {
namespace {

TEST(Machine, WithOverAThousandProcessorsStillShowsTheirUse) {
    made_up_processors = 4096;
    EXPECT_GT(collect::processor_use().busy, 0);
    made_up_processors = 0;
}

}  // namespace
}  // namespace fulcrum::testing
