// The functions that fulcrum.h and coz.h look up.
#include "runtime/clock.h"
#include "runtime/delays.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

wire::ProgressPoint* find_point(const char* name, bool ends_latency) {
    if (process.causal == nullptr || name == nullptr) return nullptr;
    return process.causal->progress.find_or_add(name, ends_latency);
}

}  // namespace

FULCRUM_EXPORT(void*, fulcrum_progress_point_v1, (const char* name)) { return find_point(name, false); }

FULCRUM_EXPORT(void, fulcrum_progress_visit_v1, (void* handle)) {
    auto& point = *static_cast<wire::ProgressPoint*>(handle);
    point.visits.fetch_add(1, std::memory_order_relaxed);
    // A rare visit is stamped at once, since the thread may sleep before its next tick. A flood is left to the ticks.
    constexpr uint64_t flood = 4;
    if (point.unstamped() >= flood) return;
    settle_debt();
    point.stamp(now(), process.causal->ledger.global());
}

FULCRUM_EXPORT(void*, _coz_get_counter, (int type, const char* name)) {
    constexpr int throughput = 1;
    constexpr int latency_end = 3;
    return type == throughput || type == latency_end ? find_point(name, type == latency_end) : nullptr;
}

FULCRUM_EXPORT(void, _coz_add_delays, ()) {
    if (process.causal != nullptr) settle_both();
}

FULCRUM_EXPORT(void, _coz_pre_block, ()) {
    if (process.causal != nullptr) settle_both();
}

FULCRUM_EXPORT(void, _coz_post_block, (int woken_by_thread)) {
    if (process.causal != nullptr && woken_by_thread != 0) forgive_wait();
}

}  // namespace fulcrum::runtime
