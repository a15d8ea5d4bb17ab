// Instructions are decoded one by one, and then together: it takes two to make an address, and some must not be parted.
#include <map>

#include "binary/instruction.h"
#include "cpu/binary/operands.h"

namespace fulcrum::binary {
namespace {

using a64::bit;
using a64::bits;
using a64::Word;

// bti, paciasp and pacibsp.
bool is_landing(Word word) { return (word & 0xffffff3f) == 0xd503241f || (word & 0xffffffbf) == 0xd503233f; }

// Those that are judged by their address, or by that of the one next to them.
bool must_stay(Word word) {
    const bool enters_kernel = (word & 0xffe00000) == 0xd4000000;
    const bool is_part_of_copy = (word & 0x3b200c00) == 0x19000400;
    const bool signs_with_address =
        word == 0xd50324ff || (word & 0xfffffbff) == 0xdac1a3fe || (word & 0xffc0001f) == 0xf380001f;
    // Moving one into a vector register would need a general one to spare.
    const bool is_odd_literal =
        a64::is_literal_load(word) && (bit(word, 26) || bits(word, 30, 2) == 3 || a64::rd(word) == 31);
    return enters_kernel || is_part_of_copy || signs_with_address || is_odd_literal || is_landing(word);
}

// movprfx, which must be followed at once by the instruction that it prepares.
bool is_prefix(Word word) { return (word & 0xfffffc00) == 0x0420bc00 || (word & 0xff3ee000) == 0x04102000; }

bool is_allocated(Word word) {
    const unsigned group = bits(word, 25, 4);
    return group != 1 && group != 3 && (group != 0 || bit(word, 31) || word >> 16 == 0);
}

Flow flow_of(Word word) {
    if (word == a64::nop) return Flow::nop;
    if (word >> 16 == 0) return Flow::trap;
    if ((word & 0xffe00000) == 0xd4200000) return Flow::stop;  // brk
    if (a64::is_b(word)) return Flow::jump;
    if (a64::is_bl(word)) return Flow::call;
    if (a64::is_blr(word)) return Flow::indirect_call;
    if ((word & 0xfefff000) == a64::br) return Flow::indirect_jump;
    if ((word & 0xfffff000) == 0xd65f0000) return Flow::leave;
    if (a64::distance_of_branch(word)) return Flow::branch;
    // What is left of the branches, such as those that compare as well, are newer than this decoder.
    if ((word & 0x7c000000) == 0x74000000 || (word & 0xff000000) == 0x55000000) return Flow::pinned;
    return must_stay(word) ? Flow::pinned : Flow::next;
}

bool adds_registers(Word word) { return (word & 0xff000000) == 0x8b000000; }

Instruction decode_alone(Word word, uint32_t address, const a64::Operands& operands) {
    Instruction one = {.address = address, .length = sizeof word, .flow = flow_of(word)};
    const auto aim = [&](int64_t distance, uint8_t size) {
        one.target = static_cast<uint32_t>(address + distance);
        one.field = 1;
        one.field_size = size;
    };
    if (one.flow == Flow::jump || one.flow == Flow::call) aim(a64::distance_of(word), 4);
    if (const auto distance = a64::distance_of_branch(word)) aim(*distance, 2);
    if (a64::is_literal_load(word)) aim(4 * a64::signed_bits(word, 5, 19), 0);
    if (a64::is_adr(word)) aim(static_cast<int64_t>(a64::address_made_by(word, 0)), 0);
    const bool frees_frame = (operands.writes & a64::general(a64::sp)) != 0 &&
                             (operands.memory ? operands.memory->step : a64::constant_added_by(word).value_or(0)) > 0;
    one.hint = is_landing(word)       ? Hint::landing
               : a64::is_adr(word)    ? Hint::takes_address
               : frees_frame          ? Hint::shrinks_stack
               : adds_registers(word) ? Hint::adds_registers
                                      : Hint::none;
    if (one.flow == Flow::indirect_call && (operands.reads & a64::general(30)) != 0) one.hint = Hint::through_link;
    one.may_fault = a64::is_scalable(word) ? bit(word, 31) : operands.memory && !operands.memory->is_in_frame();
    return one;
}

// Follows the addresses that adrp and adr put in registers, in the order of the code and along its forward branches.
class Addresses {
public:
    void arrive(uint32_t address, bool falls_in) {
        const auto found = ahead_.find(address);
        if (!falls_in) known_ = found != ahead_.end() ? found->second : at_dispatch_;
        if (!falls_in || found != ahead_.end()) run_ = {};
        if (found != ahead_.end()) ahead_.erase(found);
    }

