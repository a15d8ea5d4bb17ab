#include "unwind/expression.h"

namespace fulcrum::unwind {
namespace {

class Machine {
public:
    Machine(const Registers& registers, Space& space) : registers_(registers), space_(space) {}

    bool push(uint64_t value) {
        if (depth_ == stack_.size()) return false;
        stack_[depth_++] = value;
        return true;
    }
    std::optional<uint64_t> top() const { return depth_ != 0 ? std::optional(stack_[depth_ - 1]) : std::nullopt; }

    // There are no branches among these, so every expression ends.
    bool execute(Cursor& in) {
        const uint8_t opcode = in.byte();
        if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) return push(opcode - DW_OP_lit0);
        if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) return push_register(opcode - DW_OP_breg0, in);
        switch (opcode) {
            case DW_OP_nop: return true;
            case DW_OP_bregx: return push_register(in.uleb(), in);
            case DW_OP_const1u: return push(in.byte());
            case DW_OP_const1s: return push(in.fixed<int8_t>());
            case DW_OP_const2u: return push(in.fixed<uint16_t>());
            case DW_OP_const2s: return push(in.fixed<int16_t>());
            case DW_OP_const4u: return push(in.fixed<uint32_t>());
            case DW_OP_const4s: return push(in.fixed<int32_t>());
            case DW_OP_const8u:
            case DW_OP_const8s: return push(in.fixed<uint64_t>());
            case DW_OP_constu: return push(in.uleb());
            case DW_OP_consts: return push(in.sleb());
            case DW_OP_dup: return depth_ >= 1 && push(stack_[depth_ - 1]);
            case DW_OP_over: return depth_ >= 2 && push(stack_[depth_ - 2]);
            case DW_OP_drop:
                if (depth_ == 0) return false;
                --depth_;
                return true;
            case DW_OP_deref: return depth_ >= 1 && space_.read(stack_[depth_ - 1], stack_[depth_ - 1]);
            case DW_OP_plus_uconst: return push(in.uleb()) && combine(DW_OP_plus);
            default: return combine(opcode);
        }
    }

private:
    bool push_register(uint64_t number, Cursor& in) {
        return registers_.has(number) && push(registers_[number] + in.sleb());
    }

    bool combine(uint8_t opcode) {
        if (depth_ < 2) return false;
        const uint64_t b = stack_[--depth_];
        const uint64_t a = stack_[--depth_];
        const auto less = [](uint64_t x, uint64_t y) { return static_cast<int64_t>(x) < static_cast<int64_t>(y); };
        switch (opcode) {
            case DW_OP_swap: return push(b) && push(a);
            case DW_OP_plus: return push(a + b);
            case DW_OP_minus: return push(a - b);
            case DW_OP_mul: return push(a * b);
            case DW_OP_and: return push(a & b);
            case DW_OP_or: return push(a | b);
            case DW_OP_xor: return push(a ^ b);
            case DW_OP_shl: return push(b < 64 ? a << b : 0);
            case DW_OP_shr: return push(b < 64 ? a >> b : 0);
            case DW_OP_eq: return push(a == b ? 1 : 0);
            case DW_OP_ne: return push(a != b ? 1 : 0);
            case DW_OP_lt: return push(less(a, b) ? 1 : 0);
            case DW_OP_gt: return push(less(b, a) ? 1 : 0);
            case DW_OP_le: return push(less(b, a) ? 0 : 1);
            case DW_OP_ge: return push(less(a, b) ? 0 : 1);
            default: return false;
        }
    }

    const Registers& registers_;
    Space& space_;
    std::array<uint64_t, 16> stack_ = {};
    size_t depth_ = 0;
};

}  // namespace

std::optional<uint64_t> evaluate(const Rule& rule, const Registers& registers, Space& space,
                                 std::optional<uint64_t> pushed_first) {
    Machine machine(registers, space);
    if (pushed_first) machine.push(*pushed_first);
    Cursor in({rule.expression, rule.expression_size, 0});
    while (in.more()) {
        if (!machine.execute(in)) return std::nullopt;
    }
    return in.ok() ? machine.top() : std::nullopt;
}

}  // namespace fulcrum::unwind
