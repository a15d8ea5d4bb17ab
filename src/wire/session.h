// The shared memory of one run: a Session, then the rings. All of it starts as zeros, and untouched pages cost nothing.
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>

#include <climits>

#include "wire/causal/job_link.h"
#include "wire/causal/ledger.h"
#include "wire/causal/peers.h"
#include "wire/causal/probes.h"
#include "wire/causal/progress.h"
#include "wire/causal/scope_map.h"
#include "wire/causal/shares.h"
#include "wire/explain/step_ring.h"
#include "wire/ring.h"
#include "wire/syscall.h"
#include "wire/tick_source.h"
#include "wire/trace/ring.h"

namespace fulcrum::wire {

// A ring serves one thread at a time, so this bounds the threads alive at once, at four times the kernel's usual limit.
constexpr size_t max_rings = 1 << 17;

enum class PythonView : uint8_t { on, off, internals };

struct Control {
    // A robust mutex that the collector holds while it records: the kernel clears its owner if the collector dies.
    pthread_mutex_t collector_present;
    TickSource tick_source;
    bool causal;
    bool coverage;
    bool explains;
    bool wants_glimpses;
    bool asks_node_for_map;
    PythonView python;
    Nanos period;  // 0 for no ticks.
    size_t ring_stride;
    Nanos kernel_tick;
    std::array<char, PATH_MAX> plugin_folder;
    uint32_t ring_count;  // Under a limit on the size of files, fewer than `max_rings`.
    uint64_t network;     // The inode of the collector's network namespace, outside which its socket is not seen.
    // A process that cannot reach the socket adds one, and waits for the answers to catch up.
    std::atomic<uint32_t> pleas_to_listen;
    std::atomic<uint32_t> pleas_answered;
    std::atomic<uint32_t> children_unheard;
    std::atomic<uint32_t> keys_issued;
    std::atomic<uint32_t> threads_without_ring;

    TraceControl trace;

    alignas(cache_line) std::atomic<uint32_t> rings_used;
    std::array<std::atomic<uint32_t>, max_rings> ring_owners;  // A process key, or 0 when free.

    bool recording() const {
        return (__atomic_load_n(&collector_present.__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK) != 0;
    }
};

struct Causal {
    Ledger ledger;
    ProgressTable progress;
    ScopeMap scope;
    ShareTable shares;
    ProbeTable probes;
    Peers peers;
    JobLink job;
};

struct Session {
    Control control;
    Causal causal;  // Mapped into the program only in causal mode, and for the requests of explain.
};

// When tracing, each ring has a trace ring after it, and when explaining a ring of steps.
enum class SecondRing : uint8_t { none, trace, steps };

constexpr size_t ring_stride(SecondRing second_ring) {
    return ring_size + (second_ring == SecondRing::trace   ? sizeof(TraceRing)
                        : second_ring == SecondRing::steps ? sizeof(StepRing)
                                                           : 0);
}
inline StepRing& step_ring_after(Ring& ring) { return *reinterpret_cast<StepRing*>(&ring + 1); }
inline Ring& ring_before(TraceRing& ring) { return reinterpret_cast<Ring*>(&ring)[-1]; }
inline TraceRing& trace_ring_after(Ring& ring) { return *reinterpret_cast<TraceRing*>(&ring + 1); }

constexpr size_t ring_offset(size_t stride, size_t index) {
    return (sizeof(Session) / ring_size + 1) * ring_size + index * stride;
}

// Maps more of the memory that `session` begins, with no descriptor: mremap from a size of zero makes a second view.
inline void* map_rings(Session* session, size_t stride, size_t first, size_t count) {
    const size_t start = ring_offset(stride, first);
    char* view = mapped_or_null(raw_syscall(SYS_mremap, session, 0, start + count * stride, MREMAP_MAYMOVE));
    if (view == nullptr) return nullptr;
    raw_syscall(SYS_munmap, view, start);
    raw_syscall(SYS_madvise, view + start, count * stride, MADV_DONTFORK);
    return view + start;
}

}  // namespace fulcrum::wire