    void take(Word word, const a64::Operands& operands, Instruction& one) {
        const Known source = known_[a64::rn(word)];
        const std::optional<a64::Access>& memory = operands.memory;
        Known result;
        if (a64::is_adrp(word) || a64::is_adr(word)) {
            result = {static_cast<uint32_t>(a64::address_made_by(word, one.address)), a64::is_adrp(word), true};
        } else if (source.is_page && (word & 0xffc00000) == 0x91000000) {
            result = {source.address + bits(word, 10, 12), false, true};
            aim(one, result.address, Hint::takes_address);
        } else if (source.is_page && memory && memory->index == a64::Access::no_index) {
            aim(one, static_cast<uint32_t>(source.address + memory->displacement), Hint::none);
        } else if ((memory && memory->index != a64::Access::no_index) || adds_registers(word)) {
            one.constant = source.address;
        } else if (a64::is_move(word)) {
            result = known_[a64::rm(word)];
        }
        if (one.flow == Flow::indirect_jump) judge_jump(a64::rn(word), one);
        if (one.branches() && one.target > one.address) ahead_.try_emplace(one.target, known_);
        remember(word, operands, one, result);
    }

private:
    struct Known {
        uint32_t address = 0;
        bool is_page = false;
        bool is_set = false;
    };
    using State = std::array<Known, 32>;

    // What has happened since the last place at which ways join.
    struct Run {
        std::array<uint32_t, 32> slots = {};  // That each register was loaded from.
        a64::RegisterBits computed = 0;
        bool has_freed_frame = false;
    };

    static void aim(Instruction& one, uint32_t target, Hint hint) {
        one.target = target;
        one.field = 1;
        one.hint = hint;
    }

    void judge_jump(unsigned through, Instruction& jump) {
        if (run_.slots[through] != 0) return aim(jump, run_.slots[through], Hint::none);
        jump.hint = run_.has_freed_frame                           ? Hint::leaves
                    : (run_.computed & a64::general(through)) != 0 ? Hint::dispatches
                                                                   : Hint::none;
        if (jump.hint != Hint::leaves) at_dispatch_ = known_;
    }

    void remember(Word word, const a64::Operands& operands, const Instruction& one, Known result) {
        const uint32_t copied_slot = a64::is_move(word) ? run_.slots[a64::rm(word)] : 0;
        for (auto left = static_cast<uint32_t>(operands.writes); left != 0; left &= left - 1) {
            known_[std::countr_zero(left)] = {};
            run_.slots[std::countr_zero(left)] = 0;
        }
        const bool is_indexed = operands.memory && operands.memory->index != a64::Access::no_index;
        run_.computed =
            is_indexed || adds_registers(word) ? run_.computed | operands.writes : run_.computed & ~operands.writes;
        run_.has_freed_frame = (run_.has_freed_frame || one.hint == Hint::shrinks_stack) && !one.calls();
        if (a64::rd(word) == a64::sp) return;
        if (result.is_set) known_[a64::rd(word)] = result;
        const bool loads_slot = one.field != 0 && a64::is_word_load(word);
        if (loads_slot || copied_slot != 0) run_.slots[a64::rd(word)] = loads_slot ? one.target : copied_slot;
    }

    State known_ = {};
    State at_dispatch_ = {};
    std::map<uint32_t, State> ahead_;
    Run run_;
};

// A probe between a load-exclusive and its store-exclusive would make the store fail every time.
class ExclusivePairs {
public:
    ExclusivePairs(std::span<const uint8_t> bytes, std::span<Instruction> code) : bytes_(bytes), code_(code) {}

    void pin_from(size_t load) {
        reaches_store_.clear();
        if (pin_way_to_store(load + 1, longest)) code_[load].flow = Flow::pinned;
    }

    static bool is_exclusive(Word word, bool loads) {
        return (word & 0x3fc00000) == (loads ? 0x08400000 : 0x08000000) && (bit(word, 31) || !bit(word, 21));
    }

private:
    // The architecture promises progress only within 128 bytes.
    static constexpr unsigned longest = 32;

    bool pin_way_to_store(size_t index, unsigned left) {
        if (index >= code_.size() || left == 0) return false;
        if (const auto [entry, added] = reaches_store_.try_emplace(index, false); !added) return entry->second;
        Instruction& one = code_[index];
        const Word word = a64::word_in(bytes_, index * sizeof(Word));
        bool reaches = is_exclusive(word, false);
        if (!reaches && !is_exclusive(word, true) && !one.calls()) {
            if (one.branches()) reaches = pin_way_to_store((one.target - code_[0].address) / sizeof(Word), left - 1);
            if (!one.ends_flow()) reaches = pin_way_to_store(index + 1, left - 1) || reaches;
        }
        if (reaches) one.flow = one.branches() ? Flow::pinned_branch : Flow::pinned;
        return reaches_store_[index] = reaches;
    }

