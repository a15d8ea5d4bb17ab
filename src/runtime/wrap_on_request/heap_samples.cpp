// The allocator's wrappers for the heap profile. They pick a block for every so many bytes, and pass on all the others
// with a subtraction and a jump.
#include <bit>

#include "runtime/clock.h"
#include "runtime/plugins/dynamic_tables.h"
#include "runtime/process.h"
#include "runtime/thread.h"
#include "runtime/wrap/wrapper.h"
#include "runtime/wrap_on_request/watch.h"

namespace fulcrum::runtime {
namespace {

constexpr uint64_t least_interval = 256 << 10;
// A pick costs microseconds, so the interval grows until they are about this far apart.
constexpr Nanos least_between_picks = 4 * millisecond;

// The picked blocks that are not freed yet. `free` looks only at the counts, which fit in the first cache.
class PickedBlocks {
public:
    bool may_have(const void* block) const { return counts_[bucket_of(block)].load(std::memory_order_relaxed) != 0; }
    uint64_t size() const { return size_.load(std::memory_order_relaxed); }

    bool add(void* block) {
        // It was freed where no wrapper saw it.
        remove(block);
        if (!replace(block, 0, disguised(block))) return false;
        ++counts_[bucket_of(block)];
        ++size_;
        return true;
    }

    bool remove(void* block) {
        if (!replace(block, disguised(block), 0)) return false;
        --counts_[bucket_of(block)];
        --size_;
        return true;
    }

private:
    static constexpr unsigned bucket_bits = 13;

    static size_t bucket_of(const void* block) {
        return static_cast<uint32_t>(reinterpret_cast<uint64_t>(block) >> 4) * 0x9e3779b1U >> (32 - bucket_bits);
    }

    // LeakSanitizer would take a pointer here for a use of the block.
    static uint64_t disguised(const void* block) { return ~reinterpret_cast<uint64_t>(block); }

    bool replace(const void* block, uint64_t old, uint64_t fresh) {
        for (std::atomic<uint64_t>& slot : buckets_[bucket_of(block)]) {
            uint64_t found = slot.load(std::memory_order_relaxed);
            if (found == old && slot.compare_exchange_strong(found, fresh)) return true;
        }
        return false;
    }

