// An ELF file, mapped. What is read at opening may be used from any thread; `handle` and `section` from only one.
#pragma once

#include <gelf.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "binary/place.h"
#include "unwind/cursor.h"
#include "wire/basics.h"

namespace fulcrum::binary {

class ElfFile {
public:
    // Null unless it is a 64-bit ELF file.
    static std::unique_ptr<ElfFile> open(const std::string& path);
    // This process's vDSO, which is the same as every other's.
    static std::unique_ptr<ElfFile> vdso();

    // The same file, with a handle of its own for another thread. Null for the vDSO, and once it has changed.
    std::unique_ptr<ElfFile> reopen() const;
    // The same file, read from a copy in memory, which no later build can write over. Null if that cannot be had.
    std::unique_ptr<ElfFile> snapshot() const;
    // Then what is read from it is zeros, or belongs to another build.
    bool has_changed() const;

    const std::vector<uint8_t>& build_id() const { return build_id_; }
    const std::vector<GElf_Phdr>& segments() const { return segments_; }
    bool is_program() const { return is_program_; }
    Nanos modified() const { return source_ ? source_->modified : 0; }
    std::span<const uint8_t> image() const { return image_; }

    // The file's bytes in the segment that holds `address`.
    unwind::Bytes segment_at(uint64_t address) const;
    bool is_executable(uint64_t address) const;
    // Whether the loader writes to its code.
    bool has_text_relocations() const { return has_text_relocations_; }
    // Where the loader puts the executable page at `offset` of the file.
    std::optional<uint64_t> address_of_code(uint64_t offset) const;

    Elf* handle() const { return elf_.get(); }
    Elf_Scn* section(std::string_view name) const;
    std::string_view name_of(Elf_Scn* section) const;
    // Each is empty if there is no such section.
    unwind::Bytes contents(std::string_view section_name) const;
    AddressRange range_of(std::string_view section_name) const;
    // The PLT, in all its sections.
    std::vector<AddressRange> stub_sections() const;

    // Gives back the pages read so far. They return from the page cache when needed.
    void release_pages() const;

private:
    struct Source {
        Descriptor file;
        Descriptor snapshot;
        Nanos modified = 0;
    };

    ElfFile(std::shared_ptr<const Source> source, std::vector<char> copy);
    static std::unique_ptr<ElfFile> if_valid(ElfFile* file);

    std::shared_ptr<const Source> source_;  // Null for the vDSO.
    Descriptor own_number_;
    std::vector<char> copy_;
    std::unique_ptr<Elf, int (*)(Elf*)> elf_;
    std::span<const uint8_t> image_;
    std::vector<uint8_t> build_id_;
    std::vector<GElf_Phdr> segments_;
    bool is_program_ = false;
    bool has_text_relocations_ = false;
};

std::string to_hex(std::span<const uint8_t> bytes);

}  // namespace fulcrum::binary
