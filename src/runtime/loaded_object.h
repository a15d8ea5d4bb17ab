// What a module's headers say, read where the loader mapped them.
#pragma once

#include <link.h>

#include <span>

#include "unwind/cursor.h"

namespace fulcrum::runtime {

class LoadedObject {
public:
    // `start` is where its ELF header should be.
    LoadedObject(const link_map& object, uint64_t start);

    bool is_program() const { return object_.l_name[0] == '\0'; }
    const char* path() const;
    std::span<const Elf64_Phdr> segments() const { return segments_; }
    std::span<const uint8_t> build_id() const;

    // Into an event's fields.
    template <class Event>
    void copy_build_id(Event& event) const {
        const std::span<const uint8_t> id = build_id();
        event.build_id_size =
            static_cast<uint8_t>(id.size() < event.build_id.size() ? id.size() : event.build_id.size());
        for (size_t i = 0; i < event.build_id_size; ++i) event.build_id[i] = id[i];
    }

private:
    const link_map& object_;
    std::span<const Elf64_Phdr> segments_;
};

}  // namespace fulcrum::runtime
