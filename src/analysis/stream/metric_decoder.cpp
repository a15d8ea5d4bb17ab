#include "analysis/stream/metric_decoder.h"

#include <fmt/format.h>

#include <cmath>

#include "analysis/results/usage.h"
#include "base/clock.h"

namespace fulcrum::analysis {

MetricDecoder::MetricDecoder(const Decoding& decoding)
    : decoding_(decoding), draws_(decoding.audience.wants(Event::metric_points)) {
    const Catalog& catalog = decoding.catalog();
    if (catalog.start.job.empty() || catalog.ranks.empty()) return;
    const uint32_t rank = catalog.ranks.begin()->second.rank;
    owner_ = fmt::format("rank {} ", rank);
    draws_ = draws_ && decoding.filter().has_rank(rank);
}

void MetricDecoder::add_point(const std::string& name, Nanos time, double value) const {
    decoding_.emit(Event::metric_points, &Sink::metric_point, MetricPoint{owner_ + name, time, value});
}

void MetricDecoder::draw(const recording::MetricValue& reading, Nanos since, Nanos now) {
    constexpr std::array<double, 5> scales = {1, 1e6, 1e9, 1e9, 1e6};
    const auto [metric, value] = reading;
    const MetricKind* kind = kind_of(metric);
    const uint64_t growth = saturating_sub(value, std::exchange(totals_[metric], value));
    const Nanos time = is_level(metric) ? now : since;
    if (kind == nullptr || kind->curve == nullptr || !decoding_.filter().has(time)) return;
    if (is_of_machine(metric) && !decoding_.recording.placed().is_first_on_machine) return;
    // The kernel counts some of them in hundredths of a second.
    if (!is_level(metric) && now < since + 10 * millisecond) return;
    const double figure =
        is_level(metric) ? static_cast<double>(value) : static_cast<double>(growth) / to_seconds(now - since);
    if (figure != 0) shown_.insert(metric);
    if (shown_.contains(metric)) add_point(kind->curve, time, std::round(100 * figure / scales[kind->unit]) / 100);
}

void MetricDecoder::draw(const recording::InterfaceReading& reading, Nanos since, Nanos now) {
    using Reading = recording::InterfaceReading;
    const Reading before = std::exchange(interfaces_.try_emplace(reading.name, reading).first->second, reading);
    if (now <= since || !decoding_.filter().has(since) || !decoding_.recording.placed().is_first_on_machine) return;
    for (const auto& [count, title, unit] : {std::tuple(&Reading::bytes_received, "received, MB/s", 1e6),
                                             {&Reading::bytes_sent, "sent, MB/s", 1e6},
                                             {&Reading::packets_received, "packets received a second", 1},
                                             {&Reading::packets_sent, "packets sent a second", 1},
                                             {&Reading::packets_lost, "packets lost a second", 1}}) {
        const auto growth = static_cast<double>(saturating_sub(reading.*count, before.*count));
        add_point(fmt::format("{}: {}", reading.name, title), since, growth / to_seconds(now - since) / unit);
    }
}

void MetricDecoder::take(const recording::Metrics& reading) {
    decoding_.emit(Event::metrics, &Sink::metrics, reading);
    if (!draws_) return;
    const Nanos since = std::exchange(last_, reading.time).value_or(reading.time);
    for (const recording::DeviceReading& gauge : reading.devices) {
        const GaugeKind* kind = kind_of(gauge.gauge);
        if (kind == nullptr || !decoding_.recording.placed().is_first_on_machine ||
            !decoding_.filter().has(reading.time))
            continue;
        add_point(fmt::format("{}: {}", kind->curve, gauge.device), reading.time,
                  std::round(static_cast<double>(gauge.value) / kind->per_unit));
    }
    for (const recording::MetricValue& value : reading.values) draw(value, since, reading.time);
    for (const recording::InterfaceReading& one : reading.interfaces) draw(one, since, reading.time);
}

}  // namespace fulcrum::analysis
