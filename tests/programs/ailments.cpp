// Programs that each suffer from one cause of slowness, and their cured twins.
//
//   ailments CASE [cured]
//
// The line that a finding should name ends in a comment with the name of the case.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "processor.h"
#include "work.h"

extern "C" int omp_get_thread_num();

namespace {

bool is_cured = false;

void use(const void* value) { asm volatile("" : : "r"(value) : "memory"); }

// Each on a processor of its own, so that they meet whatever else is running.
void in_two_threads(void (*work)(int)) {
    keep_to_processor(-1);
    const auto start = [=](int number) {
        keep_to_processor(number);
        work(number);
    };
    std::thread first(start, 0);
    std::thread second(start, 1);
    first.join();
    second.join();
}

void refaults() {
    // Where huge pages are the default, they are the cure.
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    constexpr size_t size = 40 << 20;
    char* block = nullptr;
    for (int round = 0; round < 40; ++round) {
        if (block == nullptr) block = static_cast<char*>(std::malloc(size));  // refaults
        for (size_t at = 0; at < size; at += 4096) block[at] = 1;
        use(block);
        FIXED_WORK(3)
        if (!is_cured) std::free(std::exchange(block, nullptr));
    }
    std::free(block);
}

void churn() {
    std::array<char, 2000> room = {};
    for (int round = 0; round < 30'000'000; ++round) {
        void* block = is_cured ? room.data() : std::malloc(room.size());  // churn
        use(block);
        if (!is_cured) std::free(block);
        FIXED_WORK(0.00001)
    }
}

void leak() {
    for (int round = 0; round < 600; ++round) {
        for (int i = 0; i < 100; ++i) {
            void* block = std::malloc(2000);  // leak
            use(block);
            if (is_cured) std::free(block);
        }
        WORK(1)  // NOLINT(clang-analyzer-unix.Malloc)
    }
}

void tiny_writes() {
    const int file = open("tiny.log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    const std::string text(is_cured ? 16'000 : 16, 'x');
    for (size_t written = 0; written < 16'000'000; written += text.size()) {
        if (write(file, text.data(), text.size()) < 0) std::abort();  // tiny_writes
    }
    FIXED_WORK(100)
    unlink("tiny.log");
}

void flushes() {
    const int file = open("flushed.log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    const std::string text(4096, 'x');
    constexpr int rounds = 3000;
    for (int round = 1; round <= rounds; ++round) {
        if (write(file, text.data(), text.size()) < 0) std::abort();
        if (!is_cured || round == rounds) fsync(file);  // flushes
        FIXED_WORK(0.03)
    }
    unlink("flushed.log");
}

std::mutex table_lock;

SEPARATE void update_table() { FIXED_WORK(1) }

void long_holds() {
    in_two_threads([](int /*number*/) {
        for (int round = 0; round < 400; ++round) {
            if (is_cured) update_table();
            const std::lock_guard held(table_lock);  // long_holds
            if (!is_cured) update_table();
        }
    });
}

struct alignas(64) Counters {
    std::atomic<long> hits;
    std::atomic<long> misses;
    alignas(64) std::atomic<long> apart;
} counters;

SEPARATE void count_in(std::atomic<long>& counter) {
    for (int round = 0; round < 30'000'000; ++round) ++counter;  // count_in
}

void neighbours() {
    in_two_threads([](int number) {
        count_in(number == 0 ? counters.hits : is_cured ? counters.apart : counters.misses);
    });
}

SEPARATE void count_hits(Counters* shared) {
    for (int round = 0; round < 30'000'000; ++round) ++shared->hits;
    use(shared);
}

SEPARATE void count_misses(Counters* shared) {
    for (int round = 0; round < 30'000'000; ++round) ++shared->misses;
    use(shared);
}

void heap_neighbours() {
    static auto* const sets = new Counters[2];
    in_two_threads([](int number) { number == 0 ? count_hits(sets) : count_misses(sets + (is_cured ? 1 : 0)); });
}

void one_atomic() {
    in_two_threads([](int number) { count_in(number == 1 && is_cured ? counters.apart : counters.hits); });
}

std::atomic<int> arrivals;

SEPARATE void spin_until(int count) {
    while (arrivals < count) SPIN_HINT();  // spin_until
}

void crowd() {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    const int threads = CPU_COUNT(&allowed) * (is_cured ? 1 : 3);
    std::vector<std::thread> team(threads);
    for (std::thread& thread : team) {
        thread = std::thread([=] {
            for (int round = 1; round <= 100; ++round) {
                FIXED_WORK(is_cured ? 1.5 : 0.5)
                ++arrivals;
                spin_until(round * threads);
            }
        });
    }
    for (std::thread& thread : team) thread.join();
}

void spin() {
    in_two_threads([](int number) {
        if (number == 1) return is_cured ? arrivals.wait(0) : spin_until(1);
        WORK(400)
        // Other load may leave the spinner only a sliver of its processor, so it gets time to catch up.
        while (is_steady && !is_cured && seconds_on(CLOCK_PROCESS_CPUTIME_ID) < 0.7) usleep(10'000);
        ++arrivals;
        arrivals.notify_one();
    });
}

void bound() {
    if (!is_cured) {
        cpu_set_t one = {};
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof one, &one);
    }
    std::thread other([] { FIXED_WORK(400) });
    FIXED_WORK(400)
    other.join();
}

SEPARATE void share(double units){
    WORK(units)  // share
}

SEPARATE void prepare(double units) {
    WORK(units)  // prepare
}

void uneven_threads() {
    in_two_threads([](int number) { share(is_cured ? 400 : number == 0 ? 700 : 100); });
}

void serial_threads() {
    is_cured ? in_two_threads([](int /*number*/) { prepare(250); }) : prepare(500);
    in_two_threads([](int /*number*/) { share(300); });
}

SEPARATE void run_team(double first, double second) {
#pragma omp parallel num_threads(2)
    {
        keep_to_processor(omp_get_thread_num());
        share(omp_get_thread_num() == 0 ? first : second);
        KEEP_FRAME();
    }
    KEEP_FRAME();
}

void uneven_team() {
    keep_to_processor(-1);
    for (int round = 0; round < 20; ++round) is_cured ? run_team(20, 20) : run_team(5, 35);
}

void serial_team() {
    keep_to_processor(-1);
    for (int round = 0; round < 20; ++round) {
        is_cured ? run_team(12, 12) : prepare(24);
        run_team(15, 15);
    }
}

constexpr size_t length = 2048;
alignas(64) std::array<float, length> xs;
alignas(64) std::array<float, length> ys;

#define SCALE_AND_ADD                                                   \
    for (int round = 0; round < 800'000; ++round) {                     \
        for (size_t i = 0; i < length; ++i) ys[i] = ys[i] * by + xs[i]; \
        use(xs.data());                                                 \
        use(ys.data());                                                 \
    }

// NOLINTBEGIN(clang-diagnostic-unknown-attributes)
[[gnu::optimize("no-tree-vectorize")]] SEPARATE void one_at_a_time(float by) { SCALE_AND_ADD }  // scalar
[[gnu::optimize("tree-vectorize")]] SEPARATE void four_at_a_time(float by) { SCALE_AND_ADD }    // narrow
[[gnu::optimize("tree-vectorize"), WIDE_VECTORS]] SEPARATE void eight_at_a_time(float by) { SCALE_AND_ADD }
// NOLINTEND(clang-diagnostic-unknown-attributes)

void scalar() { is_cured ? eight_at_a_time(0.5) : one_at_a_time(0.5); }

void narrow() {
    for (int i = 0; i < 3; ++i) is_cured ? eight_at_a_time(0.5) : four_at_a_time(0.5);
}

SEPARATE uint64_t hash_by_remainder(uint64_t size) {
    uint64_t at = 1;
    for (int round = 0; round < 120'000'000; ++round) at = (at * 0x9e3779b97f4a7c15 + 1) % size;  // division
    return at;
}

SEPARATE uint64_t hash_by_mask(uint64_t size) {
    uint64_t at = 1;
    for (int round = 0; round < 120'000'000; ++round) at = (at * 0x9e3779b97f4a7c15 + 1) & (size - 1);
    return at;
}

void division() { arrivals = static_cast<int>((is_cured ? hash_by_mask : hash_by_remainder)(1 << 20)); }

SEPARATE double decay(double level, double by) {
    for (int round = 0; round < 100'000'000; ++round) level *= by;  // denormals
    return level;
}

void denormals() {
    if (is_cured) flush_denormals();
    arrivals = static_cast<int>(decay(1, 0.9));
}

SEPARATE bool parse(int round) {
    FIXED_WORK(0.0005)
    if (round % 2 == 0) return true;
    if (!is_cured) throw std::invalid_argument("odd");  // throws
    return false;
}

void throws() {
    for (int round = 0; round < 600'000; ++round) {
        try {
            parse(round);
        } catch (const std::invalid_argument&) {
            ++arrivals;
        }
    }
}

void lookups() {
    void* found = nullptr;
    for (int round = 0; round < 1'500'000; ++round) {
        if (!is_cured || found == nullptr) found = dlsym(RTLD_DEFAULT, "strverscmp");  // lookups
        FIXED_WORK(0.0001)
    }
    use(found);
}

// For a build at -O0.
void sorts() {
    std::vector<uint32_t> values(1'000'000);
    uint32_t next = 1;
    for (uint32_t& value : values) value = next = next * 1664525 + 1013904223;
    std::sort(values.begin(), values.end());  // sorts
}

std::condition_variable has_work;

SEPARATE void wait_for_work() {
    std::unique_lock held(table_lock);
    has_work.wait(held, [] { return arrivals != 0; });
}

SEPARATE void wait_for_answer() {
    usleep(300'000);
    KEEP_FRAME();
}

// No cause, but one wait that matters among many that do not.
void parked() {
    std::vector<std::thread> pool(8);
    for (std::thread& thread : pool) thread = std::thread(wait_for_work);
    wait_for_answer();
    {
        const std::lock_guard held(table_lock);
        ++arrivals;
    }
    has_work.notify_all();
    for (std::thread& thread : pool) thread.join();
}

}  // namespace

int main(int argc, char** argv) {
    is_cured = argc > 2;
#define CASE(name) \
    Case { #name, name }
    return run_case(argc, argv, {CASE(refaults),       CASE(churn),       CASE(leak),        CASE(tiny_writes),
                                 CASE(flushes),        CASE(long_holds),  CASE(neighbours),  CASE(one_atomic),
                                 CASE(crowd),          CASE(spin),        CASE(bound),       CASE(uneven_threads),
                                 CASE(serial_threads), CASE(uneven_team), CASE(serial_team), CASE(scalar),
                                 CASE(narrow),         CASE(division),    CASE(denormals),   CASE(throws),
                                 CASE(lookups),        CASE(sorts),       CASE(parked),      CASE(heap_neighbours)});
}
