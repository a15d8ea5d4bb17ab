#include "plugins/devices/activity.h"

#include <map>
#include <mutex>

namespace fulcrum::plugins::devices {
namespace {

using wire::Moment;

struct OpenCall {
    unsigned depth = 0;
    Effect effect = Effect::none;
    const char* name = nullptr;
    Moment entered;
};

constinit thread_local OpenCall open_call;

// No experiment can pause a device. So each queue keeps its own virtual time, and whoever waits for it takes that on.
class VirtualQueues {
public:
    void launched(uint32_t launch, Moment moment) {
        const std::lock_guard lock(mutex_);
        launches_[launch % launches_.size()] = {launch, moment};
    }

    void finished(const wire::DeviceWork& work, unsigned percent) {
        const std::lock_guard lock(mutex_);
        const auto [launch, launched] = launches_[work.launch % launches_.size()];
        Moment& queue = ends_[work.queue];
        const Moment ready = latest_of(queue, launch == work.launch ? launched : host->moment());
        const int64_t began = static_cast<int64_t>(work.began) + host->job->to_job_clock;
        const auto duration = static_cast<int64_t>(work.ended - work.began);
        if (began + duration / 2 < last_.real && work.queue != last_queue_ && !std::exchange(has_warned_, true))
            host->warn(
                "has work in several of a device's queues at once. Experiments take the queues to be independent, and "
                "a wait to be for all of them, so gains that pass through the device may be wrong.");
        queue = {began + duration, began - (ready.real - ready.virtual_time) + duration - duration * percent / 100};
        last_ = queue;
        last_queue_ = work.queue;
        unawaited_ = latest_of(unawaited_, queue);
        constexpr size_t most_queues = 4096;
        if (ends_.size() > most_queues) ends_.erase(ends_.begin());
    }

    Moment take_latest_end() {
        const std::lock_guard lock(mutex_);
        return std::exchange(unawaited_, {});
    }

private:
    static Moment latest_of(Moment a, Moment b) {
        return {std::max(a.real, b.real), std::max(a.virtual_time, b.virtual_time)};
    }

    Mutex mutex_;
    std::array<std::pair<uint32_t, Moment>, 1 << 14> launches_;
    std::map<uint32_t, Moment> ends_;
    Moment last_;
    uint32_t last_queue_ = 0;
    Moment unawaited_;
    bool has_warned_ = false;
};

VirtualQueues& virtual_queues() {
    static auto& all = *new VirtualQueues;
    return all;
}

// Neither can be an address.
uint64_t object_of_launch(wire::Backend backend, uint32_t launch) {
    return own_object(~wire::launch_object(backend, launch));
}
uint64_t object_of_finished_work() { return own_object(1); }

wire::OperationKind subject_of(Effect effect) {
    return effect == Effect::waits ? wire::OperationKind::device_wait : wire::OperationKind::device_call;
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

}  // namespace

bool is_in_call() { return open_call.depth != 0; }

void begin_call(const char* name, Effect effect, wire::Backend backend, uint32_t launch) {
    OpenCall& call = open_call;
    if (call.depth++ != 0) return;
    call.effect = effect;
    if (host->traces)
        return push_with_callers({wire::launch_object(backend, launch), 0, subject_of(effect), category_of(backend)},
                                 name, 0);
    if (launch == 0 && effect == Effect::none) return;
    call.name = name;
    if (host->explains) {
        if (effect == Effect::waits) host->begin_call(name);
        if (launch != 0) note_effect(wire::StepKind::send, object_of_launch(backend, launch));
        return;
    }
    host->begin_waiting(name);
    call.entered = host->moment();
    if (launch != 0) virtual_queues().launched(launch, call.entered);
    effect == Effect::none ? host->end_waiting(name) : host->set_exempt(true);
}

void end_call(uint64_t bytes, bool failed) {
    OpenCall& call = open_call;
    if (call.depth == 0 || --call.depth != 0) return;
    if (host->traces) return void(emit(wire::Pop{bytes, 0, subject_of(call.effect), failed}));
    if (call.effect == Effect::none) return;
    if (host->explains) {
        if (call.effect != Effect::waits) return;
        note_effect(wire::StepKind::await_all, object_of_finished_work());
        return host->end_waiting(call.name);
    }
    host->set_exempt(false);
    host->end_waiting_for(call.name, call.entered,
                          call.effect == Effect::waits ? virtual_queues().take_latest_end() : Moment());
}

void report(const wire::DeviceWork& work, std::string_view name) {
    name = name.substr(0, wire::longest_text);
    if (host->traces) return void(emit(work, bytes_of_text(name)));
    if (host->explains) {
        return host->note_device_work(work, work.kind == DeviceKind::kernel ? name : "[copy on a device]",
                                      object_of_launch(work.backend, work.launch), object_of_finished_work());
    }
    virtual_queues().finished(work,
                              work.kind == DeviceKind::kernel ? host->count_kernel(name, work.ended - work.began) : 0);
}

}  // namespace fulcrum::plugins::devices
