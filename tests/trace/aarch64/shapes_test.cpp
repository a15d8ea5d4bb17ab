#include <map>

#include "support/expect.h"
#include "support/needs.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

TEST(Patching, ShapesOfThisProcessorAreTracedWhole) {
    const Traced traced = trace({"--every-call"}, {build("awkward_code.cpp", {"g++", "-O2", "-pie"})});
    for (const char* name : {"has_veneer", "exclusive_pair", "loads_literals", "calls_through_link"})
        EXPECT_EQ(traced.function(name)["timed_calls"], 10) << name;
    std::map<std::string, double> callers;
    for (const Fields& caller : traced.function("last").list("callers")) callers[caller.text("name")] = caller["calls"];
    EXPECT_EQ(callers, (std::map<std::string, double>{{"calls_through_link", 10}, {"has_veneer", 10}, {"main", 10}}));
}

// Debian 12's start-up files have no landing marks, so a library without them is the way to have guarded pages.
TEST(Patching, GuardedPagesStayGuarded) {
    const Path library =
        build_text("guarded.c", R"(static int twice(int x) { return 2 * x; }
int (*volatile chosen)(int) = twice;
int guarded(int x) { return chosen(x) + 1; })",
                   {"gcc", "-O2", "-g", "-shared", "-fPIC", "-nostartfiles", "-mbranch-protection=standard"});
    const Path program = build_text("user.c", R"(#include <stdio.h>
#include <string.h>
int guarded(int);
int main(void) {
    int sum = 0, guards = 0;
    for (int i = 0; i < 100; ++i) sum += guarded(i);
    char line[512];
    FILE* maps = fopen("/proc/self/smaps", "r");
    for (int is_ours = 0; fgets(line, sizeof line, maps);) {
        if (strstr(line, "p 0")) is_ours = strstr(line, " r-xp ") && strstr(line, "/guarded");
        if (is_ours && strstr(line, "VmFlags")) guards |= strstr(line, " bt") ? 1 : 2;
    }
    printf("%d %d", sum, guards);
})",
                                    {"gcc", "-O2"}, {library});
    const std::string alone = must({program});
    REQUIRE_HARDWARE(alone.ends_with(" 1"), "this processor has no BTI");
    const Traced traced = trace({"--every-call", "--module", "guarded"}, {program});
    EXPECT_EQ(traced.out, alone);
    EXPECT_EQ(traced.function("twice")["calls"], 100);
    EXPECT_EQ(must({fulcrum_path(), "coverage", "-o", fresh_path("run"), "--module", "guarded", "--", program}), alone);
}

}  // namespace
}  // namespace fulcrum::testing
