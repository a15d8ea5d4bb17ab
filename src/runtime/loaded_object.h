// What a module's headers say, read where the loader mapped them.
#pragma once

#include <link.h>

#include <span>

#include "unwind/cursor.h"
#include "wire/events.h"

namespace fulcrum::runtime {

class LoadedObject {
public:
    // `start` is where its ELF header should be.
    LoadedObject(const link_map& object, uint64_t start);

    bool is_program() const { return object_.l_name[0] == '\0'; }
    const char* path() const;
    std::span<const Elf64_Phdr> segments() const { return segments_; }
    std::span<const uint8_t> build_id() const;

    wire::ModuleNotice notice(uint64_t bias, uint64_t start, uint64_t end) const;

private:
    const link_map& object_;
    std::span<const Elf64_Phdr> segments_;
};

}  // namespace fulcrum::runtime
