#include "unwind/walker.h"

#include "unwind/expression.h"
#include "unwind/guesses.h"
#include "unwind/hotspot.h"

namespace fulcrum::unwind {
namespace {

// Moves `registers` from one frame to its caller's.
class Stepper {
public:
    Stepper(Registers& registers, Space& space, RuleCache& cache)
        : registers_(registers), space_(space), cache_(cache) {}

    // `frame` has only the low bits of the address, which for a trampoline may be negative.
    Step step(const Code& code, uint64_t address, Frame& frame, bool was_running) {
        if (code.module == 0) return in_no_module(frame, was_running);
        const auto rule = cache_.find(code.key, address);
        return rule && can_apply(*rule) ? apply(*rule) : step_by_table(code, address, was_running);
    }

private:
    [[gnu::noinline]] Step in_no_module(Frame& frame, bool was_running) {
        const Hotspot* java = space_.hotspot();
        if (java == nullptr || !java->holds(space_.memory(), frame.address)) return without_rules(was_running);
        return java->step(space_, registers_, frame, was_running) ? Step::called : Step::lost;
    }

    [[gnu::noinline]] Step step_by_table(const Code& code, uint64_t address, bool was_running) {
        const auto entry = space_.find_entry(code, address);
        if (const auto other = entry ? std::nullopt : space_.other_rule(code, address)) {
            cache_.store(code.key, address, *other);
            return apply(*other);
        }
        Row row;
        if (!entry || !corrected_row_at(*entry, address, row)) return without_rules(was_running);
        const auto rule = ShortRule::from(row);
        if (rule) cache_.store(code.key, address, *rule);
        if (rule && can_apply(*rule)) return apply(*rule);
        if (const auto cfa = value_of(row.cfa, std::nullopt)) return apply(row, *cfa);
        const auto cfa = guess_cfa(registers_, space_, code, *entry, row);
        if (!cfa) return Step::lost;
        // A realigned frame finds everything through the register that is missing.
        if (!rule && !has_link_register) return return_to(*cfa, 1);
        const bool stays_unsure = !registers_.has(stack_pointer) && *cfa == registers_[stack_pointer];
        const Step step = apply(row, *cfa);
        if (stays_unsure) registers_.forget(stack_pointer);
        return step;
    }

    bool can_apply(ShortRule rule) const { return rule.outermost != 0 || registers_.has(rule.base); }

    [[gnu::always_inline]] Step apply(ShortRule rule) {
        if (rule.outermost != 0) return Step::outermost;
        const uint64_t cfa = registers_[rule.base] + rule.offset;
        for (size_t i = 0; i < callee_saved.size() && rule.slots != 0; ++i) {
            const uint64_t place = cfa - 8 * rule.slot(i);
            if (rule.slot(i) != 0) restore(callee_saved[i], place);
        }
        return return_to(cfa, rule.return_slot());
    }

    void restore(unsigned number, uint64_t place) {
        uint64_t value = 0;
        if (space_.read(place, value)) {
            registers_.set(number, value);
        } else if (place >= registers_[stack_pointer]) {
            registers_.forget(number);
        }
        // Otherwise an epilogue has popped it already, and a copied stack does not reach below the stack pointer.
    }

    // `slot` is as in a ShortRule.
    [[gnu::always_inline]] Step return_to(uint64_t cfa, uint64_t slot) {
        uint64_t address = 0;
        if (has_link_register && slot == 0) {
            if (!registers_.has(link_register)) return without_rules(false);
            address = registers_[link_register];
        } else if (cfa <= registers_[stack_pointer] || !space_.read(cfa - 8 * slot, address)) {
            return Step::lost;
        }
        registers_.set(stack_pointer, cfa);
        registers_.set(program_counter, without_signature(address));
        registers_.keep_only(kept_by_calls);
        return address != 0 ? Step::called : Step::outermost;
    }

    Step apply(const Row& row, uint64_t cfa) {
        Registers caller = registers_;
        caller.set(stack_pointer, cfa);
        caller.forget(program_counter);
        for (unsigned number = 0; number < register_count; ++number) {
            if (row.registers[number].kind == Rule::unchanged) continue;
            if (const auto value = value_of(row.registers[number], cfa)) {
                caller.set(number, *value);
            } else {
                caller.forget(number);
            }
        }
        if (!caller.has(program_counter) || !caller.has(stack_pointer)) return Step::lost;
        caller.set(program_counter, without_signature(caller[program_counter]));
        if (!row.signal_frame) caller.keep_only(kept_by_calls);
        // Only a signal may lead to another stack. vfork keeps its return address in a register and has no frame.
        const bool stalled = caller[stack_pointer] == registers_[stack_pointer] &&
                             caller[program_counter] == registers_[program_counter];
        if (stalled || (!row.signal_frame && caller[stack_pointer] < registers_[stack_pointer])) return Step::lost;
        registers_ = caller;
        if (caller[program_counter] == 0) return Step::outermost;
        return row.signal_frame ? Step::interrupted : Step::called;
    }

    std::optional<uint64_t> value_of(const Rule& rule, std::optional<uint64_t> cfa) {
        switch (rule.kind) {
            case Rule::at_cfa: return cfa ? load(*cfa + rule.offset) : std::nullopt;
            case Rule::is_cfa: return cfa ? std::optional(*cfa + rule.offset) : std::nullopt;
            case Rule::at_expression: return load(evaluate(rule, registers_, space_, cfa));
            case Rule::is_expression: return evaluate(rule, registers_, space_, cfa);
            case Rule::is_register:
                if (!registers_.has(rule.number)) return std::nullopt;
                return registers_[rule.number] + rule.offset;
            default: return std::nullopt;
        }
    }

    std::optional<uint64_t> load(std::optional<uint64_t> address) {
        uint64_t value = 0;
        return address && space_.read(*address, value) ? std::optional(value) : std::nullopt;
    }

    Step without_rules(bool was_running) { return guess_caller(registers_, space_, was_running); }

    Registers& registers_;
    Space& space_;
    RuleCache& cache_;
};

}  // namespace

Walk walk(Registers registers, Space& space, RuleCache& cache, std::span<Frame> frames, uint64_t* stack_pointers) {
    Stepper stepper(registers, space, cache);
    bool was_running = true;
    Code code;
    for (size_t depth = 0; depth < frames.size(); ++depth) {
        // A return address may be the first byte of the next line, or of the next function.
        const uint64_t address = registers[program_counter] - (was_running ? 0 : 1);
        if (address - code.start >= code.size) code = space.locate(address);
        frames[depth] = {address - code.bias, code.module};
        if (stack_pointers != nullptr) stack_pointers[depth] = registers[stack_pointer];
        const Step step = stepper.step(code, address - code.bias, frames[depth], was_running);
        if (step == Step::outermost) return {depth + 1, WalkEnd::outermost};
        if (step == Step::lost) return {depth + 1, WalkEnd::lost};
        was_running = step == Step::interrupted;
    }
    return {frames.size(), WalkEnd::too_deep};
}

}  // namespace fulcrum::unwind
