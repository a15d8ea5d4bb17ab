#include "plugins/devices/activity.h"

#include "plugins/devices/delays.h"
#include "plugins/devices/polls.h"

namespace fulcrum::plugins::devices {
namespace {

// A call that does not wait is over sooner.
constexpr int64_t shortest_wait = 40 * microsecond;

struct OpenCall {
    unsigned depth = 0;
    Effect effect = Effect::none;
    const char* name = nullptr;
    Moment entered;
};

constinit thread_local OpenCall open_call;
constinit thread_local Polls polls;
// What a launch takes that does not wait.
constinit thread_local int64_t usual_launch = 0;
constinit thread_local int64_t cost_of_launches = 0;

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
    // CUDA's queues are full at about a thousand kernels, and then let a launch in as each one ends, however brief they
    // are. Graphs may fill one with fewer launches.
    constexpr int64_t shortest_wait_for_room = 5 * microsecond;
    // Virtual time steps back when another thread raises the delay.
    const int64_t excess = std::max<int64_t>(length, 0) - usual_launch;
    const bool is_long = excess >= shortest_wait;
    if ((is_long && effect == Effect::may_wait) ||
        (excess >= shortest_wait_for_room && backlog() >= (is_long ? 16 : 512)))
        return excess;
    usual_launch += std::min(excess, shortest_wait) / 16;
    return 0;
}

// About half of a launch goes on observing it, which would make a faster kernel seem to wait for the host. That is
// taken off for several launches at once.
int64_t take_cost_of_launch() {
    cost_of_launches += usual_launch / 2;
    return cost_of_launches >= shortest_wait ? std::exchange(cost_of_launches, 0) : 0;
}

void end_explained_call(const char* name, bool has_waited, void (*collect)()) {
    if (has_waited && collect != nullptr) collect();
    if (has_waited) note_effect(wire::StepKind::await_all, object_of_finished_work());
    host->end_waiting(name);
}

Nanos processor_time() {
    timespec time = {};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return from_timespec(time);
}

}  // namespace

bool is_in_call() { return open_call.depth != 0; }

void begin_call(const char* name, Effect effect, wire::Backend backend, uint32_t launch) {
    OpenCall& call = open_call;
    if (call.depth++ != 0) return;
    call.effect = effect;
    call.name = name;
    polls.forget();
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
    if (launch != 0) count_launch(launch, call.entered);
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
    } else if (call.effect == Effect::may_wait && has_waited) {
        continue_after_wait(call.name, before(now, waited), waited, collect);
    } else if (is_unsure) {
        continue_after_launch(call.name, now, waited, take_cost_of_launch());
    } else if (has_waited) {
        const int64_t length = moment().real - call.entered.real;
        // A back end that collects by itself has left nothing unreported that the thread waited for.
        continue_after_wait(call.name, call.entered, collect != nullptr && length >= shortest_wait ? length : 0,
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
    if (host->traces || (has_finished && !polls.is_awaited(subject))) return;
    const Moment now = moment();
    const int64_t waited = polls.take(subject, has_finished, now.virtual_time, processor_time());
    if (waited < shortest_wait) return;
    if (!host->explains) return continue_after_wait(name, before(now, waited), waited, collect);
    host->begin_call(name, waited);
    end_explained_call(name, true, collect);
}

void report(const wire::DeviceWork& work, std::string_view name) {
    name = name.substr(0, wire::longest_text);
    if (host->traces) return void(emit(work, bytes_of_text(name)));
    if (host->explains) {
        host->note_device_work(work, work.kind == DeviceKind::kernel ? name : "[copy on a device]",
                               object_of_launch(work.backend, work.launch), object_of_finished_work());
    }
    count_work(work, name);
}

}  // namespace fulcrum::plugins::devices
