#include "runtime/live_code.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <cstring>

#include "runtime/old_libc.h"
#include "wire/basics.h"
#include "wire/syscall.h"

namespace fulcrum::runtime {
namespace {

bool can_synchronise = false;
std::atomic<bool> changing;

struct {
    std::atomic<uint8_t*> code;
    size_t size;
    std::array<uint8_t, 8> bytes;
} halfway;

// Makes every processor that runs this process drop the instructions that it has fetched.
void synchronise_processors() {
    if (may_have_threads()) raw_syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
}

void write_pair(uint8_t* code, uint8_t first, uint8_t then) {
    asm volatile("movw %w1, (%0)" : : "r"(code), "r"(first | then << 8) : "memory");
}

}  // namespace

void prepare_code_changes() {
    can_synchronise = raw_syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0) == 0;
}

// Both makers of the processor promise that another thread fetches an aligned word either all old or all new.
bool write_at_once(uint64_t address, std::span<const uint8_t> bytes) {
    if (address % 8 + bytes.size() > 8) return false;
    auto* place = reinterpret_cast<uint64_t*>(address / 8 * 8);
    uint64_t word = *place;
    std::memcpy(reinterpret_cast<char*>(&word) + address % 8, bytes.data(), bytes.size());
    __atomic_store_n(place, word, __ATOMIC_RELAXED);
    return true;
}

// A jump to itself holds other threads at the instruction while the rest of it changes.
bool replace_instruction(uint64_t address, std::span<const uint8_t> bytes) {
    if (write_at_once(address, bytes)) return true;
    if (may_have_threads() && (!can_synchronise || (address + 1) % cache_line == 0)) return false;
    auto* code = reinterpret_cast<uint8_t*>(address);
    halfway.size = bytes.size();
    std::memcpy(halfway.bytes.data(), bytes.data(), bytes.size());
    halfway.code = code;
    write_pair(code, 0xeb, 0xfe);
    synchronise_processors();
    std::memcpy(code + 2, bytes.data() + 2, bytes.size() - 2);
    synchronise_processors();
    write_pair(code, bytes[0], bytes[1]);
    halfway.code = nullptr;
    return true;
}

void finish_parent_code_change() {
    if (uint8_t* code = halfway.code.exchange(nullptr)) std::memcpy(code, halfway.bytes.data(), halfway.size);
    changing = false;
}

bool begin_code_change() { return !changing.load(std::memory_order_relaxed) && !changing.exchange(true); }

void end_code_change() { changing = false; }

}  // namespace fulcrum::runtime
