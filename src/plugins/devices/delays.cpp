#include "plugins/devices/delays.h"

#include <mutex>

#include "plugins/devices/virtual_queues.h"

namespace fulcrum::plugins::devices {
namespace {

constinit Mutex virtual_queues_mutex;

bool experiments() { return !host->traces && !host->explains; }

int64_t saving_of(const VirtualQueues::Work& work) {
    return work.kernel.empty() ? 0 : work.duration * host->count_kernel(work.kernel, work.duration) / 100;
}

VirtualQueues& virtual_queues() {
    static auto& all = *new VirtualQueues(saving_of);
    return all;
}

template <class Use>
auto with_queues(Use use) {
    const std::lock_guard lock(virtual_queues_mutex);
    return use(virtual_queues());
}

void warn_of_overlap() {
    static constinit std::atomic<bool> has_warned = false;
    if (with_queues([](const VirtualQueues& all) { return all.have_overlapped(); }))
        warn_once(
            has_warned,
            "has work in several of a device's queues at once. Experiments take the queues to be independent, and "
            "a wait to be for all of them, so gains that pass through the device may be wrong.");
}

}  // namespace

Moment moment() {
    if (experiments()) return host->moment();
    const auto time = static_cast<int64_t>(host_time());
    return {time, time};
}

void count_launch(uint32_t launch, Moment made) {
    with_queues([&](VirtualQueues& all) { all.launched(launch, made); });
}

void count_work(const wire::DeviceWork& work, std::string_view name) {
    VirtualQueues::Work counted = {
        work.launch, work.queue, static_cast<int64_t>(work.began), static_cast<int64_t>(work.ended - work.began),
        "",          moment()};
    if (experiments()) counted.began += host->job->to_job_clock;
    if (experiments() && work.kind == DeviceKind::kernel) counted.kernel = name;
    with_queues([&](VirtualQueues& all) { all.finished(std::move(counted)); });
    if (experiments()) warn_of_overlap();
}

uint64_t backlog() {
    return with_queues([](const VirtualQueues& all) { return all.backlog(); });
}

void continue_after_wait(const char* name, Moment entered, int64_t waited, void (*collect)()) {
    const int64_t returned = moment().real;
    host->set_exempt(true);
    if (collect != nullptr) collect();
    const Moment cause = with_queues([&](VirtualQueues& all) {
        return waited != 0 ? all.end_of_wait_until(entered.real + waited) : all.latest_end();
    });
    host->set_exempt(false);
    // The program alone would not have spent this time, so it counts as a delay.
    entered.real = std::max(entered.real, cause.real) + (moment().real - returned);
    host->end_waiting_for(name, entered, cause);
}

void continue_after_launch(const char* name, Moment now, int64_t waited, int64_t needless) {
    constexpr int64_t longest_hold = second;
    const VirtualQueues::Room room = with_queues([&](VirtualQueues& all) { return all.room_for_launch(waited != 0); });
    const int64_t virtual_time = std::max(now.virtual_time - waited - needless, room.virtual_time);
    if (virtual_time == now.virtual_time && room.credit == 0) return;
    // The host pauses for the device's credit, or it would use the time to fill the real queue further.
    const int64_t until = now.real + std::min(virtual_time - now.virtual_time + room.credit, longest_hold);
    host->begin_waiting(name);
    do now = moment();
    while (now.real < until);
    host->end_waiting_for(name, {now.real, virtual_time}, {});
}

}  // namespace fulcrum::plugins::devices
