// The kernel's time, by system call and page fault, and by the kernel's own functions.
#include "present/sections/columns.h"

namespace fulcrum::present {

void add_kernel(const analysis::Profile& profile, size_t top, Report& report) {
    using analysis::KernelUse;
    const analysis::Causes& causes = profile.causes;
    Nanos all = 0;
    for (const KernelUse& use : causes.kernel_entries) all += use.time;
    if (all == 0) return;
    const size_t shown = all >= profile.processor_time / 20 ? top : 0;
    const auto rows_of = [&](const std::vector<KernelUse>& uses, const char* key, const char* title) {
        Rows rows(all_of(uses), key);
        rows.both("name", title, Unit::text, &KernelUse::name)
            .shown("share", Unit::percent,
                   [&](const KernelUse& use) { return share_of(use.time, profile.processor_time); })
            .both("seconds", "time", Unit::time, &KernelUse::time);
        return rows;
    };
    auto entries = rows_of(causes.kernel_entries, "kernel", "entered by");
    add_place(entries, "", &KernelUse::caller);
    report.add(entries.shown("most from", Unit::text, [](const KernelUse& use) { return link_to(use.caller); })
                   .show("Time in the kernel", shown));
    if (!causes.kernel_functions.empty())
        report.add(rows_of(causes.kernel_functions, "kernel_functions", "function")
                       .show("Hottest functions of the kernel", shown));
}

}  // namespace fulcrum::present