    std::span<const uint8_t> bytes_;
    std::span<Instruction> code_;
    std::map<size_t, bool> reaches_store_;
};

void judge_together(std::span<const uint8_t> bytes, std::span<Instruction> code) {
    const bool jumps_indirectly = std::ranges::count(code, Flow::indirect_jump, &Instruction::flow) != 0;
    for (size_t i = 0; i < code.size(); ++i) {
        const Word word = a64::word_in(bytes, i * sizeof(Word));
        if (ExclusivePairs::is_exclusive(word, true)) ExclusivePairs(bytes, code).pin_from(i);
        if (is_prefix(word) && i + 1 < code.size()) code[i].flow = code[i + 1].flow = Flow::pinned;
        // With no jump to go there, an address among its own instructions is that of data.
        const uint32_t offset = code[i].target - code[0].address;
        if (a64::is_adr(word) && !jumps_indirectly && offset != 0 && offset < bytes.size()) code[i].hint = Hint::none;
    }
}

// For two errata of the Cortex-A53, linkers move an instruction to a veneer, and put a jump there and one back.
std::optional<Word> moved_to_veneer(const ElfFile& file, Word word, uint64_t address) {
    if (!a64::is_b(word)) return std::nullopt;
    const uint64_t place = address + a64::distance_of(word);
    const std::span<const uint8_t> veneer = code_in(file, {place, place + 2 * sizeof word});
    const Word moved = a64::word_in(veneer);
    const Word back = a64::word_in(veneer, sizeof word);
    const bool may_be_moved = a64::is_load_or_store(moved) || (moved & 0x1f000000) == 0x1b000000;
    return may_be_moved && a64::is_b(back) && place + a64::distance_of(back) == address ? std::optional(moved)
                                                                                        : std::nullopt;
}

bool is_veneer(const ElfFile& file, AddressRange range) {
    if (range.end - range.start != 2 * sizeof(Word)) return false;
    const Word back = a64::word_in(code_in(file, range), sizeof back);
    const uint64_t home = range.start + a64::distance_of(back);
    return a64::is_b(back) && moved_to_veneer(file, a64::word_in(code_in(file, {home, home + sizeof back})), home);
}

// The last instruction before `index` that changes the register, in code that leads straight there.
const Instruction* last_to_write(const ElfFile& file, std::span<const Instruction> code, size_t index,
                                 unsigned number) {
    constexpr size_t furthest = 16;
    for (size_t i = index; i-- > 0 && index - i <= furthest && !code[i].ends_flow();) {
        const Word word = a64::word_in(code_in(file, {code[i].address, code[i].end()}));
        if ((a64::operands_of(word).writes & a64::general(number)) != 0) return &code[i];
    }
    return nullptr;
}

}  // namespace

bool decode(const ElfFile& file, AddressRange range, std::vector<Instruction>& out) {
    const std::span<const uint8_t> bytes = code_in(file, range);
    if (bytes.empty() || (range.start | range.end) % sizeof(Word) != 0 || is_veneer(file, range)) return false;
    const size_t first = out.size();
    if (out.empty()) out.reserve(bytes.size() / sizeof(Word) + 8);
    Addresses addresses;
    for (size_t offset = 0; offset < bytes.size(); offset += sizeof(Word)) {
        const auto address = static_cast<uint32_t>(range.start + offset);
        Word word = a64::word_in(bytes, offset);
        if (!is_allocated(word)) return false;
        const bool leaves = a64::is_b(word) && !range.holds(address + a64::distance_of(word));
        const std::optional<Word> moved = leaves ? moved_to_veneer(file, word, address) : std::nullopt;
        word = moved.value_or(word);
        const a64::Operands operands = a64::operands_of(word);
        addresses.arrive(address, offset == 0 || !out.back().ends_flow());
        addresses.take(word, operands, out.emplace_back(decode_alone(word, address, operands)));
        if (moved) out.back().flow = Flow::pinned;
    }
    judge_together(bytes, std::span(out).subspan(first));
    return true;
}

// A switch loads an entry, adds it to a label's address with an extension or a shift, and jumps there.
std::vector<ScaledTable> scaled_tables_of(const ElfFile& file, std::span<const Instruction> code) {
    const auto word_of = [&](const Instruction& one) { return a64::word_in(code_in(file, {one.address, one.end()})); };
    std::vector<ScaledTable> tables;
    for (size_t i = 0; i < code.size(); ++i) {
        if (code[i].flow != Flow::indirect_jump) continue;
        const Instruction* sum = last_to_write(file, code, i, a64::rn(word_of(code[i])));
        if (sum == nullptr || sum->hint != Hint::adds_registers || sum->constant == 0) continue;
        const Word add = word_of(*sum);
        const Instruction* load = last_to_write(file, code, sum - code.data(), a64::rm(add));
        const auto entry = load != nullptr ? a64::operands_of(word_of(*load)).memory : std::nullopt;
        if (load == nullptr || !entry || entry->index == a64::Access::no_index || entry->bytes > 8) continue;
        ScaledTable table = {load->constant, sum->constant, entry->bytes, static_cast<uint8_t>(1U << bits(add, 10, 3)),
                             entry->extends_sign || (bit(add, 21) && bit(add, 15))};
        if (table.address != 0) tables.push_back(table);
        // Its address has been kept on the stack, so it may be any that the function takes.
        for (const Instruction& one : load->constant == 0 ? code : code.first(0)) {
            table.address = one.target;
            if (one.hint == Hint::takes_address && !a64::is_adr(word_of(one))) tables.push_back(table);
        }
    }
    return tables;
}

}  // namespace fulcrum::binary
