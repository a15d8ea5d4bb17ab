// Regions, locks, files and memory, in amounts that the tests know.
#include <fcntl.h>
#include <fulcrum.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#include "work.h"

static volatile long sink;

SEPARATE void begin_phase() { FULCRUM_PUSH("phase"); }
SEPARATE void end_phase() { FULCRUM_POP("phase"); }

void regions() {
    begin_phase();
    for (int id = 0; id < 5; ++id) {
        FULCRUM_REGION(std::string("request").c_str());
        FULCRUM_ANNOTATE_INT("id", id - 10);
        FULCRUM_ANNOTATE_REAL("share", id / 2.0);
        FULCRUM_ANNOTATE_TEXT("who", ("user \"" + std::to_string(id) + "\"").c_str());
        FULCRUM_COUNTER("queue", 2 * id);
        FULCRUM_MARK("tick");
        usleep(id == 3 ? 200'000 : 100);
    }
    end_phase();
    try {
        FULCRUM_REGION("thrown through");
        throw 1;
    } catch (int) {
        usleep(200'000);
    }
}

void unbalanced() {
    FULCRUM_POP("stray");
    FULCRUM_PUSH("outer");
    FULCRUM_PUSH("forgotten");
    FULCRUM_POP("outer");
    FULCRUM_ANNOTATE_INT("homeless", 1);
    FULCRUM_PUSH("endless");
}

void many_annotations() {
    for (const int count : {300, 5000}) {
        FULCRUM_REGION(std::to_string(count).c_str());
        for (int i = 0; i < count; ++i) FULCRUM_ANNOTATE_INT(("key " + std::to_string(i)).c_str(), i);
    }
}

SEPARATE void before_stop() { sink = sink + 1; }
SEPARATE void while_stopped() { sink = sink + 2; }
SEPARATE void after_start() { sink = sink + 3; }
SEPARATE void in_other_thread() { sink = sink + 4; }

// The other thread makes one call at each step, and has no event of its own between them.
void starts_and_stops() {
    std::atomic<int> asked = 0;
    std::atomic<int> done = 0;
    const std::jthread other([&] {
        for (; done < 4; ++done) {
            while (asked == done) sched_yield();
            in_other_thread();
        }
    });
    const auto step = [&](void (*own)()) {
        own();
        for (++asked; done != asked;) sched_yield();
    };
    step(before_stop);
    FULCRUM_STOP();
    step(while_stopped);
    usleep(300'000);
    FULCRUM_START();
    step(after_start);
    FULCRUM_STOP_THREAD();
    step(while_stopped);
    FULCRUM_START_THREAD();
    after_start();
}

// One thread has the lock for 0.2 s, while another asks for it.
template <class Hog, class Ask>
void contend(Hog hog, Ask ask) {
    std::atomic<bool> has_it = false;
    std::atomic<bool> asks = false;
    const std::jthread holder([&] {
        hog([&] {
            for (has_it = true; !asks;) usleep(100);
            usleep(200'000);
        });
    });
    while (!has_it) usleep(100);
    asks = true;
    ask();
}

static std::mutex mutex;
static std::shared_mutex table;
static pthread_spinlock_t spin;

void locks() {
    std::mutex quiet;
    for (int i = 0; i < 1000; ++i) quiet.lock(), quiet.unlock();
    contend(
        [](auto hold) {
            const std::lock_guard guard(mutex);  // hogs the mutex
            hold();
        },
        [] { const std::lock_guard guard(mutex); });  // wants the mutex
    contend([](auto hold) { table.lock(), hold(), table.unlock(); },
            [] { table.lock_shared(), table.unlock_shared(); });
    contend([](auto hold) { table.lock_shared(), hold(), table.unlock_shared(); },
            [] { table.lock_shared(), table.unlock_shared(); });
    pthread_spin_init(&spin, 0);
    contend([](auto hold) { pthread_spin_lock(&spin), hold(), pthread_spin_unlock(&spin); },
            [] { pthread_spin_lock(&spin), pthread_spin_unlock(&spin); });
}

void hand_overs() {
    std::condition_variable changed;
    bool ready = false;
    const auto announce = [&](auto wait) {
        wait();
        const std::lock_guard guard(mutex);
        ready = true;
        changed.notify_one();  // signals
    };
    contend(announce, [&] {
        std::unique_lock guard(mutex);
        changed.wait(guard, [&] { return ready; });
    });
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    contend([&](auto wait) { wait(), sem_post(&semaphore); }, [&] { sem_wait(&semaphore); });
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 2);
    contend(
        [&](auto wait) {
            wait();
            sink = pthread_barrier_wait(&barrier);  // is late
        },
        [&] { pthread_barrier_wait(&barrier); });
}

void waits_across_a_stop() {
    contend(
        [](auto hold) {
            FULCRUM_STOP();
            const std::lock_guard guard(mutex);  // takes it unrecorded
            hold();
            FULCRUM_START();
            usleep(100'000);
        },
        [] { const std::lock_guard guard(mutex); });
}

void keeps_mutex_after_signal() {
    std::condition_variable changed;
    std::unique_lock guard(mutex);
    const std::jthread other([&] {
        const std::lock_guard held(mutex);  // signals and stays
        changed.notify_one();
        usleep(200'000);
    });
    changed.wait(guard);
}

void deadlocks() {
    static std::mutex stuck;
    ualarm(200'000, 0);
    stuck.lock();
    stuck.lock();
}

void files() {
    static char bytes[4096];
    const int file = open("traced data", O_RDWR | O_CREAT | O_TRUNC, 0640);
    for (int i = 0; i < 10; ++i) sink = write(file, bytes, sizeof bytes);  // writes
    sink = pread(file, bytes, 100, 0);
    fsync(file);
    close(file);
    FILE* stream = std::fopen("traced data", "r");
    while (std::fread(bytes, 4, 256, stream) != 0) {
    }
    sink = std::fclose(stream);
    sink = open("absent", O_RDONLY);
    std::printf("%d\n", errno);
    int ends[2] = {};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    sink = send(ends[0], bytes, 70, 0) + recv(ends[1], bytes, sizeof bytes, 0);
}

static void* volatile kept;

SEPARATE void leaks() {
    for (int i = 0; i < 7; ++i) kept = std::malloc(1000);  // leaks
}

SEPARATE void wrapped_twice(size_t size) { kept = std::malloc(size); }
SEPARATE void wrapped(size_t size) { wrapped_twice(size), KEEP_FRAME(); }
SEPARATE void forgets() { wrapped(333), KEEP_FRAME(); }
SEPARATE void remembers() { wrapped(444), std::free(kept); }

SEPARATE void churns() {
    for (int i = 0; i < 500; ++i) kept = std::calloc(10, 10), std::free(kept);
}

SEPARATE void peaks() {
    std::vector<char> large(8 << 20);
    kept = large.data();
}

SEPARATE void hands_memory_over() {
    void* block = std::aligned_alloc(64, 6400);
    std::thread([=] {
        kept = std::realloc(block, 12'800);
        std::free(kept);
    }).join();
}

void memory() {
    leaks(), forgets(), remembers(), churns(), peaks(), peaks(), hands_memory_over();
    void* pages = mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    syscall(SYS_mbind, pages, 1 << 20, 0, nullptr, 0, 0);
}

SEPARATE void busy() { WORK_FOR(0.3); }

void threads() {
    std::thread([] { pthread_setname_np(pthread_self(), "cruncher"), busy(); }).join();
}

int main(int argc, char** argv) {
    return run_case(argc, argv,
                    {{"regions", regions},
                     {"unbalanced", unbalanced},
                     {"annotations", many_annotations},
                     {"stops", starts_and_stops},
                     {"locks", locks},
                     {"hand_overs", hand_overs},
                     {"stopped_wait", waits_across_a_stop},
                     {"retake", keeps_mutex_after_signal},
                     {"deadlock", deadlocks},
                     {"files", files},
                     {"memory", memory},
                     {"threads", threads}});
}
