#include "unwind/walker.h"

#include "unwind/expression.h"
#include "unwind/hotspot.h"

namespace fulcrum::unwind {
namespace {

enum class Step { called, interrupted, outermost, lost };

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
        if (!entry || !row_at(*entry, address, row)) return without_rules(was_running);
        const auto rule = ShortRule::from(row);
        if (rule) cache_.store(code.key, address, *rule);
        if (rule && can_apply(*rule)) return apply(*rule);
        auto cfa = value_of(row.cfa, std::nullopt);
        if (!cfa) {
            cfa = space_.guess_cfa(code, *entry, registers_[stack_pointer]);
            if (!cfa) return Step::lost;
            // A realigned frame finds everything through the register that is missing.
            if (!rule) return return_to(*cfa);
        }
        return apply(row, *cfa);
    }

    bool can_apply(ShortRule rule) const { return rule.outermost != 0 || registers_.has(rule.base); }

    [[gnu::always_inline]] Step apply(ShortRule rule) {
        if (rule.outermost != 0) return Step::outermost;
        const uint64_t cfa = registers_[rule.base] + rule.offset;
        for (size_t i = 0; i < callee_saved.size() && rule.slots != 0; ++i) {
            const uint64_t place = cfa - 8 * rule.slot(i);
            if (rule.slot(i) != 0) restore(callee_saved[i], place);
        }
        return return_to(cfa);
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

    [[gnu::always_inline]] Step return_to(uint64_t cfa) {
        uint64_t address = 0;
        if (cfa <= registers_[stack_pointer] || !space_.read(cfa - 8, address)) return Step::lost;
        registers_.set(stack_pointer, cfa);
        registers_.set(program_counter, address);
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

    // Code with no unwind table, as JITs make it, either has no frame yet or keeps a frame pointer.
    [[gnu::noinline]] Step without_rules(bool was_running) {
        constexpr uint64_t largest_frame = 1 << 20;
        const uint64_t stack = registers_[stack_pointer];
        if (was_running && holds_return_address(stack)) return return_to(stack + 8);
        if (!registers_.has(frame_pointer)) return Step::lost;
        const uint64_t frame = registers_[frame_pointer];
        if (frame - stack > largest_frame || frame % 8 != 0 || !holds_return_address(frame + 8)) return Step::lost;
        restore(frame_pointer, frame);
        return return_to(frame + 16);
    }

    bool holds_return_address(uint64_t place) {
        const auto value = load(place);
        return value && space_.is_return_address(*value);
    }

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
