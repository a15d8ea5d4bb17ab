#include "binary/coverage/flow_probes.h"

#include <numeric>

#include "binary/patch/trampolines.h"

namespace fulcrum::binary {
namespace {

constexpr uint32_t no_step = FunctionBody::none;

}  // namespace

FlowProbes::FlowProbes(Body body, Formulas& formulas, Windows::Lender neighbours, Windows::Lender padding)
    : body_(std::move(body)),
      formulas_(formulas),
      windows_(*body_, std::move(neighbours)),
      padding_(std::move(padding)),
      begins_line_(body_->size()),
      counts_(body_->size()) {}

bool FlowProbes::falls_into(uint32_t step) const {
    return step != 0 && body().adjoins_next(step - 1) && !body()[step - 1].ends_flow() && !body()[step - 1].dead;
}

bool FlowProbes::begins_run(uint32_t step) const {
    return !falls_into(step) || body().is_target(step) || body()[step - 1].branches();
}

uint32_t FlowProbes::start_of_run(uint32_t step) const {
    while (!begins_run(step)) --step;
    return step;
}

uint32_t FlowProbes::end_of_run(uint32_t step) const {
    while (++step < body().size() && !begins_run(step)) {
    }
    return step;
}

bool FlowProbes::has_unknown_sources(uint32_t head) const {
    return body()[head].entered || (falls_into(head) && body()[head - 1].flow == Flow::pinned_branch);
}

uint32_t FlowProbes::destination_of(uint32_t branch, When way) const {
    return way == taken ? body()[branch].goes_to : body().adjoins_next(branch) ? branch + 1 : no_step;
}

bool FlowProbes::is_counted_at_destination(uint32_t branch, When way) {
    const uint32_t head = destination_of(branch, way);
    if (head == no_step || has_unknown_sources(head) ||
        body().sources_of(head).size() + (falls_into(head) ? 1 : 0) != 1)
        return false;
    const uint32_t end = end_of_run(head);
    return body()[end - 1].flow == Flow::branch || find_room(head, end).step != no_step;
}

// A call is the cheapest place, since nothing has to move. It will not do if the program may die on the way there.
FlowProbes::Room FlowProbes::find_room(uint32_t from, uint32_t end) {
    const uint32_t last = end - 1;
    const bool diverts = can_divert(body()[last]);
    const auto steps = std::span(body().steps()).subspan(from, last - from);
    const auto may_end_it = [](const Instruction& one) { return one.may_fault || !one.can_move(); };
    if (diverts && !windows_.covers(from) && std::ranges::none_of(steps, may_end_it)) return {last};
    // A branch is left free to be redirected.
    const uint32_t limit = body()[last].flow == Flow::branch ? last : end;
    for (uint32_t step = from; step < end; ++step) {
        if (windows_.covers(step)) return {step};
        if (step < limit && windows_.fits(step, limit)) return {step, true};
    }
    return diverts ? Room{last} : Room{};
}

Count FlowProbes::add(uint32_t step, When when, uint32_t hop) {
    const auto [entry, added] = probes_.try_emplace({step, when});
    if (added) entry->second = {formulas_.of_probe(), hop};
    return entry->second.count;
}

Count FlowProbes::add_in(Room room, uint32_t end) {
    if (room.needs_window) windows_.cover_plainly(room.step, room.step, end);
    return add(room.step, reached);
}

// Until its edge is seen, the window slows the other way too. So it takes in nothing that comes after the branch, and
// the whole of a short loop, which then runs as fast as it did.
bool FlowProbes::cover_branch(uint32_t branch) {
    if (windows_.covers(branch)) return true;
    const uint32_t head = start_of_run(branch);
    constexpr uint32_t longest_loop = 48;
    for (uint32_t last = branch; last < std::min(body().size(), branch + longest_loop); ++last) {
        const uint32_t first = body()[last].goes_to;
        if (first > branch || last - first >= longest_loop) continue;
        // Most loops end soon, and their window must not then be kept by a probe that was costing nothing.
        if (last == branch && probes_.lower_bound({first, reached}) != probes_.lower_bound({last, reached})) break;
        if (windows_.cover_all(first, last)) return true;
    }
    for (uint32_t first = branch + 1; first-- > head && branch - first < long_jump_size;) {
        if (windows_.cover_plainly(first, branch, branch + 1)) return true;
    }
    return windows_.cover(branch);
}

Count FlowProbes::add_on_edge(uint32_t branch, When way) {
    if (const auto known = probes_.find({branch, way}); known != probes_.end()) return known->second.count;
    if (way == taken && !windows_.covers(branch)) {
        if (body()[branch].field_size == 4) return add(branch, way);
        if (const uint32_t hop = padding_(body()[branch].end())) return add(branch, way, hop);
    }
    return cover_branch(branch) ? add(branch, way) : unknown_count;
}

// Padding is scarce, and is worth most in the innermost loops.
void FlowProbes::prepare_branches(std::vector<uint32_t> steps) {
    std::vector<int> loops(body().size() + 1);
    for (uint32_t step = 0; step < body().size(); ++step) {
        if (body()[step].goes_to <= step) {
            ++loops[body()[step].goes_to];
            --loops[step + 1];
        }
    }
    std::partial_sum(loops.begin(), loops.end(), loops.begin());
    // A jump back is nearly always taken soon, and its probe is then gone.
    std::ranges::stable_sort(steps, {}, [&](uint32_t step) { return body()[step].goes_to <= step ? 1 : -loops[step]; });
    for (const uint32_t step : steps) {
        for (const When way : {not_taken, taken}) {
            if (!is_counted_at_destination(step, way)) add_on_edge(step, way);
        }
    }
}

Count FlowProbes::count_of_edge(uint32_t branch, When way) {
    if (probes_.contains({branch, way}) || !is_counted_at_destination(branch, way)) return add_on_edge(branch, way);
    const Count count = count_at(destination_of(branch, way));
    return count != unknown_count ? count : add_on_edge(branch, way);
}

std::vector<Count> FlowProbes::counts_of_jumps_to(uint32_t head) {
    std::vector<Count> counts;
    for (const uint32_t source : body().sources_of(head)) {
        const Flow flow = body()[source].flow;
        counts.push_back(flow == Flow::branch ? add_on_edge(source, taken)
                         : flow == Flow::jump ? count_at(source)
                                              : unknown_count);
    }
    return counts;
}

Count FlowProbes::count_without_room(uint32_t head, uint32_t end) {
    const uint32_t last = end - 1;
    if (body()[last].hint == Hint::landing && end == body().entry()) return calls();
    Count count = unknown_count;
    if (body()[last].flow == Flow::branch)
        count = formulas_.make(Formulas::sum, std::array{count_of_edge(last, not_taken), count_of_edge(last, taken)});
    if (count == unknown_count && !has_unknown_sources(head)) {
        std::vector<Count> ways_in = counts_of_jumps_to(head);
        if (falls_into(head))
            ways_in.push_back(body()[head - 1].flow == Flow::branch ? add_on_edge(head - 1, not_taken)
                                                                    : count_at(head - 1));
        count = formulas_.make(Formulas::sum, ways_in);
    }
    for (uint32_t step = head; count == unknown_count && step < end; ++step) {
        if (windows_.cover(step)) count = add(step, reached);
    }
    return count;
}

void FlowProbes::count_run(uint32_t head) {
    const uint32_t end = end_of_run(head);
    const auto steps = std::span(counts_).subspan(head, end - head);
    // Jumps may lead back here before it is known.
    std::ranges::fill(steps, unknown_count);
    Room room = find_room(head, end);
    if (room.step == no_step) return void(std::ranges::fill(steps, count_without_room(head, end)));

    Count count = add_in(room, end);
    bool may_have_ended = false;
    for (uint32_t step = head; step < end; ++step) {
        if (const Room next = may_have_ended && begins_line_[step] ? find_room(step, end) : Room{};
            next.step != no_step) {
            count = add_in(room = next, end);
            may_have_ended = false;
        }
        counts_[step] = count;
        may_have_ended = may_have_ended || (step >= room.step && (body()[step].may_fault || !body()[step].can_move()));
    }
}

Count FlowProbes::count_at(uint32_t step) {
    if (!counts_[step]) count_run(start_of_run(step));
    return counts_[step].value_or(unknown_count);
}

Count FlowProbes::calls() {
    std::vector<Count> operands = counts_of_jumps_to(body().entry());
    operands.insert(operands.begin(), count_at(body().entry()));
    const Count count = formulas_.make(Formulas::first_less_rest, operands);
    return count != unknown_count ? count : operands[0];
}

}  // namespace fulcrum::binary
