// The sampled heap profile.
#include "present/sections/columns.h"

namespace fulcrum::present {

void add_heap(const analysis::Profile& profile, size_t top, Report& report) {
    using analysis::HeapSite;
    // Less is only a sample or two.
    constexpr uint64_t least_shown = 4 << 20;
    if (!profile.causes.heap) return;
    Rows rows(all_of(*profile.causes.heap), "heap");
    add_place(rows, "", &HeapSite::place);
    report.add(rows.both("bytes", "allocated", Unit::bytes, &HeapSite::bytes)
                   .both("blocks", "blocks", Unit::count, &HeapSite::blocks, Style::spare)
                   .both("peak_bytes", "peak", Unit::bytes, &HeapSite::peak)
                   .both("unfreed_bytes", "not freed", Unit::bytes, &HeapSite::unfreed, Style::unless_zero)
                   .shown("by", Unit::text, [](const HeapSite& site) { return link_to(site.place); })
                   .show("Heap, estimated from samples", (top + 1) / 2,
                         [=](const HeapSite& site) { return site.bytes >= least_shown ? site.bytes : 0; }));
}

}  // namespace fulcrum::present
