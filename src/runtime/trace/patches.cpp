#include "runtime/trace/patches.h"

#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "cpu/runtime/probes.h"
#include "runtime/coverage/removal.h"
#include "runtime/live_code.h"
#include "runtime/memory.h"
#include "runtime/old_libc.h"
#include "runtime/process.h"
#include "runtime/thread.h"
#include "runtime/trace/probe_routines.h"
#include "unwind/eh_frame.h"

namespace fulcrum::runtime {
namespace {

using patching::reach;

uint64_t round_down(uint64_t address) { return address / page_size() * page_size(); }
uint64_t round_up(uint64_t address) { return round_down(address + page_size() - 1); }

char* map_in_reach(uint64_t wanted, uint64_t size, const ModuleExtent& module) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (wanted != 0 ? MAP_FIXED_NOREPLACE : 0);
    char* memory = mapped_or_null(raw_syscall(SYS_mmap, wanted, size, PROT_READ | PROT_WRITE, flags, -1, 0));
    const auto start = reinterpret_cast<uint64_t>(memory);
    if (memory == nullptr || std::max(start + size, module.end) - std::min(start, module.start) < reach) return memory;
    raw_syscall(SYS_munmap, memory, size);
    return nullptr;
}

// The lowest address to which the first thread's stack may grow.
uint64_t floor_of_stack() {
    constexpr uint64_t largest_stack = uint64_t{1} << 34;
    constexpr uint64_t guard_pages = 256;
    rlimit limit = {};
    raw_syscall(SYS_getrlimit, RLIMIT_STACK, &limit);
    return top_of_first_stack() - std::min<uint64_t>(limit.rlim_cur, largest_stack) - guard_pages * page_size();
}

// Above the module it goes as far as it can, since a program's heap grows there.
char* map_near(const ModuleExtent& module, uint64_t size) {
    constexpr uint64_t step = 1 << 20;
    if (char* memory = map_in_reach(0, size, module)) return memory;
    const uint64_t lowest = std::max(saturating_sub(module.end, reach), step);
    for (uint64_t top = round_down(module.start) - page_size(); top >= lowest + size && top < module.start;
         top -= step) {
        if (char* memory = map_in_reach(top - size, size, module)) return memory;
    }
    const uint64_t highest = std::min(module.start + reach, floor_of_stack());
    for (uint64_t top = round_down(highest) - step; top > module.end + size; top -= step) {
        if (char* memory = map_in_reach(top - size, size, module)) return memory;
    }
    return nullptr;
}

// Where all instructions are of one size, trampolines have whole addresses of data, and need reach only the code.
ModuleExtent to_reach(const ModuleExtent& module, const wire::Plan& plan) {
    const std::span<const wire::CodeSegment> segments = plan.segments.in(&plan);
    if (patching::short_jump_size != patching::long_jump_size || segments.empty()) return module;
    return {module.bias, module.bias + segments.front().address,
            module.bias + segments.back().address + segments.back().size};
}

void add_to_address(uint64_t place, uint64_t amount) {
    uint64_t value = 0;
    std::memcpy(&value, reinterpret_cast<void*>(place), sizeof value);
    value += amount;
    std::memcpy(reinterpret_cast<void*>(place), &value, sizeof value);
}

// A jump that cannot be replaced while other threads run stays, and leads to a trampoline that skips its probe.
void write_code(uint64_t address, const wire::Removal& removal) {
    const std::span bytes(removal.bytes.data(), removal.size);
    if (!write_at_once(address, bytes) && !may_have_threads()) write_unused_code(address, bytes);
}

}  // namespace

// Code stays executable throughout, since it may be the loader's or libc's.
bool Patches::protect(const wire::Plan& plan, bool writable) const {
    const unsigned more = writable ? PROT_READ | PROT_WRITE : 0;
    bool done = raw_syscall(SYS_mprotect, start(), size_, PROT_READ | PROT_EXEC | more) == 0;
    for (const wire::CodeSegment& segment : plan.segments.in(&plan)) {
        const uint64_t first = round_down(module_.bias + segment.address);
        const uint64_t size = round_up(module_.bias + segment.address + segment.size) - first;
        done = raw_syscall(SYS_mprotect, first, size, segment.protection | more) == 0 && done;
    }
    return done;
}

// Then the program changes its own code, and would fault once it had the file's protection back.
bool Patches::has_writable_code(const wire::Plan& plan) const {
    for (const wire::CodeSegment& segment : plan.segments.in(&plan)) {
        const uint64_t start = module_.bias + segment.address;
        for (uint64_t page = round_down(start); page < start + segment.size; page += page_size()) {
            if ((segment.protection & PROT_WRITE) == 0 && is_writable(page)) return true;
        }
    }
    return false;
}

void Patches::relocate(const wire::Plan& plan) const {
    const bool is_causal = process.points != nullptr;
    *reinterpret_cast<wire::ImageHead*>(image()) = {
        {is_causal ? fulcrum_probe_causal : fulcrum_probe_with_stack,
         is_causal ? fulcrum_probe_causal : fulcrum_probe_with_return_address, fulcrum_probe_loader_changed,
         fulcrum_probe_count_hit},
        plan.hits().counts(),
        &plan,
        module_.bias};
    for (const uint32_t at : plan.distances.in(&plan))
        wire::add_to_distance(reinterpret_cast<char*>(image()) + at + sizeof(uint32_t), module_.bias - image());
    for (const uint32_t at : plan.addresses.in(&plan)) add_to_address(image() + at, module_.bias);
    __builtin___clear_cache(reinterpret_cast<char*>(start()), reinterpret_cast<char*>(start()) + size_);
}

