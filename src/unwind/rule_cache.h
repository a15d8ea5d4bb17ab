// Nearly every row fits in one word. Keeping those spares a walk the search and the interpreter.
#pragma once

#include <atomic>
#include <bit>

#include "unwind/eh_frame.h"

namespace fulcrum::unwind {

// CFA = base + offset; the return address is at CFA - 8; callee_saved[i] is at CFA - 8 * slot(i), or unchanged at 0.
struct ShortRule {
    static constexpr unsigned slot_bits = 5;
    static constexpr unsigned offset_bits = 28;

    uint64_t base : 5;
    uint64_t outermost : 1;
    uint64_t offset : offset_bits;
uint64_t slots : 30;

    uint64_t slot(size_t index) const { return (uint64_t{slots} >> (slot_bits * index)) & ((1U << slot_bits) - 1); }

    static std::optional<ShortRule> from(const Row& row) {
        const Rule& return_address = row.registers[program_counter];
        if (return_address.kind == Rule::undefined) return ShortRule{0, 1, 0, 0};
        if (row.signal_frame || row.cfa.kind != Rule::is_register ||
            static_cast<uint64_t>(row.cfa.offset) >> offset_bits != 0 || return_address.kind != Rule::at_cfa ||
            return_address.offset != -8 || row.registers[stack_pointer].kind != Rule::unchanged) {
            return std::nullopt;
        }
        ShortRule rule = {row.cfa.number, 0, static_cast<uint64_t>(row.cfa.offset), 0};
        for (size_t i = 0; i < callee_saved.size(); ++i) {
            const Rule& saved = row.registers[callee_saved[i]];
            if (saved.kind == Rule::unchanged) continue;
            const int64_t slot = saved.offset / -8;
            if (saved.kind != Rule::at_cfa || saved.offset % 8 != 0 || slot <= 0 || slot >> slot_bits != 0) {
                return std::nullopt;
            }
            rule.slots = rule.slots | static_cast<uint64_t>(slot) << (slot_bits * i);
        }
        return rule;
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
