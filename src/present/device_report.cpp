#include "present/device_report.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/short_name.h"
#include "present/format.h"

namespace fulcrum::present {
namespace {

using analysis::CodePlace;
using analysis::Device;
using analysis::DeviceUse;
using analysis::Trace;

CodePlace place_of_site(const Trace& trace, size_t site) {
    return trace.sites[site].places.empty() ? CodePlace() : trace.sites[site].places[0];
}

CodePlace main_site(const Trace& trace, const DeviceUse& use) {
    return place_of_site(
        trace, std::ranges::max_element(use.by_site, {}, [](const auto& entry) { return entry.second; })->first);
}

// Pointers to the entries that `is_wanted`, with the most time first.
template <class Map, class Time, class Wanted>
auto longest_first(const Map& map, Time time_of, Wanted is_wanted) {
    std::vector<const typename Map::value_type*> order;
    for (const auto& entry : map) {
        if (is_wanted(entry.first)) order.push_back(&entry);
    }
    std::ranges::stable_sort(order, std::greater(), [&](const auto* entry) { return time_of(entry->second); });
    return order;
}

constexpr auto time_of_use = [](const DeviceUse& use) { return use.uses.time; };
constexpr auto anything = [](const auto& /*key*/) { return true; };

auto work_of(const Trace& trace, bool copies) {
    return longest_first(trace.devices.work, time_of_use,
                         [=](const auto& key) { return wire::is_copy(key.first) == copies; });
}

auto idleness_of(const Device& device) { return longest_first(device.idle_during, std::identity(), anything); }

double bandwidth_of(const DeviceUse& use) {
    return static_cast<double>(use.bytes) / to_seconds(std::max<Nanos>(use.uses.time, 1));
}

void write_work(Page& page, const Trace& trace, bool copies, size_t top) {
    const auto order = work_of(trace, copies);
    std::vector<Row> rows;
    for (const auto* entry : std::span(order).first(std::min(order.size(), top))) {
        const auto& [key, use] = *entry;
        rows.push_back({format_duration(use.uses.time), format_count(use.uses.count),
                        copies ? format_bytes(use.bytes) : format_duration(use.uses.time / use.uses.count),
                        copies ? fmt::format("{:.2f} GB/s", bandwidth_of(use) / 1e9) : "", short_name(key.second),
                        format_site(main_site(trace, use))});
    }
    if (rows.empty()) return;
    page.heading(format_title(copies ? "Copies" : "Kernels", order.size(), top));
    page.table({{"time", true},
                {"count", true},
                {copies ? "size" : "mean", true},
                {copies ? "bandwidth" : "", true},
                {copies ? "copy" : "kernel"},
                {"mostly launched by"}},
               rows);
}

void write_gaps(Page& page, const Trace& trace, const std::string& name, const Device& device, size_t top) {
    const auto idleness = idleness_of(device);
    std::vector<Row> rows;
    for (const auto* entry : std::span(idleness).first(std::min(idleness.size(), top)))
        rows.push_back({format_duration(entry->second), format_share(entry->second, device.span - device.busy),
                        format_site(entry->first)});
    if (rows.empty()) return;
    page.heading(fmt::format("What the host did in the {} idle gaps of {}", format_count(device.gap_count), name));
    page.table({{"idle", true}, {"share", true}, {"the next launch's thread was in"}}, std::exchange(rows, {}));
    for (const analysis::IdleGap& gap : std::span(device.gaps).first(std::min(device.gaps.size(), top)))
        rows.push_back({format_duration(gap.ended - gap.began), fmt::format("{:.6f} s", to_seconds(gap.began)),
                        format_site(gap.host), format_site(place_of_site(trace, gap.site))});
    page.heading("The longest of them");
    page.table({{"idle", true}, {"at", true}, {"the host was mostly in"}, {"until a launch by"}}, rows);
}

void write_device_calls(Page& page, const Trace& trace, size_t top) {
    const auto order = longest_first(trace.devices.calls, time_of_use, anything);
    std::vector<Row> rows;
    for (const auto* entry : std::span(order).first(std::min(order.size(), top))) {
        const auto& [key, use] = *entry;
        rows.push_back({format_duration(use.uses.time), format_count(use.uses.count),
                        use.bytes != 0 ? format_bytes(use.bytes) : "",
                        use.failures != 0 ? format_count(use.failures) : "",
                        key.second + (key.first ? ", waiting" : ""), format_site(main_site(trace, use))});
    }
    if (rows.empty()) return;
    page.heading(format_title("Calls to the device's library", order.size(), top));
    page.table({{"time", true}, {"calls", true}, {"size", true, true}, {"failed", true, true}, {"call"}, {"mostly by"}},
               rows);
}

Json with_place(Json row, const CodePlace& place, const std::string& prefix = "") {
    row.update({{prefix + "function", place.function}, {prefix + "file", place.file}, {prefix + "line", place.line}});
    return row;
}

Json device_row(const Trace& trace, const std::string& name, const Device& device) {
    Json row = {{"name", name},
                {"busy_seconds", to_seconds(device.busy)},
                {"idle_seconds", to_seconds(device.span - device.busy)},
                {"utilisation", 100 * to_seconds(device.busy) / to_seconds(std::max<Nanos>(device.span, 1))},
                {"gap_count", device.gap_count},
                {"idle_during", Json::array()},
                {"gaps", Json::array()}};
    for (const auto* entry : idleness_of(device))
        row["idle_during"].push_back(with_place({{"seconds", to_seconds(entry->second)}}, entry->first));
    for (const analysis::IdleGap& gap : device.gaps)
        row["gaps"].push_back(with_place(
            with_place({{"start_seconds", to_seconds(gap.began)}, {"seconds", to_seconds(gap.ended - gap.began)}},
                       gap.host),
            place_of_site(trace, gap.site), "launch_"));
    return row;
}

}  // namespace

std::pair<std::string, CodePlace> judge_device(const Trace& trace, const std::string& name, const Device& device) {
    const std::string lead = fmt::format("{} was busy for {} of the {} from its first work to its last", name,
                                         format_share(device.busy, device.span), format_duration(device.span));
    const auto idleness = idleness_of(device);
    if (!idleness.empty() && device.busy < device.span / 3 * 2)
        return {fmt::format("{}, so the host holds it up, most of all in {}.", lead, format_site(idleness[0]->first)),
                idleness[0]->first};
    const auto& [key, use] = *longest_first(trace.devices.work, time_of_use, anything)[0];
    return {fmt::format("{}, so it sets the pace then. The most time went to {}.", lead, short_name(key.second)),
            main_site(trace, use)};
}

void write_devices(Page& page, const Trace& trace, size_t top) {
    if (!trace.devices.all.empty()) page.heading("Devices");
    for (const auto& [name, device] : trace.devices.all) page.paragraph("  ", judge_device(trace, name, device).first);
    write_work(page, trace, false, top);
    write_work(page, trace, true, top);
    for (const auto& [name, device] : trace.devices.all) write_gaps(page, trace, name, device, (top + 1) / 2);
    write_device_calls(page, trace, top);
}

Json devices_of(const Trace& trace) {
    Json report = Json::object();
    const auto row_of = [&](const std::string& name, const DeviceUse& use) {
        return with_place(
            {{"name", name}, {"count", use.uses.count}, {"seconds", to_seconds(use.uses.time)}, {"bytes", use.bytes}},
            main_site(trace, use));
    };
    for (const auto& [name, device] : trace.devices.all) report["devices"].push_back(device_row(trace, name, device));
    for (const auto* entry : work_of(trace, false))
        report["kernels"].push_back(row_of(entry->first.second, entry->second));
    for (const auto* entry : work_of(trace, true))
        report["copies"].emplace_back(row_of(entry->first.second, entry->second))["bytes_per_second"] =
            bandwidth_of(entry->second);
    for (const auto* entry : longest_first(trace.devices.calls, time_of_use, anything))
        report["device_calls"]
            .emplace_back(row_of(entry->first.second, entry->second))
            .update({{"waits", entry->first.first}, {"failures", entry->second.failures}});
    return report;
}

}  // namespace fulcrum::present
