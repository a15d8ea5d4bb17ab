#include <sys/auxv.h>

#include <csignal>

#include "support/expect.h"
#include "support/needs.h"

namespace fulcrum::testing {
namespace {

TEST(Attached, LongVectorsAndTheRestOfASleepSurvive) {
    REQUIRE_HARDWARE((getauxval(AT_HWCAP) & HWCAP_SVE) != 0, "this processor has no SVE");
    const Path program = build_text("vectors.c", R"(#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
volatile int is_over;
void stop(int number) { is_over = 1; }
void* naps(void* unused) {
    const struct timespec length = {1000};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, 0);
    nanosleep(&length, 0);
    puts("woke");
    return 0;
}
int main(void) {
    pthread_t thread;
    signal(SIGTERM, stop);
    pthread_create(&thread, 0, naps, 0);
    if (write(1, "ready ", 6) != 6) return 1;
    long sum, lanes, kept;
    asm volatile("dup z9.d, #3; ptrue p5.d; mov x17, #77; 1: ldr w9, [%3]; cbz w9, 1b;"
                 "uaddv d0, p5, z9.d; fmov %0, d0; cntd %1; mov %2, x17"
                 : "=r"(sum), "=r"(lanes), "=r"(kept) : "r"(&is_over) : "x9", "x17", "v0", "v9", "p5", "memory");
    printf("%ld %ld", sum - 3 * lanes, kept);
})",
                                    {"gcc", "-O2", "-march=armv8-a+sve", "-pthread"});
    Command running({program});
    ASSERT_TRUE(running.wait_for_output("ready"));
    must({fulcrum_path(), "trace", "-o", fresh_path("run"), "--pid", std::to_string(running.pid()), "--duration",
          "0.05"});
    kill(running.pid(), SIGTERM);
    EXPECT_EQ(running.finish().out, "ready 0 77");
}

}  // namespace
}  // namespace fulcrum::testing
