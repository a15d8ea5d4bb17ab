// Kernels, copies, the gaps between them, and the calls that the host made to a device.
#include <fmt/format.h>

#include "present/sections/columns.h"
#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::Device;
using analysis::DeviceUse;
using analysis::IdleGap;
using analysis::Trace;

constexpr auto longest_use = [](const auto& entry) { return entry.second.uses.time + 1; };

analysis::CodePlace main_site(const Trace& trace, const DeviceUse& use) {
    return trace.sites[std::ranges::max_element(use.by_site, {}, [](const auto& entry) { return entry.second; })->first]
        .innermost();
}

auto idleness_of(const Device& device) {
    const auto time = [](const auto& entry) { return entry.second; };
    Rows rows(largest_of(device.idle_during, [](const auto& entry) { return entry.second + 1; }), "idle_during");
    rows.both("seconds", "idle", Unit::duration, time);
    add_place(rows, "", key_of_entry);
    return rows
        .shown("share", Unit::percent,
               [&](const auto& entry) { return share_of(entry.second, device.span - device.busy); })
        .shown("the next launch's thread was in", Unit::text, [](const auto& entry) { return link_to(entry.first); });
}

auto gaps_of(const Trace& trace, const Device& device) {
    const auto launch = [&](const IdleGap& gap) { return trace.sites[gap.site].innermost(); };
    Rows rows(all_of(device.gaps), "gaps");
    rows.shown("idle", Unit::duration, [](const IdleGap& gap) { return gap.ended - gap.began; })
        .both("start_seconds", "at", Unit::moment, &IdleGap::began)
        .data("seconds", Unit::duration, [](const IdleGap& gap) { return gap.ended - gap.began; });
    add_place(rows, "", &IdleGap::host);
    add_place(rows, "launch_", launch);
    return rows.shown("the host was mostly in", Unit::text, [](const IdleGap& gap) { return link_to(gap.host); })
        .shown("until a launch by", Unit::text, [=](const IdleGap& gap) { return link_to(launch(gap)); });
}

void add_device_rows(const Trace& trace, size_t top, Report& report) {
    const auto utilisation = [](const auto& device) {
        return share_of(device.second.busy, device.second.span).value_or(0);
    };
    report.add(Rows(all_of(trace.devices.all), "devices")
                   .both("name", "device", Unit::text, key_of_entry)
                   .both("busy_seconds", "busy", Unit::duration, [](const auto& device) { return device.second.busy; })
                   .both("idle_seconds", "idle", Unit::duration,
                         [](const auto& device) { return device.second.span - device.second.busy; })
                   .both("utilisation", "utilisation", Unit::percent, utilisation)
                   .both("gap_count", "gaps", Unit::count, [](const auto& device) { return device.second.gap_count; })
                   .data("idle_during", Unit::table, [](const auto& device) { return idleness_of(device.second); })
                   .data("gaps", Unit::table, [&](const auto& device) { return gaps_of(trace, device.second); })
                   .show("Devices", top));
}

// Data has them inside each device's row.
void add_gaps_for_readers(const Trace& trace, size_t top, Report& report) {
    for (const auto& [name, device] : trace.devices.all) {
        report.add(idleness_of(device).show(
            fmt::format("What the host did in the {} idle gaps of {}", format_count(device.gap_count), name), top));
        report.sections.back().key.reset();
        report.add(gaps_of(trace, device).show("The longest of them", top));
        report.sections.back().key.reset();
    }
}

template <class Item>
Rows<Item> use_rows(const Trace& trace, std::vector<Item> uses, const char* key) {
    Rows rows(std::move(uses), key);
    rows.data("name", Unit::text, [](const auto& use) { return use.first.second; })
        .both("count", "count", Unit::count, [](const auto& use) { return use.second.uses.count; })
        .both(
            "seconds", "time", Unit::duration, [](const auto& use) { return use.second.uses.time; }, Style::leads)
        .both(
            "bytes", "size", Unit::bytes, [](const auto& use) { return use.second.bytes; }, Style::unless_zero);
    add_place(rows, "", [&](const auto& use) { return main_site(trace, use.second); });
    return rows;
}

