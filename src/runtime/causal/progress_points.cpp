// Also the functions that fulcrum.h and coz.h look up.
#include "runtime/causal/progress_points.h"

#include "runtime/causal/delays.h"
#include "runtime/clock.h"
#include "runtime/explain/steps.h"
#include "runtime/thread.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

wire::ProgressPoint* find_point(const char* name) {
    return process.points != nullptr && name != nullptr ? process.points->progress.find_or_add(name) : nullptr;
}

// The same in every process, since a request may begin in one and end in another.
uint64_t request_key(const wire::ProgressPoint& point, uint64_t id) {
    return hash_bytes(&id, sizeof id, point.name_hash.load(std::memory_order_relaxed));
}

void note_request(StepKind kind, const wire::ProgressPoint& point, uint64_t id, Site site) {
    note_step(kind, site, id, static_cast<uint32_t>(&point - process.points->progress.points.data() + 1));
}

void stamp(wire::ProgressPoint& point) {
    const Nanos time = now();
    point.stamp(time, ledger().global(time));
}

}  // namespace

// A rare visit is stamped at once, since the thread may sleep before its next tick. A flood is left to the ticks.
void visit(wire::ProgressPoint& point, Site site) {
    point.visits.fetch_add(1, std::memory_order_relaxed);
    if (explains() || !recording() || is_flooding()) return;
    hand_over(site, wire::Doing::code);
    stamp(point);
}

Nanos virtual_now(Site site) {
    hand_over(site, wire::Doing::code);
    const Nanos time = now();
    return time - ledger().global(time);
}

Nanos begin_request(wire::ProgressPoint& point, Site site) {
    if (explains()) {
        note_request(StepKind::request_began, point, 0, site);
        return 0;
    }
    const Nanos time = virtual_now(site);
    if (this_thread.block != nullptr) this_thread.block->causal.begins_requests = true;
    point.begin_request(time);
    stamp(point);
    return time;
}

void end_request(wire::ProgressPoint& point, Site site, Nanos began, Nanos ended) {
    if (explains()) return note_request(StepKind::request_ended, point, 0, site);
    if (ended == 0) ended = virtual_now(site);
    if (began != 0)
        point.latencies[wire::LatencyBuckets::of(saturating_sub(ended, began))].fetch_add(1, std::memory_order_relaxed);
    point.end_request(ended);
    stamp(point);
}

FULCRUM_EXPORT(void*, fulcrum_progress_point_v1, (const char* name)) { return find_point(name); }

FULCRUM_EXPORT(void, fulcrum_progress_visit_v1, (void* handle)) {
    visit(*static_cast<wire::ProgressPoint*>(handle), FULCRUM_SITE);
}

// `id` is null for a request that has none.
FULCRUM_EXPORT(void, fulcrum_progress_request_v1, (void* handle, int ends, const uint64_t* id)) {
    if (!recording()) return;
    auto& point = *static_cast<wire::ProgressPoint*>(handle);
    if (explains()) {
        return note_request(ends != 0 ? StepKind::request_ended : StepKind::request_began, point,
                            id != nullptr ? request_key(point, *id) : 0, FULCRUM_SITE);
    }
    wire::RequestStarts& starts = process.causal->progress.starts;
    if (ends != 0)
        return end_request(point, FULCRUM_SITE, id != nullptr ? starts.take(request_key(point, *id)).value_or(0) : 0);
    const Nanos began = begin_request(point, FULCRUM_SITE);
    if (id != nullptr) starts.put(request_key(point, *id), began);
}

FULCRUM_EXPORT(void*, _coz_get_counter, (int type, const char* name)) {
    constexpr int latency_begin = 2;
    wire::ProgressPoint* point = explains() ? nullptr : find_point(name);
    if (point == nullptr || type != latency_begin) return point;
    point->only_counts = true;
    return &point->begins;
}

FULCRUM_EXPORT(void, _coz_add_delays, ()) {
    if (process.causal != nullptr && !is_flooding()) hand_over(FULCRUM_SITE, wire::Doing::code);
}

FULCRUM_EXPORT(void, _coz_pre_block, ()) { hand_over(FULCRUM_SITE, wire::Doing::spinning); }

FULCRUM_EXPORT(void, _coz_post_block, (int woken_by_thread)) {
    ThreadBlock* block = process.causal != nullptr ? experimenting_thread() : nullptr;
    if (block == nullptr) return;
    const Keeping keeping(block->causal);
    if (end_segment(*block, FULCRUM_SITE).waited != 0 && woken_by_thread == 0)
        block->causal.account.waited_externally();
    settle(*block);
    begin_segment(*block, FULCRUM_SITE, wire::Doing::code);
}

}  // namespace fulcrum::runtime