    std::array<std::atomic<uint8_t>, 1 << bucket_bits> counts_ = {};
    std::atomic<uint64_t> size_ = 0;
    std::array<std::array<std::atomic<uint64_t>, 8>, 1 << bucket_bits> buckets_ = {};
};

struct Picker {
    uint64_t bytes_left = 0;
    uint64_t interval = 0;  // The mean with which they were drawn. 0 before the first draw.
    Nanos paid_until = 0;
};

constinit PickedBlocks picked;
constinit thread_local Picker picker;

// Exponential, so that a block's chance depends on its size alone.
uint64_t draw(uint64_t mean, Nanos time) {
    constexpr unsigned bits = 32;
    const uint64_t uniform = scatter(time, uint64_t{1} << bits) + 1;
    const unsigned whole = std::bit_width(uniform) - 1;
    const double part = static_cast<double>(uniform) / static_cast<double>(uint64_t{1} << whole) - 1;
    const double log2 = whole + part * (1.3466 - 0.3466 * part);
    return static_cast<uint64_t>((bits - log2) * 0.693147 * static_cast<double>(mean));
}

void draw_next(Nanos time) {
    constexpr Nanos burst = 64 * least_between_picks;
    constexpr uint64_t most_interval = uint64_t{1} << 48;
    constexpr uint64_t roomy = 4096;
    picker.paid_until = std::max(picker.paid_until, time) + least_between_picks;
    const bool is_too_often = picker.paid_until > time + burst;
    picker.paid_until = std::min(picker.paid_until, time + burst);
    // A large heap must not fill the table.
    const uint64_t least = least_interval << std::min<uint64_t>(picked.size() / roomy, 24);
    const uint64_t next = is_too_often ? picker.interval + picker.interval / 4 : picker.interval - picker.interval / 5;
    picker.interval = std::clamp(next, least, most_interval);
    picker.bytes_left = draw(picker.interval, time);
}

bool can_tell() { return !process.is_sandboxed && this_thread.state == ThreadState::enabled && recording(); }

[[gnu::noinline]] void* pick(void* block, size_t bytes) {
    constexpr size_t most_frames = 128;
    // In a sandbox even the clock may be fatal.
    if (process.is_sandboxed || process.phase > Phase::active) {
        picker.bytes_left = UINT64_MAX;
        return block;
    }
    const Nanos time = now();
    if (picker.interval == 0) {
        draw_next(time);
        if (!__builtin_sub_overflow(picker.bytes_left, bytes, &picker.bytes_left)) return block;
    }
    const uint64_t interval = picker.interval;
    draw_next(time);
    if (block == nullptr || !can_tell() || !picked.add(block)) return block;
    const InternalScope internal;
    const std::span<const wire::Frame> frames = walk_from_here(*this_thread.block, most_frames);
    const auto end = frames.size() < most_frames ? unwind::WalkEnd::outermost : unwind::WalkEnd::lost;
    this_thread.block->ring->write(
        wire::BlockTaken{time, reinterpret_cast<uint64_t>(block), bytes, interval, static_cast<uint8_t>(end)},
        frames.data(), frames.size_bytes());
    return block;
}

// Before the block is freed, so that its address never seems to be in use twice.
[[gnu::noinline]] void unpick(void* block) {
    if (block == nullptr || !picked.remove(block) || !can_tell()) return;
    const InternalScope internal;
    this_thread.block->ring->write(wire::BlockReleased{now(), reinterpret_cast<uint64_t>(block)});
}

bool is_due(size_t bytes) { return __builtin_sub_overflow(picker.bytes_left, bytes, &picker.bytes_left); }

// Apart from the wrappers, so that their usual path saves no register.
template <class Function, class... Arguments>
[[gnu::noinline]] void* call_and_pick(size_t bytes, Function& function, Arguments... arguments) {
    return pick(function(arguments...), bytes);
}

template <class Function>
[[gnu::noinline]] void unpick_and_call(Function& function, void* block) {
    unpick(block);
    function(block);
}

// PyObjectArenaAllocator.
struct ArenaAllocator {
    void* context;
    void* (*allocate)(void* context, size_t size);
    void (*release)(void* context, void* block, size_t size);
};
constinit ArenaAllocator usual_arenas = {};

void* allocate_arena(void* context, size_t size) {
    void* block = usual_arenas.allocate(context, size);
    return is_due(size) ? pick(block, size) : block;
}

void release_arena(void* context, void* block, size_t size) {
    if (picked.may_have(block)) unpick(block);
    usual_arenas.release(context, block, size);
}

}  // namespace

// Python cuts its small objects from arenas, which it maps. The line that fills one up stands for them all.
void watch_python_arenas(const void* interpreter) {
    using Access = void (*)(ArenaAllocator*);
    const auto get = reinterpret_cast<Access>(find_symbol(interpreter, "PyObject_GetArenaAllocator"));
    const auto set = reinterpret_cast<Access>(find_symbol(interpreter, "PyObject_SetArenaAllocator"));
    if (get == nullptr || set == nullptr || usual_arenas.allocate != nullptr) return;
    get(&usual_arenas);
    ArenaAllocator own = {usual_arenas.context, allocate_arena, release_arena};
    set(&own);
}

#define ALLOCATING(name, version, parameters, bytes, ...)          \
    FULCRUM_WRAP_VERSION(void*, name, version, parameters) {       \
        if (is_due(bytes)) [[unlikely]]                            \
            return call_and_pick(bytes, next_##name, __VA_ARGS__); \
        return next_##name(__VA_ARGS__);                           \
    }

ALLOCATING(malloc, first_glibc, (size_t size), size, size)
ALLOCATING(calloc, first_glibc, (size_t count, size_t size), count* size, count, size)
ALLOCATING(memalign, first_glibc, (size_t unit, size_t size), size, unit, size)
ALLOCATING(aligned_alloc, "GLIBC_2.16", (size_t unit, size_t size), size, unit, size)

FULCRUM_WRAP_VERSION(int, posix_memalign, first_glibc, (void** block, size_t unit, size_t size)) {
    if (!is_due(size)) return next_posix_memalign(block, unit, size);
    const int error = next_posix_memalign(block, unit, size);
    pick(error == 0 ? *block : nullptr, size);
    return error;
}

FULCRUM_WRAP_VERSION(void*, realloc, first_glibc, (void* block, size_t size)) {
    if (picked.may_have(block)) unpick(block);
    return is_due(size) ? call_and_pick(size, next_realloc, block, size) : next_realloc(block, size);
}

FULCRUM_WRAP_VERSION(void, free, first_glibc, (void* block)) {
    if (picked.may_have(block)) [[unlikely]]
        return unpick_and_call(next_free, block);
    next_free(block);
}

}  // namespace fulcrum::runtime
