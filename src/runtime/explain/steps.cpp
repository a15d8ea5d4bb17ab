#include "runtime/explain/steps.h"

#include <sys/resource.h>

#include <new>
#include <optional>

#include "runtime/clock.h"
#include "runtime/thread.h"
#include "runtime/trace/writer.h"

namespace fulcrum::runtime {
namespace {

using wire::Step;
using wire::StepRing;

// A signal handler that interrupts one records nothing.
class Writing {
public:
    explicit Writing(StepLog& log) : log_(log) {
        log.is_writing = true;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    ~Writing() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        log_.is_writing = false;
    }
    Writing(const Writing&) = delete;
    Writing& operator=(const Writing&) = delete;

private:
    StepLog& log_;
};

uint64_t program_hash = 0;

struct Moment {
    Nanos time;
    Nanos ran;
};
constinit thread_local std::optional<Moment> joining_since;

uint32_t number_of(const StepLog& log, Site site) {
    return static_cast<uint32_t>(wire::mixed(program_hash, site.name(log.stack_top))) | 1;
}

// Whether the thread left the processor of its own accord, and whether it read a disk.
[[gnu::noinline]] uint16_t why_off_processor(StepLog& log, Nanos time_off, bool may_wait) {
    constexpr Nanos longest_interruption = 200 * microsecond;
    rusage usage = {};
    raw_syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
    const auto rise = [](uint64_t& known, uint64_t count) { return count - std::exchange(known, count); };
    const uint64_t waits = rise(log.waits, usage.ru_nvcsw);
    const bool was_preempted = rise(log.preemptions, usage.ru_nivcsw) != 0;
    const bool has_read = rise(log.disk_reads, usage.ru_majflt + usage.ru_inblock) != 0;
    // Earlier calls that were too brief to check may account for the count.
    const bool is_likely = may_wait || (!was_preempted && time_off > longest_interruption);
    const bool has_blocked = waits > std::exchange(log.unchecked_calls, 0) || (waits != 0 && is_likely);
    return !has_blocked ? 0 : has_read ? step_flag::of_before : step_flag::blocked_before;
}

struct Reading {
    Nanos clock = 0;
    uint16_t flags = 0;
};

// The CPU clock costs a system call, so a thread that hands over all the time reads it only now and then.
Reading end_stretch(StepLog& log, Nanos time, bool may_wait) {
    const bool is_long = time - std::exchange(log.last, time) >= wire::long_stretch;
    timespec clock = {};
    // In a vfork child the clock is another process's, and the call fails.
    if ((!is_long && time - log.read_at < millisecond) || raw_syscall(SYS_clock_gettime, log.clock, &clock) != 0)
        return {};
    const Nanos ran = from_timespec(clock);
    const Nanos time_off = saturating_sub(time - std::exchange(log.read_at, time), ran - std::exchange(log.ran, ran));
    return {ran,
            is_long && time_off > wire::long_stretch / 2 ? why_off_processor(log, time_off, may_wait) : uint16_t{0}};
}

[[gnu::noinline]] bool make_room(StepRing& ring) {
    wake_collector();
    const auto is_full = [&] { return ring.backlog() >= StepRing::capacity; };
    // Once a wait has been in vain, the program goes on at its own pace until there is room again.
    if (ring.lost.load(std::memory_order_relaxed) == 0) await_collector(is_full);
    if (!is_full()) return true;
    ++ring.lost;
    return false;
}

void publish(StepLog& log, const Step& step) {
    StepRing& ring = *log.ring;
    if (ring.backlog() < StepRing::capacity / 2 || make_room(ring)) ring.push(step);
}

// Returns whether it was long.
bool close(StepLog& log, Step& step) {
    // Nothing waits for less.
    constexpr Nanos shortest_wait = 2 * microsecond;
    step.ended = now();
    const bool is_long = step.ended - log.last >= wire::long_stretch;
    const Reading reading = end_stretch(log, step.ended, step.kind != StepKind::write);
    step.clock_ended = reading.clock;
    if (reading.flags != 0) step.flags |= step_flag::blocked;
    if (!is_long && step.ended - step.began >= shortest_wait) ++log.unchecked_calls;
    log.ring->pending.clear();
    return is_long;
}

void open(StepLog& log, Step& step) {
    // A signal handler has interrupted that call, or a jump has left it.
    if (log.ring->pending.is_set()) {
        Step interrupted = log.ring->pending.get();
        interrupted.flags |= step_flag::failed;
        close(log, interrupted);
        publish(log, interrupted);
    }
    ++log.turn;
    step.began = now();
    const Reading reading = end_stretch(log, step.began, false);
    step.clock_began = reading.clock;
    step.flags |= reading.flags | std::exchange(log.carried_flags, 0);
}

// Samples do not see a call's wait, and seldom its time in the kernel. Not while Writing, since the signals that come
// during the walk are handled at its end.
void show_site(StepLog& log, const Step& step) {
    // A walk costs about 1% of each.
    constexpr Nanos own_walk = millisecond;
    constexpr Nanos time_per_walk = 500 * microsecond;
    constexpr Nanos burst = 16 * time_per_walk;
    uint32_t& walked = log.walked[(step.site >> 1) % log.walked.size()];
    const bool is_long = step.ended - step.began >= own_walk;
    if (!is_long && (walked == step.site || step.ended < log.next_walk)) return;
    if (!is_long) log.next_walk = std::max(log.next_walk, step.ended - burst) + time_per_walk;
    walked = step.site;
    if (!recording() || in_borrowed_memory()) return;
    constexpr size_t most_frames = 48;
    const InternalScope internal;
    const std::span<const wire::Frame> frames = walk_from_here(*this_thread.block, most_frames);
    this_thread.block->ring->write(wire::SiteSeen{is_long ? step.ended : 0, step.site}, frames.data(),
                                   frames.size_bytes());
}

bool has_site_to_show(const Step& step) {
    if (step.ended - step.began >= wire::long_stretch) return true;
    return step.kind >= StepKind::await && step.kind <= StepKind::library_call;
}

StepLog* own_log() {
    // Quicker than `recording`. The next tick notices if the collector has gone.
    const bool is_known = this_thread.state == ThreadState::enabled &&
                          process.phase.load(std::memory_order_relaxed) == Phase::active &&
                          process.owns_rings->load(std::memory_order_relaxed);
    ThreadBlock* block = is_known ? this_thread.block : recording() ? enabled_thread() : nullptr;
    return block != nullptr && block->steps.ring != nullptr && !block->steps.is_writing ? &block->steps : nullptr;
}

[[gnu::destructor]] void note_exit() {
    if (!explains()) return;
    end_library_step();
    note_step(StepKind::process_ended, {});
}

}  // namespace

void begin_joining_run(Nanos time) { joining_since = {time, thread_processor_time()}; }

void begin_steps(ThreadBlock& block, int32_t tid, uint64_t stack_top) {
    program_hash = hash_bytes(process.program_path.data(), std::strlen(process.program_path.data()));
    block.causal = {};
    // A call from an earlier recording may still be waiting, and must not pass for the latest.
    const uint32_t turn = block.steps.turn + 1;
    StepLog& log = *new (&block.steps) StepLog;
    log.turn = turn;
    log.ring = &wire::step_ring_after(*block.ring);
    log.stack_top = stack_top;
    log.role = wire::mixed(program_hash, std::exchange(block.role, 0));
    // The kernel's MAKE_THREAD_CPUCLOCK, for the scheduler's exact clock.
    log.clock = static_cast<clockid_t>(~static_cast<uint32_t>(tid) << 3 | 6);
    why_off_processor(log, 0, false);
    log.last = log.read_at = now();
    log.ran = thread_processor_time();
    const Moment joined = {log.last, log.ran};
    const Moment began = std::exchange(joining_since, {}).value_or(joined);
    publish(log, {.began = began.time,
                  .ended = began.time,
                  .object = std::exchange(block.ticket, 0),
                  .other = tid == process.pid ? static_cast<uint64_t>(raw_syscall(SYS_getppid)) : 0,
                  .clock_ended = began.ran,
                  .amount = static_cast<uint32_t>(tid),
                  .site = static_cast<uint32_t>(log.role) | 1});
    if (began.time == joined.time) return;
    publish(log, {.began = began.time,
                  .ended = joined.time,
                  .clock_ended = joined.ran,
                  .site = static_cast<uint32_t>(log.role) | 1,
                  .kind = StepKind::joining_run});
}

StepLog* step_log() {
    StepLog* log = own_log();
    return log != nullptr && !log->in_library && !this_thread.is_exempt ? log : nullptr;
}

CallStep::CallStep(StepKind own_kind, Site where, uint64_t own_object, uint64_t own_other) : log_(step_log()) {
    if (log_ == nullptr) return;
    const Writing writing(*log_);
    kind = own_kind;
    object = own_object;
    other = own_other;
    site = number_of(*log_, where);
    open(*log_, *this);
    turn_ = log_->turn;
    log_->ring->pending.set(*this);
}

void CallStep::end() { finish(true); }
void CallStep::end_if_long() { finish(false); }

void CallStep::finish(bool keeps_brief) {
    // A signal handler may have forked, or ended the recording.
    if (log_ == nullptr || step_log() != log_) return;
    StepLog& log = *log_;
    std::optional<Writing> writing(log);
    if (log.turn != turn_) {
        began = log.last;
        clock_began = 0;
        flags &= ~step_flag::of_before;
    }
    if (!close(log, *this) && !keeps_brief) {
        log.carried_flags = flags & step_flag::of_before;
        return;
    }
    log.has_waited = (flags & step_flag::blocked) != 0;
    if (ended - began >= millisecond) log.is_flooding = false;
    publish(log, *this);
    writing.reset();
    if (has_site_to_show(*this)) show_site(log, *this);
}

void note_step(StepKind kind, Site site, uint64_t object, uint32_t amount, uint16_t flags) {
    StepLog* log = step_log();
    if (log == nullptr) return;
    std::optional<Writing> writing(*log);
    Step step = {.object = object, .amount = amount, .site = number_of(*log, site), .flags = flags, .kind = kind};
    open(*log, step);
    step.ended = step.began;
    publish(*log, step);
    writing.reset();
    if (has_site_to_show(step)) show_site(*log, step);
}

bool has_step_flood(StepLog& log) {
    // Recording a lock and its release costs about 1% of the gap.
    constexpr Nanos shortest_gap = 10 * microsecond;
    constexpr uint32_t window = 128;
    if (++log.brief_events % window == 0) {
        const Nanos time = now();
        log.is_flooding = time - std::exchange(log.brief_events_since, time) < window * shortest_gap;
    }
    return log.is_flooding;
}

void end_flood_if_calm(StepLog& log) {
    constexpr uint32_t few = 16;
    if (log.brief_events - std::exchange(log.brief_events_at_tick, log.brief_events) < few) log.is_flooding = false;
}

uint64_t role_for_steps(Site site) {
    constexpr uint32_t most_roles = 256;
    StepLog* log = own_log();
    if (log == nullptr) return 0;
    site.number = log->threads_started++ % most_roles;
    return wire::mixed(log->role, site.name(log->stack_top));
}

void begin_library_step(StepKind kind, Site site, Nanos earlier) {
    StepLog* log = own_log();
    if (log == nullptr) return;
    const Writing writing(*log);
    Step step = {.site = number_of(*log, site), .flags = step_flag::spins, .kind = kind};
    const Nanos last_step = log->last;
    open(*log, step);
    if (earlier != 0) {
        step.began = std::max(step.began - earlier, last_step);
        step.clock_began = 0;
    }
    log->ring->pending.set(step);
    log->in_library = true;
}

void note_effect(StepKind kind, uint64_t object) {
    StepLog* log = own_log();
    if (log == nullptr) return;
    if (!log->in_library) return note_step(kind, {}, object);
    const Writing writing(*log);
    // It stands first, so it takes over what is known of the code before the call.
    Step call = log->ring->pending.get();
    publish(*log, {.began = call.began,
                   .ended = call.began,
                   .object = object,
                   .clock_began = std::exchange(call.clock_began, 0),
                   .site = call.site,
                   .flags = static_cast<uint16_t>(call.flags & step_flag::of_before),
                   .kind = kind});
    call.flags &= ~step_flag::of_before;
    log->ring->pending.set(call);
}

void end_library_step() {
    StepLog* log = own_log();
    if (log == nullptr || !std::exchange(log->in_library, false)) return;
    std::optional<Writing> writing(*log);
    Step step = log->ring->pending.get();
    close(*log, step);
    publish(*log, step);
    writing.reset();
    show_site(*log, step);
}

void note_device_work(const wire::DeviceWork& work, std::string_view name, uint64_t launch, uint64_t announced) {
    StepLog* log = own_log();
    if (log == nullptr) return;
    const Writing writing(*log);
    const auto site = static_cast<uint32_t>(hash_bytes(name.data(), name.size()));
    if (std::exchange(log->walked[(site >> 1) % log->walked.size()], site) != site) {
        const InternalScope internal;
        this_thread.block->ring->write(wire::KernelMet{}, name.data(), name.size());
    }
    for (const auto& [object, time] : {std::pair(launch, work.began), std::pair(announced, work.ended)})
        publish(*log,
                {.object = object, .other = time, .amount = work.queue, .site = site, .kind = StepKind::device_work});
}

// A ring is not mapped in a forked child.
void spare_interrupted_step() {
    const StepLog* log = this_thread.block != nullptr ? &this_thread.block->steps : nullptr;
    if (log != nullptr && log->is_writing)
        raw_syscall(SYS_mmap, log->ring, sizeof(StepRing), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

void abandon_step() {
    if (this_thread.block != nullptr) this_thread.block->steps.is_writing = false;
}

}  // namespace fulcrum::runtime
