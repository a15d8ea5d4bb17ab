#include "runtime/causal/brackets.h"

#include <bit>

#include "runtime/causal/delays.h"
#include "runtime/causal/progress_points.h"
#include "runtime/clock.h"
#include "wire/trace/kinds.h"
#include "wire/trace/plan.h"

namespace fulcrum::runtime {
namespace {

using wire::Probe;
using wire::ProbeTable;

ProbeTable& table() { return process.causal->probes; }
uint32_t bit_of(unsigned bracket) { return uint32_t{1} << bracket % ProbeTable::most_brackets; }
bool is_selected(unsigned bracket) { return ledger().experiment().bracket == bracket + 1; }

wire::ProgressPoint* point_at(uint8_t number) {
    return number != 0 ? &process.causal->progress.points[(number - 1) % wire::ProgressTable::capacity] : nullptr;
}

template <class Visit>
void for_each_function(const Account& account, Visit visit) {
    for (uint64_t left = uint64_t{account.brackets} >> table().regions << table().regions; left != 0; left &= left - 1)
        visit(std::countr_zero(left));
}

void enter(ThreadBlock& block, unsigned bracket, uint64_t frame) {
    table().entries[bracket].fetch_add(1, std::memory_order_relaxed);
    wire::ProgressPoint* point = point_at(table().brackets[bracket].latency_point);
    block.account.stays[bracket] = {frame, point != nullptr ? begin_request(*point) : 0, 0};
    if (is_selected(bracket)) settle_debt();
    block.account.brackets |= bit_of(bracket);
    start_bracket(block);
}

void leave(ThreadBlock& block, unsigned bracket) {
    if (is_selected(bracket)) stop_bracket(block);
    block.account.brackets &= ~bit_of(bracket);
    const Stay& stay = block.account.stays[bracket];
    if (wire::ProgressPoint* point = point_at(table().brackets[bracket].latency_point))
        end_request(*point, stay.began, stay.jumped);
    if (wire::ProgressPoint* point = point_at(table().brackets[bracket].progress_point)) visit(*point);
}

// The code that it jumps to has no probes. Its end is seen only if the caller has one, and else the jump must serve.
void jump_out(ThreadBlock& block, unsigned bracket) {
    table().brackets[bracket].latency_point != 0 ? void(block.account.stays[bracket].jumped = virtual_now())
                                                 : leave(block, bracket);
}

void take_probe(ThreadBlock& block, uint32_t word, uint64_t stack) {
    Account& account = block.account;
    const Probe probe = wire::probe_of(word);
    const uint64_t returning_frame = probe == Probe::resume ? stack - sizeof(uint64_t) : stack;
    for_each_function(account, [&](unsigned bracket) {
        Stay& stay = account.stays[bracket];
        const bool is_this_call = stay.frame == returning_frame;
        if (is_this_call && (probe == Probe::exit || probe == Probe::resume)) stay.jumped = 0;
        if (is_this_call && probe == Probe::tail && wire::id_of(word) == 0) jump_out(block, bracket);
        const bool ended = probe == Probe::exit || (probe == Probe::entry && stay.jumped != 0);
        if (stay.frame < stack || (is_this_call && ended)) leave(block, bracket);
    });
    const uint8_t bracket = table().roles[wire::id_of(word) % ProbeTable::most_probes].bracket;
    if (probe == Probe::entry && bracket != 0 && (account.brackets & bit_of(bracket - 1)) == 0)
        enter(block, (bracket - 1) % ProbeTable::most_brackets, stack);
}

// From 1, or 0.
uint8_t region_named(const char* name) {
    for (uint8_t i = 0; name != nullptr && i < std::min<size_t>(table().regions, ProbeTable::most_brackets); ++i) {
        const auto& wanted = table().brackets[i].region_name;
        size_t same = 0;
        while (same + 1 < wanted.size() && wanted[same] == name[same] && name[same] != '\0') ++same;
        if (wanted[same] == name[same]) return i + 1;
    }
    return 0;
}

}  // namespace

// `word` stands on the stack, below the red zone.
[[gnu::used]] void take_causal_probe(uint64_t, uint64_t, const uint64_t* word) asm("fulcrum_take_causal_probe");
void take_causal_probe(uint64_t /*unused*/, uint64_t /*unused*/, const uint64_t* word) {
    const auto value = static_cast<uint32_t>(*word);
    const Probe probe = wire::probe_of(value);
    if (probe == Probe::return_address || this_thread.state == ThreadState::internal || !recording()) return;
    const uint32_t id = wire::id_of(value) % ProbeTable::most_probes;
    const wire::ProbeRole role = table().roles[id];
    const bool begins = probe == Probe::entry || probe == Probe::visit;
    if (begins && role.point == 0 && role.bracket == 0) table().calls[id].fetch_add(1, std::memory_order_relaxed);
    // Adopting a thread takes more of libc than a probe may use.
    const bool is_known = this_thread.state == ThreadState::enabled;
    if (wire::ProgressPoint* point = begins ? point_at(role.point) : nullptr)
        is_known ? visit(*point) : void(point->visits.fetch_add(1, std::memory_order_relaxed));
    if (!is_known || probe == Probe::visit || (role.bracket == 0 && this_thread.block->account.brackets == 0)) return;
    const KeepingAccount keeping(this_thread.block->account);
    take_probe(*this_thread.block, value,
               reinterpret_cast<uint64_t>(word + 1) + wire::red_zone + wire::pushed_of(value));
}

void start_bracket(ThreadBlock& block) {
    Account& account = block.account;
    const unsigned selected = ledger().experiment().bracket;
    if (selected == 0 || (account.brackets & bit_of(selected - 1)) == 0 || account.bracket_credited_until != 0 ||
        account.waits_in_library)
        return;
    const KeepingAccount keeping(account);
    account.bracket_credited_until = thread_processor_time();
    // The thread may block where no wrapper sees it, so each tick must renew the span.
    const Nanos time = now();
    open_span(block, time, time + 2 * block.ticker.period());
}

void stop_bracket(ThreadBlock& block) {
    Account& account = block.account;
    if (account.bracket_credited_until == 0) return;
    const KeepingAccount keeping(account);
    const Nanos since = std::exchange(account.bracket_credited_until, 0);
    const Nanos ran = since != 0 ? saturating_sub(thread_processor_time(), since) : 0;
    const Nanos time = now();
    close_span(block, time);
    forgive_idleness(block, time, ran);
    credit(ran, ledger().experiment().bracket_percent, time);
}

void leave_brackets_below(ThreadBlock& block, uint64_t stack) {
    for_each_function(block.account, [&](unsigned bracket) {
        if (block.account.stays[bracket].frame < stack) leave(block, bracket);
    });
}

void add_region_targets(const Account& account, wire::Targets& found) {
    for (unsigned i = 0; i < std::min<size_t>(table().regions, ProbeTable::most_brackets); ++i) {
        const uint32_t target = table().brackets[i].region_target;
        if ((account.brackets & bit_of(i)) != 0 && target != 0) found.add(target);
    }
}

uint32_t open_regions() {
    const ThreadBlock* block = experimenting_thread();
    return block != nullptr ? block->account.brackets & ((uint64_t{1} << table().regions % 64) - 1) : 0;
}

void share_regions(uint32_t regions, bool enters) {
    ThreadBlock* block = regions != 0 ? experimenting_thread() : nullptr;
    if (block == nullptr) return;
    const KeepingAccount keeping(block->account);
    enters ? settle_debt() : stop_bracket(*block);
    block->account.brackets = enters ? block->account.brackets | regions : block->account.brackets & ~regions;
    start_bracket(*block);
}

void note_for_experiment(int kind, const char* name, const void* /*value*/) {
    using wire::NoteKind;
    ThreadBlock* block = experimenting_thread();
    if (block == nullptr) return;
    Account& account = block->account;
    const auto is = [=](NoteKind wanted) { return kind == static_cast<int>(wanted); };
    const bool pushes = is(NoteKind::push) || is(NoteKind::push_guarded);
    uint8_t region = pushes || is(NoteKind::pop) ? region_named(name) : 0;
    auto& guarded = account.guarded_regions;
    if (is(NoteKind::push_guarded) && account.guards++ < guarded.size()) guarded[account.guards - 1] = region;
    if (is(NoteKind::pop_guarded) && account.guards != 0 && --account.guards < guarded.size())
        region = guarded[account.guards];
    if (region == 0 || (is(NoteKind::push_guarded) && account.guards > guarded.size())) return;

    const KeepingAccount keeping(account);
    uint64_t& depth = account.stays[region - 1].frame;
    if (pushes) return depth == 0 ? enter(*block, region - 1, 1) : void(++depth);
    if (depth != 0 && --depth == 0) leave(*block, region - 1);
}

}  // namespace fulcrum::runtime