std::optional<wire::ModuleProblem::Cause> Patches::apply(const wire::Plan& plan, size_t mapped_size,
                                                         const ModuleExtent& module) {
    module_ = module;
    const auto problem = put_in_place(plan);
    if (problem) {
        raw_syscall(SYS_munmap, &plan, mapped_size);
    } else {
        raw_syscall(SYS_madvise, &plan, mapped_size, MADV_DOFORK);
        shared_ = {reinterpret_cast<const char*>(&plan), mapped_size};
    }
    return problem;
}

std::optional<wire::ModuleProblem::Cause> Patches::put_in_place(const wire::Plan& plan) {
    for (const wire::Patch& patch : plan.patches.in(&plan)) {
        const uint64_t address = module_.bias + patch.address;
        if (address < module_.start || address + patch.size > module_.end ||
            std::memcmp(reinterpret_cast<void*>(address), patch.original.data(), patch.size) != 0)
            return wire::ModuleProblem::code_differs;
    }
    if (process.is_gathered && has_writable_code(plan)) return wire::ModuleProblem::code_differs;
    is_undone_ = false;
    prepare_probes();
    const uint64_t size = round_up(plan.kept_size);
    kept_ = reinterpret_cast<wire::Plan*>(map_near(to_reach(module_, plan), size));
    if (kept_ == nullptr) return wire::ModuleProblem::no_room;
    raw_syscall(SYS_madvise, kept_, size, MADV_POPULATE_WRITE);
    std::memcpy(static_cast<void*>(kept_), &plan, plan.kept_size);
    size_ = size;
    relocate(plan);
    const bool writable = protect(plan, true);
    for (size_t i = 0; writable && i < plan.patches.count; ++i) {
        wire::Patch patch = plan.patches.in(&plan)[i];
        if (patch.reaches_image) wire::add_to_distance(patch.bytes.data() + patch.size, image() - module_.bias);
        write_unused_code(module_.bias + patch.address, {patch.bytes.data(), patch.size});
    }
    if (writable) leave_out_known_probes(*reinterpret_cast<wire::ImageHead*>(image()));
    protect(plan, false);
    in_place_ = writable;
    if (writable) return std::nullopt;
    release();
    return wire::ModuleProblem::not_writable;
}

// A page at a time: changing the protection of a large module takes milliseconds.
template <class IsDue>
void Patches::carry_out(std::span<const wire::Removal> removals, IsDue is_due) const {
    for (auto next = removals.begin(); next != removals.end();) {
        const uint64_t page = round_down(address_of(*next));
        const unsigned protection = protection_of(*next);
        const bool writable = raw_syscall(SYS_mprotect, page, page_size(), protection | PROT_READ | PROT_WRITE) == 0;
        for (; next != removals.end() && round_down(address_of(*next)) == page; ++next) {
            if (writable && is_due(*next)) write_code(address_of(*next), *next);
        }
        raw_syscall(SYS_mprotect, page, page_size(), protection);
    }
}

void Patches::remove_probes(std::span<const uint32_t> ids, size_t first) const {
    for (size_t i = first; i < ids.size() && is_in_force(); ++i) {
        const std::span<const wire::Removal> all = kept_->removals.in(kept_);
        carry_out({std::ranges::lower_bound(all, ids[i], {}, &wire::Removal::id),
                   std::ranges::upper_bound(all, ids[i], {}, &wire::Removal::id)},
                  [&](const wire::Removal& one) {
                      return one.other_id == ids[i] || std::ranges::find(ids, one.other_id) != ids.end();
                  });
    }
}

void Patches::remove_all_probes() const {
    if (!is_in_force() || has_writable_code(*kept_)) return;
    if (protect(*kept_, true)) {
        for (const wire::Removal& removal : kept_->removals.in(kept_)) write_code(address_of(removal), removal);
    }
    protect(*kept_, false);
}

void Patches::undo() {
    if (!is_in_force() || has_writable_code(*kept_)) return;
    const wire::Plan& plan = whole_plan();
    is_undone_ = protect(plan, true);
    for (const wire::Patch& patch : plan.patches.in(&plan).first(is_undone_ ? plan.patches.count : 0))
        write_unused_code(module_.bias + patch.address, {patch.original.data(), patch.size});
    protect(plan, false);
}

uint64_t Patches::place_of(uint64_t address) const {
    if (!is_in_force() || address < module_.start || address >= module_.end) return address;
    const std::span<const wire::MovedInstruction> moved = whole_plan().moved.in(&whole_plan());
    const auto found = std::ranges::find(moved, address - module_.bias, &wire::MovedInstruction::address);
    return found != moved.end() ? image() + found->in_image : address;
}

unsigned Patches::protection_of(const wire::Removal& removal) const {
    for (const wire::CodeSegment& segment : kept_->segments.in(kept_)) {
        if (!removal.in_image && removal.address - segment.address < segment.size) return segment.protection;
    }
    return PROT_READ | PROT_EXEC;
}

std::optional<PatchedCode> Patches::code_at(uint64_t address) const {
    if (!in_place_) return std::nullopt;
    if (address - start() < size_) return PatchedCode{start(), start() + size_, image() + kept_->unwind_header};
    if (is_undone_ || address < module_.start || address >= module_.end) return std::nullopt;
    const uint64_t header = image() + kept_->hop_unwind_header;
    const unwind::Bytes tables = {reinterpret_cast<const uint8_t*>(kept_), size_, start()};
    if (!unwind::search_entry(tables, header, address)) return std::nullopt;
    return PatchedCode{address, address + 1, header};
}

void Patches::release() {
    in_place_ = false;
    if (const uint64_t size = std::exchange(size_, 0)) raw_syscall(SYS_munmap, kept_, size);
    if (!shared_.empty()) raw_syscall(SYS_munmap, shared_.data(), shared_.size());
    shared_ = {};
}

}  // namespace fulcrum::runtime
