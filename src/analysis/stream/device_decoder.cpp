#include "analysis/stream/device_decoder.h"

#include <fmt/format.h>

namespace fulcrum::analysis {

void DeviceDecoder::take(const recording::DeviceWork& work) {
    constexpr size_t most_held = 200'000;
    held_.push(work);
    release(most_held);
}

void DeviceDecoder::release(size_t kept) {
    static constexpr std::array<std::string_view, 5> copies = {"copy to device", "copy to host", "copy on device",
                                                               "copy", "fill"};
    const Catalog& catalog = decoding_.catalog();
    for (; held_.size() > kept; held_.pop()) {
        const recording::DeviceWork& record = held_.top();
        DeviceWork work = {catalog.queues[record.queue].device,
                           record.kind,
                           catalog.names[record.name].text,
                           record.time,
                           record.duration,
                           record.bytes,
                           std::nullopt,
                           decoding_.index.site(record.site).brief,
                           record.shape,
                           catalog.queues[record.queue].device_number,
                           saturating_sub(record.time, record.delay)};
        if (wire::is_copy(record.kind)) work.name = copies[static_cast<size_t>(record.kind) - 1];
        if (record.thread != 0) work.launcher = decoding_.index.thread(record.thread);
        decoding_.emit(Event::device_work, &Sink::device_work, work);
        if (decoding_.audience.wants(Event::device_calls)) show_as_call(record, work);
    }
}

DeviceDecoder::Row& DeviceDecoder::row_for(const recording::DeviceWork& work) {
    constexpr size_t most_rows = 32;
    constexpr uint32_t first_tid_of_queues = 1'000'000'000;
    // Clocks are aligned no better than this.
    constexpr Nanos slack = 2 * microsecond;
    std::vector<Row>& rows = rows_[work.queue];
    const auto free = std::ranges::find_if(rows, [&](const Row& row) { return row.busy_until <= work.time + slack; });
    if (free != rows.end()) return *free;
    if (rows.size() == most_rows) return rows.back();

    const recording::DeviceQueue& queue = decoding_.catalog().queues[work.queue];
    const recording::Thread& launcher = decoding_.catalog().threads[work.thread];
    std::vector<Symbols::Thread>& threads = decoding_.index.symbols().threads;
    const auto thread = static_cast<uint32_t>(threads.size());
    threads.push_back({queue.pid, first_tid_of_queues + thread,
                       fmt::format("queue {} of {}", queue.ordinal, queue.device), launcher.process_name,
                       launcher.rank});
    return rows.emplace_back(Row{thread, 0});
}

void DeviceDecoder::show_as_call(const recording::DeviceWork& record, const DeviceWork& work) {
    Symbols& symbols = decoding_.index.symbols();
    Row& row = row_for(record);
    uint32_t& function = functions_[{record.kind, record.name}];
    if (function == 0) function = decoding_.index.function({std::string(work.name), "[device]"});
    const Nanos began = std::max(work.began, row.busy_until);
    row.busy_until = std::max(began, work.began + work.duration);

    const Annotation size = {"bytes", static_cast<int64_t>(work.bytes)};
    const Call call = {
        .thread = row.thread,
        .function = function,
        .stack = symbols.stacks.child_of(0, symbols.functions[function].place),
        .category = work.kind == wire::DeviceKind::kernel ? wire::Category::kernel : wire::Category::copy,
        .began = began,
        .ended = row.busy_until,
        .clock_ended = work.duration * fine_per_nanosecond,
        .annotations = {&size, work.bytes != 0 ? 1U : 0U},
        .work = &work};
    decoding_.emit(Event::device_calls, &Sink::enter, call);
    decoding_.emit(Event::device_calls, &Sink::leave, call);
    if (!work.launcher) return;
    decoding_.emit(Event::edges, &Sink::edge,
                   Edge{Edge::Kind::launch, *work.launcher, row.thread, work.launched, began, work.duration, work.bytes,
                        work.site});
}

}  // namespace fulcrum::analysis
