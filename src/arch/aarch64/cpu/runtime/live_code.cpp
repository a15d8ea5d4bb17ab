#include "runtime/live_code.h"

#include <atomic>

#include "cpu/encoding.h"
#include "runtime/old_libc.h"

namespace fulcrum::runtime {
namespace {

std::atomic<bool> changing;

// The architecture lets one of these become another under a running thread, which sees either. Of any other change it
// promises nothing.
bool may_change_live(a64::Word word) { return a64::is_b(word) || a64::is_bl(word) || word == a64::nop; }

}  // namespace

void prepare_code_changes() {}

bool write_at_once(uint64_t address, std::span<const uint8_t> bytes) {
    auto* place = reinterpret_cast<a64::Word*>(address);
    a64::Word word = 0;
    __builtin_memcpy(&word, bytes.data(), sizeof word);
    if (may_have_threads() && !(may_change_live(*place) && may_change_live(word))) return false;
    __atomic_store_n(place, word, __ATOMIC_RELAXED);
    __builtin___clear_cache(reinterpret_cast<char*>(place), reinterpret_cast<char*>(place + 1));
    return true;
}

bool replace_instruction(uint64_t address, std::span<const uint8_t> bytes) { return write_at_once(address, bytes); }

void finish_parent_code_change() { changing = false; }

bool begin_code_change() { return !changing.load(std::memory_order_relaxed) && !changing.exchange(true); }

void end_code_change() { changing = false; }

}  // namespace fulcrum::runtime
