// Nearly every row fits in one word. Keeping those spares a walk the search and the interpreter.
#pragma once

#include <atomic>
#include <bit>

#include "unwind/eh_frame.h"

namespace fulcrum::unwind {

constexpr bool has_link_register = link_register < register_count;

// CFA = base + offset, and callee_saved[i] is at CFA - 8 * slot(i), or unchanged at 0. The return address is at CFA -
// 8, unless the processor has a link register. Then it has the last slot, and 0 leaves it in that register.
struct ShortRule {
    static constexpr unsigned slot_bits = 30 / (callee_saved.size() + (has_link_register ? 1 : 0));
    static constexpr unsigned offset_bits = 28;

    uint64_t base : 5;
    uint64_t outermost : 1;
    uint64_t offset : offset_bits;
uint64_t slots : 30;

    uint64_t slot(size_t index) const { return (uint64_t{slots} >> (slot_bits * index)) & ((1U << slot_bits) - 1); }
    uint64_t return_slot() const { return has_link_register ? slot(callee_saved.size()) : 1; }

    static std::optional<ShortRule> from(const Row& row) {
        const Rule& return_address = row.registers[program_counter];
        if (return_address.kind == Rule::undefined) return ShortRule{0, 1, 0, 0};
        if (row.signal_frame || row.cfa.kind != Rule::is_register || row.cfa.number >> 5 != 0 ||
            static_cast<uint64_t>(row.cfa.offset) >> offset_bits != 0 ||
            row.registers[stack_pointer].kind != Rule::unchanged) {
            return std::nullopt;
        }
        ShortRule rule = {row.cfa.number, 0, static_cast<uint64_t>(row.cfa.offset), 0};
        for (size_t i = 0; i < callee_saved.size(); ++i) {
            const Rule& saved = row.registers[callee_saved[i]];
            if (saved.kind != Rule::unchanged && !rule.take(i, saved)) return std::nullopt;
        }
        return rule.take_return_address(return_address) ? std::optional(rule) : std::nullopt;
    }

    // For a frame of `size` bytes with its return address where the call left it, or else at its lowest address.
    static std::optional<ShortRule> of_plain_frame(uint64_t size) {
        Row row = {.cfa = {.kind = Rule::is_register,
                           .number = stack_pointer,
                           .offset = static_cast<int64_t>(size + pushed_by_call)}};
        const auto below = static_cast<int64_t>(has_link_register ? size : pushed_by_call);
        row.registers[program_counter] = {below != 0 ? Rule::at_cfa : Rule::is_register, link_register, 0, -below};
        return from(row);
    }

private:
    bool take(size_t index, const Rule& saved) {
        const int64_t slot = saved.offset / -8;
        if (saved.kind != Rule::at_cfa || saved.offset % 8 != 0 || slot <= 0 || slot >> slot_bits != 0) return false;
        slots = slots | static_cast<uint64_t>(slot) << (slot_bits * index);
        return true;
    }

    bool take_return_address(const Rule& rule) {
        if (!has_link_register) return rule.kind == Rule::at_cfa && rule.offset == -8;
        return (rule.kind == Rule::is_register && rule.number == link_register) || take(callee_saved.size(), rule);
    }
};

// Shared between threads and signal handlers with no lock: an entry holds its rule and its key xor its rule, so one
// that two writers tore matches no key.
class RuleCache {
public:
    std::optional<ShortRule> find(uint64_t module_key, uint64_t address) const {
        const uint64_t key = mix(module_key, address);
        const Entry& entry = entries_[key >> (64 - index_bits)];
        const uint64_t rule = entry.rule.load(std::memory_order_relaxed);
        if ((entry.check.load(std::memory_order_relaxed) ^ rule) != key) return std::nullopt;
        return std::bit_cast<ShortRule>(rule);
    }

    void store(uint64_t module_key, uint64_t address, ShortRule rule) {
        const uint64_t key = mix(module_key, address);
        Entry& entry = entries_[key >> (64 - index_bits)];
        entry.rule.store(std::bit_cast<uint64_t>(rule), std::memory_order_relaxed);
        entry.check.store(std::bit_cast<uint64_t>(rule) ^ key, std::memory_order_relaxed);
    }

private:
    // 64 KiB: a short-lived process pays a page fault for each page that it touches.
    static constexpr unsigned index_bits = 12;

    struct Entry {
        std::atomic<uint64_t> check;
        std::atomic<uint64_t> rule;
    };

    static uint64_t mix(uint64_t module_key, uint64_t address) { return (module_key + address) * 0x9e3779b97f4a7c15; }

    std::array<Entry, 1 << index_bits> entries_ = {};
};

}  // namespace fulcrum::unwind
