#include "runtime/old_libc.h"

#include <algorithm>

#include "runtime/loaded_object.h"
#include "runtime/memory.h"

namespace fulcrum::runtime {
namespace {

bool describe_if_it_holds(link_map& object, uint64_t address, dl_find_object& found) {
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    uint64_t unwind_header = 0;
    bool is_its_own = false;
    for (const Elf64_Phdr& segment : LoadedObject(object, object.l_addr).segments()) {
        const uint64_t place = object.l_addr + segment.p_vaddr;
        if (segment.p_type == PT_LOAD) {
            start = std::min(start, place / page_size() * page_size());
            end = std::max(end, place + segment.p_memsz);
        }
        if (segment.p_type == PT_GNU_EH_FRAME) unwind_header = place;
        if (segment.p_type == PT_DYNAMIC) is_its_own = place == reinterpret_cast<uint64_t>(object.l_ld);
    }
    if (!is_its_own || address < start || address >= end) return false;
    found = {0, reinterpret_cast<void*>(start), reinterpret_cast<void*>(end), &object,
             reinterpret_cast<void*>(unwind_header)};
    return true;
}

}  // namespace

// dl_iterate_phdr takes a lock. Without it another thread may free an entry, so each is tested before it is read.
int find_in_link_maps(void* address, dl_find_object* found) {
    constexpr int most_objects = 1 << 14;
    // Code comes before the dynamic section, and the runtime's own data soon after it.
    constexpr uint64_t beyond_dynamic = 1 << 20;
    const auto wanted = reinterpret_cast<uint64_t>(address);
    link_map* object = _r_debug.r_map;
    for (int i = 0; i < most_objects && is_readable(reinterpret_cast<uint64_t>(object)); ++i, object = object->l_next) {
        const bool is_near =
            wanted >= object->l_addr && wanted < reinterpret_cast<uint64_t>(object->l_ld) + beyond_dynamic;
        if (is_near && is_readable(reinterpret_cast<uint64_t>(object->l_name)) &&
            describe_if_it_holds(*object, wanted, *found))
            return 0;
    }
    return -1;
}

}  // namespace fulcrum::runtime
