// HSA's calls, for hsa_stand_in.cpp.
#include <fulcrum.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "hsa_packets.h"
#include "work.h"

extern "C" [[gnu::weak]] decltype(&hsa_queue_create) create_of_openmp();

static int rounds = 40;

SEPARATE void beside() { WORK_FOR(0.001); }

static void poll_for(hsa_signal_t signal) {
    while (hsa_signal_load_scacquire(signal) != 0) {
    }
}

// As LLVM's OpenMP runs a target region: it names the GPU for both ends of a copy, and waits only for the last.
void offloads() {
    hsa_queue_t* queue = new_queue();
    const std::array done = {new_signal(), new_signal(), new_signal()};
    std::array<char, 1000> cells = {};
    void* block = nullptr;
    hsa_amd_memory_pool_allocate({}, cells.size(), 0, &block);
    for (int round = 0; round < rounds; ++round) {
        for (const hsa_signal_t signal : done) hsa_signal_store_screlease(signal, 1);
        hsa_amd_memory_async_copy(block, the_gpu, cells.data(), the_gpu, 1000, 0, nullptr, done[0]);
        for (int step = 0; step < 4; ++step) ring_doorbell(queue, add_packet(queue, nullptr, {}));
        const auto index = static_cast<int64_t>(add_packet(queue, "__omp_offloading_main_l7.kd", done[1]));
        hsa_signal_store_relaxed(queue->doorbell_signal, index);  // launch
        hsa_amd_memory_async_copy(cells.data(), the_gpu, block, the_gpu, 10, 1, &done[1], done[2]);
        beside();
        wait_for(done[2]);
        FULCRUM_PROGRESS_NAMED("round");
    }
}

// Nothing here waits, so each kernel's times must be read before its signal's next use.
void reuses() {
    hsa_queue_t* queue = new_queue();
    hsa_amd_profiling_set_profiler_enabled(queue, 0);
    const hsa_signal_t done = new_signal();
    for (const bool adds : {false, true}) {
        for (const char* kernel : {"long.kd", "brief.kd", static_cast<const char*>(nullptr)}) {
            ring_doorbell(queue, add_packet(queue, kernel, done));
            poll_for(done);
            adds ? hsa_signal_add_relaxed(done, 1) : hsa_signal_silent_store_relaxed(done, 1);
        }
    }

    // One doorbell for several, and then two producers of which the later rings first.
    add_packet(queue, "long.kd", new_signal());
    ring_doorbell(queue, add_packet(queue, "brief.kd", new_signal()));
    const uint64_t reserved = hsa_queue_add_write_index_relaxed(queue, 1);
    ring_doorbell(queue, add_packet(queue, "brief.kd", done));
    ring_doorbell(queue, write_packet(queue, reserved, "long.kd", new_signal()) + 1);
    poll_for(done);
    hsa_signal_destroy(done);

    char cell = 0;
    const hsa_signal_t copied = new_signal();
    std::printf("%d ", hsa_amd_memory_async_copy(nullptr, the_gpu, &cell, the_gpu, 1, 0, nullptr, copied));
    std::printf("%d\n", hsa_amd_memory_async_copy(&cell, the_gpu, &cell, the_gpu, 0, 0, nullptr, copied));
    for (int round = 0; round < 2; ++round) {
        hsa_signal_store_relaxed(copied, 1);
        hsa_amd_memory_async_copy(&cell, the_gpu, &cell, the_gpu, 1, 0, nullptr, copied);
        hsa_amd_profiling_async_copy_enable(false);
        poll_for(copied);
    }
    if (fork() == 0) hsa_shut_down(), std::exit(0);
    wait(nullptr);
    hsa_shut_down();
}

// Only the last has a signal of its own.
void shares() {
    hsa_queue_t* queue = new_queue();
    const hsa_signal_t both = new_signal(2);
    const hsa_signal_t own = new_signal();
    for (const hsa_signal_t signal : {hsa_signal_t(), both, both, own})
        ring_doorbell(queue, add_packet(queue, "long.kd", signal));
    wait_for(own);
}

void has_unknown_queue() {
    hsa_queue_t* queue = make_queue(true);
    ring_doorbell(queue, add_packet(queue, "long.kd", new_signal()));
}

void uses_early_address() {
    hsa_queue_t* queue = nullptr;
    create_of_openmp()(the_gpu, 8, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue);
    const hsa_signal_t done = new_signal();
    ring_doorbell(queue, add_packet(queue, "long.kd", done));
    wait_for(done);
}

int main(int argc, char** argv) {
    if (argc > 2) rounds = static_cast<int>(std::strtol(argv[2], nullptr, 10));
    return run_case(argc, argv,
                    {{"offloads", offloads},
                     {"reuses", reuses},
                     {"shares", shares},
                     {"early_address", uses_early_address},
                     {"unknown_queue", has_unknown_queue}});
}
