#include "runtime/causal/zones.h"

#include <bit>

#include "runtime/causal/delays.h"
#include "runtime/causal/progress_points.h"
#include "runtime/clock.h"
#include "runtime/trace/modules.h"
#include "wire/trace/kinds.h"
#include "wire/trace/plan.h"

namespace fulcrum::runtime {
namespace {

using wire::Probe;
using wire::ProbeTable;

ProbeTable& table() { return process.points->probes; }
uint32_t bit_of(unsigned zone) { return uint32_t{1} << zone % ProbeTable::most_zones; }
Site site_of(unsigned zone) { return {nullptr, nullptr, 2 * (uint64_t{zone} + 1)}; }

wire::ProgressPoint* point_at(uint8_t number) {
    return number != 0 ? &process.points->progress.points[(number - 1) % wire::ProgressTable::capacity] : nullptr;
}

template <class Visit>
void for_each_function(const Participant& thread, Visit visit) {
    for (uint64_t left = uint64_t{thread.zones} >> table().regions << table().regions; left != 0; left &= left - 1)
        visit(std::countr_zero(left));
}

void enter(ThreadBlock& block, unsigned zone, uint64_t frame) {
    table().entries[zone].fetch_add(1, std::memory_order_relaxed);
    wire::ProgressPoint* point = point_at(table().zones[zone].latency_point);
    if (point == nullptr && !is_flooding()) hand_over(site_of(zone), wire::Doing::code);
    block.causal.visits[zone] = {frame, point != nullptr ? begin_request(*point, site_of(zone)) : 0, 0};
    block.causal.zones |= bit_of(zone);
}

void leave(ThreadBlock& block, unsigned zone) {
    const Site site = site_of(zone).after();
    block.causal.zones &= ~bit_of(zone);
    const ZoneVisit& entry = block.causal.visits[zone];
    wire::ProgressPoint* timed = point_at(table().zones[zone].latency_point);
    wire::ProgressPoint* counted = point_at(table().zones[zone].progress_point);
    if (timed != nullptr) end_request(*timed, site, entry.began, entry.jumped);
    if (counted != nullptr) visit(*counted, site);
    if (timed == nullptr && counted == nullptr && !is_flooding()) hand_over(site, wire::Doing::code);
}

// The code that it jumps to has no probes. Its end is seen only if the caller has one, and else the jump must serve.
void jump_out(ThreadBlock& block, unsigned zone) {
    if (table().zones[zone].latency_point == 0 || process.explains) return leave(block, zone);
    block.causal.visits[zone].jumped = virtual_now(site_of(zone).after());
}

void take_probe(ThreadBlock& block, uint32_t word, uint64_t stack) {
    Participant& thread = block.causal;
    const Probe probe = wire::probe_of(word);
    const uint64_t returning_frame = probe == Probe::resume ? stack - sizeof(uint64_t) : stack;
    for_each_function(thread, [&](unsigned zone) {
        ZoneVisit& entry = thread.visits[zone];
        const bool is_this_call = entry.frame == returning_frame;
        if (is_this_call && (probe == Probe::exit || probe == Probe::resume)) entry.jumped = 0;
        if (is_this_call && probe == Probe::tail && wire::id_of(word) == 0) jump_out(block, zone);
        const bool ended = probe == Probe::exit || (probe == Probe::entry && entry.jumped != 0);
        if (entry.frame < stack || (is_this_call && ended)) leave(block, zone);
    });
    const uint8_t zone = table().roles[wire::id_of(word) % ProbeTable::most_probes].zone;
    if (probe == Probe::entry && zone != 0 && (thread.zones & bit_of(zone - 1)) == 0)
        enter(block, (zone - 1) % ProbeTable::most_zones, stack);
}

// From 1, or 0.
uint8_t region_named(const char* name) {
    for (uint8_t i = 0; name != nullptr && i < std::min<size_t>(table().regions, ProbeTable::most_zones); ++i) {
        const auto& wanted = table().zones[i].region_name;
        size_t same = 0;
        while (same + 1 < wanted.size() && wanted[same] == name[same] && name[same] != '\0') ++same;
        if (wanted[same] == name[same]) return i + 1;
    }
    return 0;
}

}  // namespace

// `word` stands on the stack.
[[gnu::used]] void take_causal_probe(uint64_t, uint64_t, const uint64_t* word) asm("fulcrum_take_causal_probe");
void take_causal_probe(uint64_t /*unused*/, uint64_t /*unused*/, const uint64_t* word) {
    const auto value = static_cast<uint32_t>(*word);
    const Probe probe = wire::probe_of(value);
    if (probe == Probe::return_address || this_thread.state == ThreadState::internal) return;
    if (!recording()) return process.phase == Phase::finalized ? remove_all_probes() : void();
    const uint32_t id = wire::id_of(value) % ProbeTable::most_probes;
    const wire::ProbeRole role = table().roles[id];
    const bool begins = probe == Probe::entry || probe == Probe::visit;
    if (begins && role.point == 0 && role.zone == 0) table().calls[id].fetch_add(1, std::memory_order_relaxed);
    // Adopting a thread takes more of libc than a probe may use.
    const bool is_known = this_thread.state == ThreadState::enabled;
    if (wire::ProgressPoint* point = begins ? point_at(role.point) : nullptr)
        is_known ? visit(*point, {nullptr, word, id}) : void(point->visits.fetch_add(1, std::memory_order_relaxed));
    if (!is_known || probe == Probe::visit || (role.zone == 0 && this_thread.block->causal.zones == 0)) return;
    this_thread.block->causal.is_in_probe = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    take_probe(*this_thread.block, value,
               reinterpret_cast<uint64_t>(word + 1) + patching::above_word + wire::pushed_of(value));
    std::atomic_signal_fence(std::memory_order_seq_cst);
    this_thread.block->causal.is_in_probe = false;
}

void leave_zones_below(ThreadBlock& block, uint64_t stack) {
    for_each_function(block.causal, [&](unsigned zone) {
        if (block.causal.visits[zone].frame < stack) leave(block, zone);
    });
}

void add_region_targets(const Participant& thread, wire::Targets& found) {
    for (unsigned i = 0; i < std::min<size_t>(table().regions, ProbeTable::most_zones); ++i) {
        const uint32_t target = table().zones[i].region_target;
        if ((thread.zones & bit_of(i)) != 0 && target != 0) found.add(target);
    }
}

uint32_t open_regions() {
    const ThreadBlock* block = participating_thread();
    return block != nullptr ? block->causal.zones & ((uint64_t{1} << table().regions % 64) - 1) : 0;
}

void share_regions(uint32_t regions, bool enters) {
    ThreadBlock* block = regions != 0 ? participating_thread() : nullptr;
    if (block == nullptr) return;
    if (enters) hand_over({nullptr, nullptr, regions}, wire::Doing::code);
    block->causal.zones = enters ? block->causal.zones | regions : block->causal.zones & ~regions;
}

void note_for_experiment(int kind, const char* name, const void* /*value*/) {
    using wire::NoteKind;
    ThreadBlock* block = participating_thread();
    if (block == nullptr) return;
    Participant& thread = block->causal;
    const auto is = [=](NoteKind wanted) { return kind == static_cast<int>(wanted); };
    const bool pushes = is(NoteKind::push) || is(NoteKind::push_guarded);
    uint8_t region = pushes || is(NoteKind::pop) ? region_named(name) : 0;
    auto& guarded = thread.guarded_regions;
    if (is(NoteKind::push_guarded) && thread.guards++ < guarded.size()) guarded[thread.guards - 1] = region;
    if (is(NoteKind::pop_guarded) && thread.guards != 0 && --thread.guards < guarded.size())
        region = guarded[thread.guards];
    if (region == 0 || (is(NoteKind::push_guarded) && thread.guards > guarded.size())) return;

    uint64_t& depth = thread.visits[region - 1].frame;
    if (pushes) return depth == 0 ? enter(*block, region - 1, 1) : void(++depth);
    if (depth != 0 && --depth == 0) leave(*block, region - 1);
}

}  // namespace fulcrum::runtime
