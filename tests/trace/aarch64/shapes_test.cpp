#include <sys/auxv.h>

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

// A probe that asks for room, or takes itself out, makes system calls. Fifty threads compete for shelves, and 99
// leave none free.
TEST(Patching, LongVectorsSurviveProbesAndNeedNoStack) {
    REQUIRE_HARDWARE((getauxval(AT_HWCAP) & HWCAP_SVE) != 0, "this processor has no SVE");
    const Path program = build_text("vectors.c", R"(#include <arm_sve.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
static struct Memory { char canary[16384], stack[1024]; } memory[51] __attribute__((aligned(16)));
static pthread_barrier_t together;
static _Atomic int wrong;
__attribute__((noipa)) svint64_t bump(svbool_t lanes, svint64_t sums) { return svadd_n_s64_m(lanes, sums, 1); }
static void* count(void* unused) {
    svint64_t sums = svdup_s64(0);
    for (int i = 0; i < 600; ++i) sums = bump(svptrue_b64(), sums);
    wrong += svaddv(svptrue_b64(), sums) != 600 * svcntd();
    return unused;
}
static void* count_on(void* own) {
    pthread_barrier_wait(&together);
    if (!own) return count(0);
    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){((struct Memory*)own)->stack, 0, sizeof memory->stack};
    inner.uc_link = &outer;
    makecontext(&inner, (void (*)(void))count, 0);
    swapcontext(&outer, &inner);
    return 0;
}
int main(void) {
    pthread_t threads[99];
    pthread_barrier_init(&together, 0, 50);
    for (int i = 0; i < 50; ++i) pthread_create(&threads[i], 0, count_on, &memory[i]);
    for (int i = 0; i < 50; ++i) pthread_join(threads[i], 0);
    int touched = 0;
    for (int i = 0; i < 50; ++i) touched += memcmp(memory[i].canary, memory[50].canary, sizeof memory->canary) != 0;
    pthread_barrier_init(&together, 0, 99);
    for (int i = 0; i < 99; ++i) pthread_create(&threads[i], 0, count_on, 0);
    for (int i = 0; i < 99; ++i) pthread_join(threads[i], 0);
    printf("%d wrong, %d touched", wrong, touched);
})",
                                    {"gcc", "-O2", "-g", "-march=armv8-a+sve"});
    const Traced traced = trace({"--every-call"}, {program});
    EXPECT_EQ(traced.out, "0 wrong, 0 touched");
    EXPECT_EQ(traced.function("bump")["calls"], (50 + 99) * 600);
    EXPECT_EQ(must({fulcrum_path(), "coverage", "-o", fresh_path("run"), "--", program}), "0 wrong, 0 touched");
}

}  // namespace
}  // namespace fulcrum::testing
