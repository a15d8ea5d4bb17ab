#include "binary/patch/function_body.h"

#include <numeric>

namespace fulcrum::binary {

FunctionBody::FunctionBody(const CodeMap& map, const Part& function) : map_(map) {
    std::vector<uint32_t> parts = function.cold_parts;
    parts.push_back(function.owner);
    std::ranges::sort(parts);
    bool has_computed_targets = false;
    bool jumps_indirectly = false;
    for (const uint32_t index : parts) {
        const Part& part = map.parts()[index];
        if (part.obstacle != Obstacle::none) obstacle_ = part.obstacle;
        has_computed_targets = has_computed_targets || part.has_computed_targets;
        jumps_indirectly = jumps_indirectly || part.jumps_indirectly;
        if (obstacle_ == Obstacle::none) read(part);
    }
    if (obstacle_ != Obstacle::none) return;

    entry_ = find(static_cast<uint32_t>(function.range.start));
    while (steps_[entry_].hint == Hint::landing && adjoins_next(entry_)) ++entry_;
    steps_[entry_].entered = true;
    link_branches(function);
    // Code that nothing known reaches shows that a table was missed, and it may lead into the middle of other code too.
    if (find_dead_padding() && jumps_indirectly) obstacle_ = Obstacle::odd_jump;
    for (uint32_t i = 0; i < size(); ++i) {
        if (steps_[i].flow == Flow::leave) steps_[i].exits = true;
        if (steps_[i].flow == Flow::indirect_jump) steps_[i].exits = is_tail_call(i, has_computed_targets);
    }
}

void FunctionBody::read(const Part& part) {
    thread_local std::vector<Instruction> code;
    code = part.code;
    if (code.empty()) decode(map_.file(), part.range, code);
    const uint32_t next = map_.index_of(part) + 1;
    if (code.back().ends_flow())
        decode_padding(map_.file(), part.range.end,
                       next < map_.parts().size() ? map_.parts()[next].range.start : UINT64_MAX, code);
    if (steps_.empty()) steps_.reserve(code.size());
    for (const Instruction& instruction : code) {
        const bool returned_to = !steps_.empty() && steps_.back().calls() && steps_.back().end() == instruction.address;
        // With -fsplit-stack, __morestack calls what follows the ret after its call.
        const bool past_bare_return = steps_.size() >= 2 && steps_.back().flow == Flow::leave &&
                                      steps_[steps_.size() - 2].calls() && !instruction.is_filler() &&
                                      instruction.address < part.range.end;
        steps_.push_back({instruction, returned_to || past_bare_return || map_.is_entered(instruction.address)});
    }
}

uint32_t FunctionBody::find(uint32_t address) const {
    const auto found = std::ranges::lower_bound(steps_, address, {}, &Step::address);
    return found != steps_.end() && found->address == address ? static_cast<uint32_t>(found - steps_.begin()) : none;
}

void FunctionBody::link_branches(const Part& function) {
    first_source_.assign(steps_.size() + 1, 0);
    for (Step& step : steps_) {
        if (!step.branches()) continue;
        const Part* into = function.range.holds(step.target) ? &function : map_.part_at(step.target);
        // Only a call of itself needs the landing mark, so a loop goes to the instruction after it.
        const bool calls_itself = step.target == function.range.start && steps_[entry_].address != step.target;
        if (into != nullptr && into->owner == function.owner && !calls_itself) {
            step.goes_to = find(step.target);
            if (step.goes_to == none) obstacle_ = Obstacle::odd_jump;
        } else if (into == nullptr || !into->is_cold) {
            // Compilers send what cannot happen to the end of the function.
            step.exits = step.flow == Flow::jump || step.target != function.range.end || into != nullptr;
        }
        if (step.goes_to != none) ++first_source_[step.goes_to];
    }
    std::partial_sum(first_source_.begin(), first_source_.end(), first_source_.begin());
    sources_.resize(first_source_.back());
    for (uint32_t i = 0; i < size(); ++i) {
        if (steps_[i].goes_to != none) sources_[--first_source_[steps_[i].goes_to]] = i;
    }
}

bool FunctionBody::find_dead_padding() {
    bool any_unexplained = false;
    for (uint32_t i = 0; i < size(); ++i) {
        const bool follows = i != 0 && adjoins_next(i - 1);
        if ((follows && !steps_[i - 1].ends_flow() && !steps_[i - 1].dead) || is_target(i)) continue;
        (steps_[i].is_filler() && follows ? steps_[i].dead : steps_[i].entered) = true;
        any_unexplained = any_unexplained || (follows && steps_[i].entered && !steps_[i].ends_flow());
    }
    return any_unexplained;
}

// A wrong guess misplaces an exit in the trace. It cannot harm the program, which a probe leaves exactly as it was.
bool FunctionBody::is_tail_call(uint32_t step, bool has_computed_targets) {
    const Step& jump = steps_[step];
    if (jump.field != 0 || jump.hint == Hint::leaves) return true;
    if (!map_.has_no_frame(jump.address).value_or(true)) return false;
    if (!has_computed_targets) return true;
    if (jump.hint == Hint::untracked) return false;
    constexpr uint32_t look_back = 6;
    for (uint32_t i = step; i > 0 && step - i < look_back && !steps_[i - 1].ends_flow(); --i) {
        if (steps_[i - 1].hint == Hint::adds_registers) return false;
        if (steps_[i - 1].hint == Hint::shrinks_stack || steps_[i - 1].hint == Hint::pops) return true;
        if (is_target(i - 1) || steps_[i - 1].branches()) break;
    }
    return jump.hint != Hint::dispatches;
}

}  // namespace fulcrum::binary
