// What a test cannot run without. It is then skipped, which under CI is a failure unless hardware is what it lacks.
#pragma once

#include <gtest/gtest.h>
#include <sched.h>

#include "support/profiling.h"

namespace fulcrum::testing {

constexpr const char* hardware_property = "absent_hardware";

inline bool has_two_processors() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) >= 2;
}

inline bool is_emulated() { return std::getenv("EMULATED") != nullptr; }

}  // namespace fulcrum::testing

#define REQUIRE(condition, lack) \
    if (!(condition)) GTEST_SKIP() << (lack)
#define REQUIRE_HARDWARE(condition, lack) \
    REQUIRE((condition) || (::testing::Test::RecordProperty(hardware_property, (lack)), false), lack)

#define REQUIRE_PERF() REQUIRE(perf_is_allowed(), "perf_event_open is refused on this machine")
#define REQUIRE_NAMESPACES()                                                                       \
    REQUIRE(run({"unshare", "--map-root-user", "--mount", "--net", "--time", "true"}).status == 0, \
            "this user may not make namespaces")
#define REQUIRE_CUDA() REQUIRE(std::filesystem::exists(cuda_headers() / "cupti.h"), "there is no CUDA toolkit")
#define REQUIRE_CACHES() REQUIRE_HARDWARE(!is_emulated(), "an emulator has no caches")
#define REQUIRE_TWO_PROCESSORS() REQUIRE_HARDWARE(has_two_processors(), "there is only one processor")
