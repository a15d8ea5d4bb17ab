#include "analysis/events/device_replay.h"

#include <fmt/format.h>

namespace fulcrum::analysis {

DeviceReplay::Row& DeviceReplay::row_for(const recording::DeviceWork& work) {
    constexpr size_t most_rows = 32;
    constexpr uint32_t first_tid_of_queues = 1'000'000'000;
    // Clocks are aligned no better than this.
    constexpr Nanos slack = 2 * microsecond;
    std::vector<Row>& rows = rows_[work.queue];
    const auto free = std::ranges::find_if(rows, [&](const Row& row) { return row.busy_until <= work.time + slack; });
    if (free != rows.end() || rows.size() == most_rows) return free != rows.end() ? *free : rows.back();
    const recording::DeviceQueue& queue = catalog_.queues[work.queue];
    const recording::Thread& launcher = catalog_.threads[work.thread];
    const auto thread = static_cast<uint32_t>(symbols_.threads.size());
    symbols_.threads.push_back({queue.pid, first_tid_of_queues + thread,
                                fmt::format("queue {} of {}", queue.ordinal, queue.device), launcher.process_name,
                                launcher.rank});
    return rows.emplace_back(Row{thread, 0});
}

void DeviceReplay::show(const recording::DeviceWork& work) {
    Row& row = row_for(work);
    uint32_t& function = functions_[{work.kind, work.name}];
    if (function == 0) function = index_.function({title_of(work.kind, catalog_.names[work.name].text), "[device]"});
    const Nanos began = std::max(work.time, row.busy_until);
    row.busy_until = std::max(began, work.time + work.duration);
    const Annotation size = {"bytes", static_cast<int64_t>(work.bytes)};
    const Call call = {row.thread,
                       function,
                       0,
                       false,
                       true,
                       began,
                       row.busy_until,
                       work.duration,
                       work.duration,
                       {&size, work.bytes != 0 ? 1U : 0U}};
    sink_.enter(call, 0);
    sink_.leave(call, work.duration);
    if (work.thread != 0)
        sink_.message({index_.thread(work.thread), row.thread, saturating_sub(work.time, work.delay), began,
                       work.duration, work.bytes, true});
}

}  // namespace fulcrum::analysis
