#include "runtime/live_space.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include "runtime/memory.h"
#include "runtime/process.h"

namespace fulcrum::runtime {
namespace {

constexpr uint64_t page_of(uint64_t address) { return address & ~uint64_t{page_size - 1}; }

bool is_program(const link_map& object) { return object.l_name[0] == '\0'; }

std::span<const Elf64_Phdr> segments_of(const dl_find_object& found) {
    const auto* header = static_cast<const Elf64_Ehdr*>(found.dlfo_map_start);
    if (is_program(*found.dlfo_link_map)) {
        return {reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
    }
    if (!is_readable(reinterpret_cast<uint64_t>(header)) || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > page_size) {
        return {};
    }
    const char* table = static_cast<const char*>(found.dlfo_map_start) + header->e_phoff;
    return {reinterpret_cast<const Elf64_Phdr*>(table), header->e_phnum};
}

unwind::Bytes build_id_of(const dl_find_object& found) {
    for (const Elf64_Phdr& segment : segments_of(found)) {
        if (segment.p_type != PT_NOTE || segment.p_align > 4) continue;
        const auto* notes = reinterpret_cast<const uint8_t*>(found.dlfo_link_map->l_addr + segment.p_vaddr);
        for (unwind::Cursor in({notes, segment.p_memsz, 0}); in.more();) {
            const auto name_size = in.fixed<uint32_t>();
            const auto size = in.fixed<uint32_t>();
            const auto type = in.fixed<uint32_t>();
            const unwind::Bytes name = in.take((name_size + 3) & ~3U);
            const unwind::Bytes content = in.take((size + 3) & ~3U);
            if (in.ok() && type == NT_GNU_BUILD_ID && name.size == 4 && std::memcmp(name.data, "GNU", 4) == 0) {
                return {content.data, std::min<uint64_t>(size, content.size), 0};
            }
        }
    }
    return {};
}

}  // namespace

void LiveSpace::reset(uint64_t stack_top) {
    stack_top_ = stack_top;
    stack_probed_ = page_of(stack_top);
    stack_floor_ = 0;
    module_count_ = 1;
}

bool LiveSpace::begin_walk(uint64_t stack_pointer, wire::Ring& ring) {
    ring_ = &ring;
    ++walk_;
    readable_page_ = 0;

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
        if (!is_readable(stack_probed_ - page_size)) {
            stack_floor_ = stack_probed_;
            return;
        }
        stack_probed_ -= page_size;
    }
}

bool LiveSpace::read_elsewhere(uint64_t address, uint64_t& value) {
    const bool on_probed_page = readable_page_ != 0 && address - readable_page_ <= page_size - sizeof value;
    if (!on_probed_page) {
        if (!is_readable(address)) return false;
        readable_page_ = page_of(address);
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
    const link_map& object = *found.dlfo_link_map;
    const char* path = is_program(object) ? process.program_path.data() : object.l_name;
    const unwind::Bytes id = build_id_of(found);
    const uint64_t key = wire::module_key({id.data, id.size}, path);
    const Module module = {reinterpret_cast<uint64_t>(found.dlfo_map_start),
                           reinterpret_cast<uint64_t>(found.dlfo_map_end),
                           object.l_addr,
                           key,
                           reinterpret_cast<uint64_t>(found.dlfo_eh_frame),
                           walk_,
                           is_program(object)};

    uint16_t number = 1;
    while (number < module_count_ && (modules_[number].key != key || modules_[number].start != module.start)) ++number;
    if (number == module_count_) {
        wire::ModuleSeen event = {key, address, number, 0, {}};
        event.build_id_size = static_cast<uint8_t>(std::min(id.size, event.build_id.size()));
        std::copy_n(id.data, event.build_id_size, event.build_id.begin());
        if (number == wire::max_modules || !ring_->write(event, path, std::strlen(path))) return 0;
        ++module_count_;
    }
    modules_[number] = module;
    return number;
}

// The tables are those that the program's own exceptions rely on, so they are read with no bounds of ours.
std::optional<unwind::FrameEntry> LiveSpace::find_entry(const unwind::Code& code, uint64_t address_in_file) {
    const uint64_t header = modules_[code.module].eh_frame_header;
    if (header == 0) return std::nullopt;
    const unwind::Bytes image = {reinterpret_cast<const uint8_t*>(code.bias), UINT64_MAX / 2, 0};
    return unwind::search_entry(image, header - code.bias, address_in_file);
}

}  // namespace fulcrum::runtime
