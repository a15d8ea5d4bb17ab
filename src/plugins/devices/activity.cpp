#include "plugins/devices/activity.h"

#include <mutex>

#include "plugins/devices/virtual_queues.h"

namespace fulcrum::plugins::devices {
namespace {

using wire::Moment;

// A call that does not wait is over sooner.
constexpr int64_t shortest_wait = 40 * microsecond;

struct OpenCall {
    unsigned depth = 0;
    Effect effect = Effect::none;
    bool launches = false;
    const char* name = nullptr;
    Moment entered;
};

// Those that found their work unfinished, since the thread's last other call.
struct Polls {
    uint64_t count = 0;
    std::array<const void*, 8> subjects = {};  // Of the latest.
    Moment last;
    Nanos last_processor_time = 0;
    int64_t waited = 0;
};

constinit thread_local OpenCall open_call;
constinit thread_local Polls polls;
// What a launch takes that does not wait.
constinit thread_local int64_t usual_launch = 0;

constinit Mutex virtual_queues_mutex;

VirtualQueues& virtual_queues() {
    static auto& all = *new VirtualQueues;
    return all;
}

template <class Use>
auto with_queues(Use use) {
    const std::lock_guard lock(virtual_queues_mutex);
    return use(virtual_queues());
}

bool experiments() { return !host->traces && !host->explains; }

Moment moment() {
    if (experiments()) return host->moment();
    const auto time = static_cast<int64_t>(host_time());
    return {time, time};
}

Moment before(Moment moment, int64_t time) { return {moment.real - time, moment.virtual_time - time}; }

// Neither can be an address.
uint64_t object_of_launch(wire::Backend backend, uint32_t launch) {
    return own_object(~wire::launch_object(backend, launch));
}
uint64_t object_of_finished_work() { return own_object(1); }

wire::OperationKind subject_of(bool waits) {
    return waits ? wire::OperationKind::device_wait : wire::OperationKind::device_call;
}

wire::Category category_of(wire::Backend backend) {
    switch (backend) {
        case wire::Backend::opencl: return wire::Category::opencl;
        case wire::Backend::cuda: return wire::Category::cuda;
        case wire::Backend::hip: return wire::Category::hip;
        case wire::Backend::hsa: return wire::Category::hsa;
        case wire::Backend::nccl: return wire::Category::nccl;
    }
    return wire::Category::host;
}

bool may_wait(Effect effect) { return effect == Effect::may_wait || effect == Effect::may_await_room; }

// The part of such a call that went on waiting.
int64_t time_waited(Effect effect, int64_t length) {
    // A full queue lets a launch in as each kernel ends, however brief they are.
    constexpr int64_t shortest_wait_for_room = 5 * microsecond;
    // Graphs fill a queue with fewer launches.
    constexpr uint64_t least_backlog = 16;
    // Virtual time steps back when another thread raises the delay.
    const int64_t excess = std::max<int64_t>(length, 0) - usual_launch;
    const auto has_waited = [&](const VirtualQueues& all) {
        return all.may_be_full() ||
               (excess >= shortest_wait && (effect == Effect::may_wait || all.backlog() >= least_backlog));
    };
    if (excess >= shortest_wait_for_room && with_queues(has_waited)) return excess;
    usual_launch += std::min(excess, shortest_wait) / 16;
    return 0;
}

void end_explained_call(const char* name, bool has_waited, void (*collect)()) {
    if (has_waited && collect != nullptr) collect();
    if (has_waited) note_effect(wire::StepKind::await_all, object_of_finished_work());
    host->end_waiting(name);
}

// The wait began at `entered`, and held the thread for the time `waited` if that is known.
void end_wait_in_experiment(const char* name, Moment entered, int64_t waited, void (*collect)()) {
    const int64_t returned = moment().real;
    host->set_exempt(true);
    if (collect != nullptr) collect();
    Moment cause = with_queues([&](const VirtualQueues& all) {
        return waited != 0 ? all.end_of_wait_until(entered.real + waited) : all.latest_end();
    });
    host->set_exempt(false);
    // The program alone would not have spent this time, so it counts as a delay.
    entered.real = std::max(entered.real, cause.real) + (moment().real - returned);
    host->end_waiting_for(name, entered, cause);
}

// A host that an experiment has sped up may not get further ahead than the queue would let it.
void await_room(const char* name, bool has_waited, Moment now) {
    const Moment room = with_queues([&](VirtualQueues& all) { return all.room_for_launch(has_waited); });
    if (!has_waited && room.virtual_time > now.virtual_time) host->end_waiting_for(name, now, room);
}

Nanos processor_time() {
    timespec time = {};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return from_timespec(time);
}

// Of the gap between two polls, in which the thread ran for the time `worked`.
bool is_part_of_wait(int64_t gap, Nanos worked) {
    // More than a sleep takes, or a round of a loop in Python. A wait that has gone on for long also outlasts a tick.
    const Nanos least_work = std::clamp<Nanos>(polls.waited / 8, 30 * microsecond, 200 * microsecond);
    // A thread that sleeps for longer is a watchdog.
    constexpr int64_t longest_gap = 20 * millisecond;
    return gap > 0 && gap < longest_gap && worked < least_work;
}

}  // namespace

bool is_in_call() { return open_call.depth != 0; }

void begin_call(const char* name, Effect effect, wire::Backend backend, uint32_t launch) {
    OpenCall& call = open_call;
    if (call.depth++ != 0) return;
    call.effect = effect;
    call.launches = launch != 0;
    call.name = name;
    polls.count = 0;
    if (host->traces) {
        push_with_callers(
            {wire::launch_object(backend, launch), 0, subject_of(effect == Effect::waits), category_of(backend)}, name,
            0);
        if (may_wait(effect)) call.entered = moment();
        return;
    }
    if (launch == 0 && effect == Effect::none) return;
    if (!host->explains) {
        host->begin_waiting(name);
    } else if (effect == Effect::waits || may_wait(effect)) {
        host->begin_call(name, 0);
    }
    call.entered = moment();
    if (launch != 0) with_queues([&](VirtualQueues& all) { all.launched(launch, call.entered); });
    if (host->explains) {
        if (launch != 0) note_effect(wire::StepKind::send, object_of_launch(backend, launch));
        return;
    }
    effect == Effect::none || may_wait(effect) ? host->end_waiting(name) : host->set_exempt(true);
}

void end_call(uint64_t bytes, bool failed, void (*collect)()) {
    OpenCall& call = open_call;
    if (call.depth == 0 || --call.depth != 0) return;
    const bool is_unsure = may_wait(call.effect);
    // Without the pauses that an experiment made inside it.
    const Moment now = is_unsure ? moment() : Moment();
    const int64_t waited = is_unsure ? time_waited(call.effect, now.virtual_time - call.entered.virtual_time) : 0;
    const bool has_waited = call.effect == Effect::waits || waited != 0;
    if (host->traces) {
        if (has_waited && collect != nullptr) collect();
        emit(wire::Pop{bytes, 0, subject_of(has_waited), failed});
    } else if (host->explains) {
        if (has_waited || is_unsure) end_explained_call(call.name, has_waited, collect);
    } else if (is_unsure) {
        if (has_waited) end_wait_in_experiment(call.name, before(now, waited), waited, collect);
        if (call.launches) await_room(call.name, has_waited, now);
    } else if (has_waited) {
        const int64_t length = moment().real - call.entered.real;
        // A back end that collects by itself has left nothing unreported that the thread waited for.
        end_wait_in_experiment(call.name, call.entered, collect != nullptr && length >= shortest_wait ? length : 0,
                               collect);
    } else if (call.effect == Effect::prepares) {
        host->set_exempt(false);
        host->end_waiting_for(call.name, call.entered, {});
    }
}

// The library's own locks would break the wait up.
void begin_poll() {
    if (host->explains) host->set_exempt(true);
}

void end_poll(const char* name, const void* subject, bool has_finished, void (*collect)()) {
    if (host->explains) host->set_exempt(false);
    const std::span subjects(polls.subjects.data(), std::min<size_t>(polls.count, polls.subjects.size()));
    // A loop that waits for several things asks again for those that have finished.
    if (host->traces || (has_finished && std::ranges::count(subjects, subject) == 0)) return;
    const Moment now = moment();
    const Nanos ran = processor_time();
    const int64_t gap = now.virtual_time - std::exchange(polls.last, now).virtual_time;
    const Nanos worked = ran - std::exchange(polls.last_processor_time, ran);
    if (polls.count == 0) {
        polls.waited = 0;
    } else if ((!has_finished || polls.waited != 0) && is_part_of_wait(gap, worked)) {
        polls.waited += gap;
    }
    polls.subjects[polls.count % polls.subjects.size()] = subject;
    polls.count = has_finished ? 0 : polls.count + 1;
    if (!has_finished || polls.waited < shortest_wait) return;
    if (!host->explains) return end_wait_in_experiment(name, before(now, polls.waited), polls.waited, collect);
    host->begin_call(name, polls.waited);
    end_explained_call(name, true, collect);
}

void report(const wire::DeviceWork& work, std::string_view name) {
    name = name.substr(0, wire::longest_text);
    if (host->traces) return void(emit(work, bytes_of_text(name)));
    const bool is_kernel = work.kind == DeviceKind::kernel;
    const Nanos duration = work.ended - work.began;
    if (host->explains) {
        host->note_device_work(work, is_kernel ? name : "[copy on a device]",
                               object_of_launch(work.backend, work.launch), object_of_finished_work());
    }
    const unsigned percent = experiments() && is_kernel ? host->count_kernel(name, duration) : 0;
    const int64_t began = static_cast<int64_t>(work.began) + (experiments() ? host->job->to_job_clock.load() : 0);
    const bool overlaps = with_queues([&, now = moment()](VirtualQueues& all) {
        return all.finished({work.launch, work.queue, began, static_cast<int64_t>(duration)}, percent, now);
    });
    static constinit std::atomic<bool> has_warned = false;
    if (overlaps && experiments())
        warn_once(
            has_warned,
            "has work in several of a device's queues at once. Experiments take the queues to be independent, and "
            "a wait to be for all of them, so gains that pass through the device may be wrong.");
}

}  // namespace fulcrum::plugins::devices