void add_work(const Trace& trace, bool of_copies, size_t top, Report& report) {
    const auto weight = [=](const auto& entry) {
        return wire::is_copy(entry.first.first) == of_copies ? longest_use(entry) : 0;
    };
    const auto bandwidth = [](const auto& use) {
        return static_cast<double>(use.second.bytes) / to_seconds(std::max<Nanos>(use.second.uses.time, 1));
    };
    auto rows = use_rows(trace, largest_of(trace.devices.work, weight), of_copies ? "copies" : "kernels");
    if (rows.size() == 0) return;
    if (of_copies) {
        rows.data("bytes_per_second", Unit::real, bandwidth).shown("bandwidth", Unit::figure, [=](const auto& use) {
            return fmt::format("{:.2f} GB/s", bandwidth(use) / 1e9);
        });
    } else {
        rows.shown("mean", Unit::duration,
                   [](const auto& use) { return use.second.uses.time / use.second.uses.count; });
    }
    report.add(
        rows.shown(of_copies ? "copy" : "kernel", Unit::function, [](const auto& use) { return use.first.second; })
            .shown("mostly launched by", Unit::text,
                   [&](const auto& use) { return link_to(main_site(trace, use.second)); })
            .show(format_title(of_copies ? "Copies" : "Kernels", rows.size(), top), top));
}

void add_kernel_shapes(const Trace& trace, size_t top, Report& report) {
    const auto weight = [](const auto& use) { return use.second.shape.thread_count() != 0 ? longest_use(use) : 0; };
    Rows rows(largest_of(trace.devices.work, weight), "kernel_shapes");
    if (rows.size() == 0) return;
    const auto name = [](const auto& use) { return use.first.second; };
    const auto occupancy = [](const auto& use) {
        return use.second.shape.occupancy != 0 ? share_of(use.second.shape.occupancy, wire::full_occupancy)
                                               : std::nullopt;
    };
    report.add(
        rows.data("name", Unit::text, name)
            .both("blocks", "blocks", Unit::count, [](const auto& use) { return use.second.shape.block_count(); })
            .both("threads", "threads", Unit::count, [](const auto& use) { return use.second.shape.thread_count(); })
            .both("registers", "registers", Unit::count,
                  [](const auto& use) { return uint64_t{use.second.shape.registers}; })
            .both("shared_bytes", "shared memory", Unit::bytes,
                  [](const auto& use) { return uint64_t{use.second.shape.shared_bytes}; })
            .both("occupancy", "occupancy", Unit::percent, occupancy)
            .shown("kernel", Unit::function, name)
            .show(format_title("Each kernel's longest launch", rows.size(), top), top));
}

void add_device_calls(const Trace& trace, size_t top, Report& report) {
    if (trace.devices.calls.empty()) return;
    report.add(
        use_rows(trace, largest_of(trace.devices.calls, longest_use), "device_calls")
            .data("waits", Unit::text, [](const auto& call) { return call.first.first; })
            .both(
                "failures", "failed", Unit::count, [](const auto& call) { return call.second.failures; },
                Style::unless_zero)
            .shown("call", Unit::text,
                   [](const auto& call) { return call.first.second + (call.first.first ? ", waiting" : ""); })
            .shown("mostly by", Unit::text, [&](const auto& call) { return link_to(main_site(trace, call.second)); })
            .show(format_title("Calls to the device's library", trace.devices.calls.size(), top), top));
}

// Whether the device or the host sets the pace, and the code to look at.
Conclusion judge_device(const Trace& trace, const std::string& name, const Device& device) {
    const std::string lead = fmt::format("{} was busy for {} of the {} from its first work to its last", name,
                                         format_share(device.busy, device.span), format_duration(device.span));
    if (const auto idleness = idleness_of(device); idleness.size() != 0 && device.busy < device.span / 3 * 2) {
        const auto& [place, time] = idleness[0];
        return {"device",  fmt::format("{}, so the host holds it up, most of all in {}.", lead, format_site(place)),
                "devices", place,
                time,      device.gaps.empty() ? std::nullopt : std::optional(device.gaps[0].began)};
    }
    const auto& [key, use] = *largest_of(trace.devices.work, longest_use, 1).at(0);
    return {"device",
            fmt::format("{}, so it sets the pace then. The most time went to {}.", lead, short_name(key.second)),
            wire::is_copy(key.first) ? "copies" : "kernels",
            main_site(trace, use),
            use.uses.time,
            {},
            {key.second}};
}

}  // namespace

void add_devices(const analysis::Profile& profile, size_t top, Report& report) {
    if (!profile.trace) return;
    const Trace& trace = *profile.trace;
    if (!trace.devices.all.empty()) add_device_rows(trace, top, report);
    add_work(trace, false, top, report);
    add_kernel_shapes(trace, top, report);
    add_work(trace, true, top, report);
    add_gaps_for_readers(trace, (top + 1) / 2, report);
    add_device_calls(trace, top, report);
    for (const auto& [name, device] : trace.devices.all) report.summary.push_back(judge_device(trace, name, device));
}

}  // namespace fulcrum::present
