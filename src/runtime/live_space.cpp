#include "runtime/live_space.h"

#include <dlfcn.h>

#include "runtime/loaded_object.h"
#include "runtime/memory.h"
#include "runtime/trace/modules.h"

namespace fulcrum::runtime {
namespace {

constexpr uint64_t page_of(uint64_t address) { return address & ~uint64_t{least_page_size - 1}; }

}  // namespace

unwind::RuleCache& rule_cache() {
    static constinit unwind::RuleCache cache;
    return cache;
}

void LiveSpace::reset(uint64_t stack_top) {
    stack_top_ = stack_top;
    stack_probed_ = page_of(stack_top);
    stack_floor_ = 0;
    module_count_ = 1;
}

bool LiveSpace::begin_walk(uint64_t stack_pointer, wire::Ring& ring) {
    ring_ = &ring;
    ++walk_;
    forget_probes();

    extend_stack_to(stack_pointer);
    const uint64_t trusted = stack_pointer >= stack_probed_ ? saturating_sub(stack_top_, stack_pointer) : 0;
    window_ = {reinterpret_cast<const uint8_t*>(stack_pointer), trusted, stack_pointer};
    if (module_count_ < wire::max_modules * 3 / 4) return true;
    module_count_ = 1;
    return false;
}

// A stack pointer far below, or beyond a guard page, is on another stack: a coroutine's or a signal's.
void LiveSpace::extend_stack_to(uint64_t stack_pointer) {
    constexpr uint64_t largest_step = 8 << 20;
    if (stack_pointer < stack_floor_ || stack_pointer + largest_step < stack_probed_) return;
    while (stack_pointer < stack_probed_) {
        if (!is_readable(stack_probed_ - least_page_size)) {
            stack_floor_ = stack_probed_;
            return;
        }
        stack_probed_ -= least_page_size;
    }
}

bool ProbedSpace::read_elsewhere(uint64_t address, uint64_t& value) {
    const auto known = std::span(readable_pages_).first(std::min(pages_probed_, readable_pages_.size()));
    if (std::ranges::none_of(known, [=](uint64_t page) { return address - page <= least_page_size - sizeof value; })) {
        if (!is_readable(address)) return false;
        readable_pages_[pages_probed_++ % readable_pages_.size()] = page_of(address);
    }
    std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
    return true;
}

unwind::Code LiveSpace::locate(uint64_t address) {
    const auto holds = [&](const Module& module) {
        return (module.permanent || module.checked_in_walk == walk_) && address >= module.start && address < module.end;
    };

    auto number =
        static_cast<uint16_t>(std::find_if(&modules_[1], modules_.data() + module_count_, holds) - modules_.data());
    if (number == module_count_) number = look_up(address);
    const Module& module = modules_[number];
    return {number, module.key, module.bias, module.start, module.end - module.start};
}

// _dl_find_object is the loader's one entry point that is documented as safe in a signal handler.
uint16_t LiveSpace::look_up(uint64_t address) {
    dl_find_object found;
    if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return 0;
    const uint64_t bias = found.dlfo_link_map->l_addr;
    // A trampoline's range is not that of the runtime, for a part of which it passes.
    const LoadedObject object(*found.dlfo_link_map,
                              patched_code_at(address) ? bias : reinterpret_cast<uint64_t>(found.dlfo_map_start));
    const char* path = object.path();
    const uint64_t key = wire::module_key(object.build_id(), path);
    const Module module = {reinterpret_cast<uint64_t>(found.dlfo_map_start),
                           reinterpret_cast<uint64_t>(found.dlfo_map_end),
                           bias,
                           key,
                           reinterpret_cast<uint64_t>(found.dlfo_eh_frame),
                           walk_,
                           object.is_program()};

    uint16_t number = 1;
    while (number < module_count_ && (modules_[number].key != key || modules_[number].start != module.start)) ++number;
    if (number == module_count_) {
        wire::ModuleNotice event = object.notice(bias, address, module.end);
        event.slot = number;
        if (number == wire::max_modules || !ring_->write(event, path, std::strlen(path))) return 0;
        ++module_count_;
    }
    modules_[number] = module;
    return number;
}

std::optional<unwind::FrameEntry> LiveSpace::find_entry(const unwind::Code& code, uint64_t address_in_file) {
    return entry_in_memory(modules_[code.module].eh_frame_header, code.bias, address_in_file);
}

// The tables are those that the program's own exceptions rely on, so they are read with no bounds of ours.
std::optional<unwind::FrameEntry> ProbedSpace::entry_in_memory(uint64_t header, uint64_t bias, uint64_t address) {
    if (header == 0) return std::nullopt;
    // Trampolines may lie below the bias, so numbering starts well before the table.
    const uint64_t first = saturating_sub(header, uint64_t{1} << 32);
    return unwind::search_entry({reinterpret_cast<const uint8_t*>(first), UINT64_MAX / 2, first - bias}, header - bias,
                                address);
}

}  // namespace fulcrum::runtime
