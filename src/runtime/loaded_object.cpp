#include "runtime/loaded_object.h"

#include <sys/auxv.h>

#include "runtime/memory.h"
#include "runtime/process.h"

namespace fulcrum::runtime {

LoadedObject::LoadedObject(const link_map& object, uint64_t start) : object_(object) {
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(start);
    if (is_program()) {
        segments_ = {reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
    } else if (is_readable(start) && std::memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
               header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) <= least_page_size) {
        segments_ = {reinterpret_cast<const Elf64_Phdr*>(start + header->e_phoff), header->e_phnum};
    }
}

const char* LoadedObject::path() const { return is_program() ? process.program_path.data() : object_.l_name; }

std::span<const uint8_t> LoadedObject::build_id() const {
    for (const Elf64_Phdr& segment : segments_) {
        if (segment.p_type != PT_NOTE || segment.p_align > 4) continue;
        const auto* notes = reinterpret_cast<const uint8_t*>(object_.l_addr + segment.p_vaddr);
        for (unwind::Cursor in({notes, segment.p_memsz, 0}); in.more();) {
            const auto name_size = in.fixed<uint32_t>();
            const auto size = in.fixed<uint32_t>();
            const auto type = in.fixed<uint32_t>();
            const unwind::Bytes name = in.take((name_size + 3) & ~3U);
            const unwind::Bytes content = in.take((size + 3) & ~3U);
            if (in.ok() && type == NT_GNU_BUILD_ID && name.size == 4 && std::memcmp(name.data, "GNU", 4) == 0) {
                return {content.data, std::min<uint64_t>(size, content.size)};
            }
        }
    }
    return {};
}

wire::ModuleNotice LoadedObject::notice(uint64_t bias, uint64_t start, uint64_t end) const {
    wire::ModuleNotice notice = {.bias = bias, .start = start, .end = end, .is_program = is_program()};
    const std::span<const uint8_t> id = build_id();
    notice.build_id_size = static_cast<uint8_t>(std::min(id.size(), notice.build_id.size()));
    std::copy_n(id.begin(), notice.build_id_size, notice.build_id.begin());
    return notice;
}

}  // namespace fulcrum::runtime
