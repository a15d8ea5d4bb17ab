#include "collect/sample/wait_poller.h"

#include <fmt/core.h>
#include <sys/syscall.h>

#include "base/clock.h"

namespace fulcrum::collect {
namespace {

using recording::Activity;

constexpr Nanos write_interval = 200 * millisecond;

Activity activity_in(long system_call) {
    switch (system_call) {
        case SYS_nanosleep:
        case SYS_clock_nanosleep:
        case SYS_fsync:
        case SYS_fdatasync:
        case SYS_msync:
        case SYS_pread64:
        case SYS_pwrite64:
        case SYS_io_getevents: return Activity::blocked_externally;
        default: return Activity::blocked;
    }
}

// A wait of microseconds is over before its stack is read. In a loop of them, that stack stays as it was.
bool comes_back_to(const BlockedAt& place, const std::string& syscall_path) {
    const Descriptor file = open_regular_file(syscall_path);
    for (int look = 0; look < 4; ++look) {
        if (const auto at = parse_blocked_at(read_whole(file).value_or("")))
            return at->stack_pointer == place.stack_pointer && at->program_counter == place.program_counter;
    }
    return false;
}

void read_name(const Process& process, Thread& thread, Nanos now) {
    const std::string name = read_line(task_path(process.pid, thread.tid, "comm"));
    if (!name.empty()) thread.track->rename(name);
    thread.waits.name_read_at = now;
}

}  // namespace

void WaitPoller::step(Nanos now, bool has_drained) {
    if (!has_drained || now < next_poll_) return;
    const Nanos used_before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    poll_all();
    constexpr Nanos longest_rest = 250 * millisecond;
    next_poll_ = now + std::min(longest_rest, (read_clock(CLOCK_THREAD_CPUTIME_ID) - used_before) * rest_per_work_);
}

void WaitPoller::poll_all() {
    for (auto& [pid, process] : registry_.processes()) {
        std::vector<int> gone;
        for (auto& [tid, thread] : process.threads) {
            // Only the trace has told of it so far, and the runtime's own word is on its way.
            if (thread.sampler == Sampler::none && thread.track->record.image != 0) continue;
            // The runtime reports the end of its own threads, and that event may still be in the ring.
            if (!poll(process, thread) && thread.sampler != Sampler::runtime) gone.push_back(tid);
        }
        for (const int tid : gone) registry_.end_thread(process, tid, read_clock());
    }
}

bool WaitPoller::poll(Process& process, Thread& thread) {
    WaitAccount& waits = thread.waits;
    if (!waits.schedstat) waits.schedstat = open_regular_file(task_path(process.pid, thread.tid, "schedstat"));
    const auto schedule = read_schedule(waits.schedstat);
    const Nanos now = read_clock();
    if (!schedule) return read_status(process.pid, thread.tid).has_value();
    if (schedule->slices == 0) return true;
    if (waits.since == 0) {
        waits.since = now;
        waits.ran_before = schedule->ran;
    }
    if (!thread.accounted_until || !recorder_.in_window(now)) {
        if (thread.sampler != Sampler::runtime) thread.accounted_until = schedule->ran;
    }

    const Schedule last = waits.last.value_or(*schedule);
    waits.last = schedule;
    waits.unwritten_ready += saturating_sub(schedule->queued, last.queued);
    waits.accounted += saturating_sub(schedule->queued, last.queued);
    const bool is_same_wait = waits.blocked && schedule->slices == last.slices;
    if (!is_same_wait && std::exchange(waits.sightings, 0) == 1) {
        waits.brief_stack = waits.stack;
        waits.brief_clues = waits.clues;
        waits.brief_clues.amount = 0;
    }
    if (is_same_wait && !waits.follows_sample) {
        if (waits.unwritten_ready != 0) registry_.write_waits(thread, now);
        waits.follows_sample = true;
    }
    // It may have named itself just before a wait that lasts.
    if (is_same_wait && !std::exchange(waits.has_fresh_name, true)) read_name(process, thread, now);
    const Sight sight = is_same_wait ? Sight::wait : look_for_wait(process, thread, *schedule, now);
    waits.blocked = sight != Sight::nothing;
    if (waits.blocked) {
        ++waits.sightings;
        waits.unplaced =
            saturating_sub(saturating_sub(now, waits.since), schedule->ran - waits.ran_before + waits.accounted);
        // A poll stands for the time since the last, and a little more lets the rest drain. Only a wait that ended as
        // it was looked at is of the kind that polls miss, so no other takes more.
        const Nanos interval = now - std::max(waits.polled_at, waits.since);
        waits.place(sight == Sight::fleeting_wait ? UINT64_MAX
                    : is_same_wait                ? interval
                                                  : interval + interval / 4,
                    now);
        if (!recorder_.in_window(now)) waits.accounted += std::exchange(waits.unplaced, 0);
        if (waits.unplaced > std::max(write_interval, 8 * interval)) registry_.write_unplaced_waits(thread, now);
    }
    waits.polled_at = now;
    if (!recorder_.in_window(now)) waits.unwritten = waits.unwritten_ready = 0;
    // A long wait that has ended must not be blurred with the next.
    if (now > waits.written_at + write_interval || (!waits.blocked && waits.unwritten > write_interval / 10))
        registry_.write_waits(thread, now);
    if (is_scarce(waits.schedstat)) waits.schedstat = Descriptor();
    return true;
}

WaitPoller::Sight WaitPoller::look_for_wait(Process& process, Thread& thread, const Schedule& schedule, Nanos now) {
    WaitAccount& waits = thread.waits;
    const auto text = read_file(task_path(process.pid, thread.tid, "syscall"));
    std::optional<Stack> stack;
    Activity activity = Activity::blocked;
    recording::Clues clues;
    bool has_run = false;
    if (text) {
        const auto at = parse_blocked_at(*text);
        if (!at || at->stack_pointer == 0) return Sight::nothing;
        activity = activity_in(at->system_call);
        if (clues_ != nullptr) clues = clues_->of_wait(process, thread, *at);
        stack = unwinder_.walk_blocked(process, thread, *at, [&] {
            const auto after = read_schedule(waits.schedstat);
            has_run = !after || after->slices != schedule.slices;
            return !has_run || comes_back_to(*at, task_path(process.pid, thread.tid, "syscall"));
        });
        if (has_run && stack && stack->end != unwind::WalkEnd::outermost) return Sight::nothing;
    } else if (const auto status = read_status(process.pid, thread.tid);
               status && (status->state == 'S' || status->state == 'D')) {
        stack = Stack{};
        recorder_.warn("processes whose waits have no stacks",
                       fmt::format("Waits in {} have no stacks. {}", process.name, why_memory_is_closed()));
    }
    if (!stack) return Sight::nothing;
    waits.has_fresh_name = waits.name_read_at == 0 || now > waits.name_read_at + write_interval;
    if (waits.has_fresh_name) read_name(process, thread, now);
    if (stack->frames != waits.stack.frames || clues.address != waits.clues.address) registry_.write_waits(thread, now);
    clues.amount += waits.clues.amount;
    waits.clues = std::move(clues);
    waits.stack = std::move(*stack);
    waits.activity = activity;
    return has_run ? Sight::fleeting_wait : Sight::wait;
}

}  // namespace fulcrum::collect
