#include "analysis/totals/resource_totals.h"

namespace fulcrum::analysis {

Events ResourceTotals::begin_recording(const Recording& recording) {
    const recording::TraceSettings settings = recording.catalog().trace.value_or(recording::TraceSettings());
    if (settings.io && !files_) files_.emplace();
    if (settings.memory && !memory_) memory_.emplace();
    rows_.clear();
    return {Event::library_calls, Event::allocations};
}

void ResourceTotals::library_call(const LibraryCall& call) {
    std::vector<CallUse>* uses = nullptr;
    if (files_ && wire::is_file(call.operation)) uses = &*files_;
    if (memory_ && call.operation == wire::OperationKind::placement) uses = &memory_->placements;
    if (uses == nullptr) return;
    const auto [entry, added] = rows_.try_emplace({uses, call.name, call.file, call.site}, uses->size());
    if (added) uses->push_back({std::string(call.file), std::string(call.name), call.operation, call.site});
    CallUse& use = (*uses)[entry->second];
    use.calls.add(call.duration);
    use.bytes += call.bytes;
    use.failures += call.failed ? 1 : 0;
}

void ResourceTotals::allocation(const Allocation& allocation) {
    if (!memory_ || allocation.kind == Allocation::Kind::released) return;
    Allocations& of_site = memory_->by_site[allocation.site];
    if (allocation.kind == Allocation::Kind::leaked) {
        for (Allocations* totals : {&memory_->all, &of_site, &memory_->leaks[allocation.longer_site]}) {
            ++totals->live_count;
            totals->live_bytes += allocation.bytes;
        }
        return;
    }
    for (const auto& [totals, in_use] :
         {std::pair(&memory_->all, allocation.bytes_in_use), std::pair(&of_site, allocation.bytes_of_site)}) {
        ++totals->count;
        totals->bytes += allocation.bytes;
        totals->peak = std::max(totals->peak, in_use);
    }
}

void ResourceTotals::finish(Profile& profile) {
    if (!profile.trace) return;
    profile.trace->files = std::move(files_);
    profile.trace->memory = std::move(memory_);
}

}  // namespace fulcrum::analysis
