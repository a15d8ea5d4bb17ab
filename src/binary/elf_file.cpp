#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "wire/basics.h"

namespace fulcrum::binary {
namespace {

unwind::Bytes bytes_of(const GElf_Phdr& segment, std::span<const uint8_t> image) {
    if (segment.p_offset > image.size()) return {};
    return {image.data() + segment.p_offset, std::min(segment.p_filesz, image.size() - segment.p_offset),
            segment.p_vaddr};
}

std::optional<uint64_t> dynamic_value(const unwind::Bytes& dynamic, int64_t tag) {
    for (unwind::Cursor in(dynamic); in.more(); in.fixed<uint64_t>()) {
        if (in.fixed<int64_t>() == tag) return in.fixed<uint64_t>();
    }
    return std::nullopt;
}

}  // namespace

ElfFile::ElfFile(Descriptor file, std::vector<char> copy)
    : file_(std::move(file)), copy_(std::move(copy)), elf_(nullptr, elf_end) {
    elf_version(EV_CURRENT);
    elf_.reset(file_ ? elf_begin(file_.get(), ELF_C_READ_MMAP, nullptr) : elf_memory(copy_.data(), copy_.size()));
    GElf_Ehdr header = {};
    if (gelf_getehdr(handle(), &header) == nullptr || gelf_getclass(handle()) != ELFCLASS64) return;
    size_t size = 0;
    const char* start = elf_rawfile(handle(), &size);
    image_ = {reinterpret_cast<const uint8_t*>(start), size};

    const void* id = nullptr;
    if (const ssize_t length = dwelf_elf_gnu_build_id(handle(), &id); length > 0) {
        build_id_.assign(static_cast<const uint8_t*>(id), static_cast<const uint8_t*>(id) + length);
    }
    is_program_ = header.e_type == ET_EXEC;
    GElf_Phdr segment = {};
    for (int i = 0; gelf_getphdr(handle(), i, &segment) != nullptr; ++i) {
        segments_.push_back(segment);
        if (segment.p_type != PT_DYNAMIC) continue;
        const unwind::Bytes dynamic = bytes_of(segment, image_);
        // Linkers give DT_DEBUG to programs alone. PT_INTERP would not do, since libc has one.
        if (dynamic_value(dynamic, DT_DEBUG)) is_program_ = true;
        has_text_relocations_ =
            dynamic_value(dynamic, DT_TEXTREL) || (dynamic_value(dynamic, DT_FLAGS).value_or(0) & DF_TEXTREL) != 0;
    }
    struct stat status = {};
    if (fstat(file_.get(), &status) == 0) modified_ = from_timespec(status.st_mtim);
}

std::unique_ptr<ElfFile> ElfFile::if_valid(ElfFile* file) {
    std::unique_ptr<ElfFile> owned(file);
    return owned->image_.empty() ? nullptr : std::move(owned);
}

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
    Descriptor file = open_regular_file(path);
    return file ? if_valid(new ElfFile(std::move(file), {})) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::reopen() const {
    Descriptor copy(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0));
    return copy ? if_valid(new ElfFile(std::move(copy), {})) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::vdso() {
    const auto* start = reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));
    if (start == nullptr) return nullptr;
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(start);
    return if_valid(new ElfFile(Descriptor(), {start, start + header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)}));
}

unwind::Bytes ElfFile::segment_at(uint64_t address) const {
    for (const GElf_Phdr& segment : segments_) {
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) return bytes_of(segment, image_);
    }
    return {};
}

bool ElfFile::is_executable(uint64_t address) const {
    return std::ranges::any_of(segments_, [&](const GElf_Phdr& segment) {
        return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
               address - segment.p_vaddr <= segment.p_filesz;
    });
}

std::optional<uint64_t> ElfFile::address_of_code(uint64_t offset) const {
    for (const GElf_Phdr& segment : segments_) {
        const bool is_code = segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0;
        if (is_code && offset + page_size > segment.p_offset && offset < segment.p_offset + segment.p_filesz) {
            return segment.p_vaddr - segment.p_offset + offset;
        }
    }
    return std::nullopt;
}

std::string_view ElfFile::name_of(Elf_Scn* section) const {
    size_t names = 0;
    GElf_Shdr header = {};
    if (elf_getshdrstrndx(handle(), &names) != 0 || gelf_getshdr(section, &header) == nullptr) return "";
    const char* name = header.sh_type != SHT_NOBITS ? elf_strptr(handle(), names, header.sh_name) : nullptr;
    return name != nullptr ? name : "";
}

Elf_Scn* ElfFile::section(std::string_view name) const {
    Elf_Scn* found = nullptr;
    while ((found = elf_nextscn(handle(), found)) != nullptr && name_of(found) != name) {
    }
    return found;
}

AddressRange ElfFile::range_of(std::string_view section_name) const {
    GElf_Shdr header = {};
    gelf_getshdr(section(section_name), &header);
    return {header.sh_addr, header.sh_addr + header.sh_size};
}

std::vector<AddressRange> ElfFile::stub_sections() const {
    std::vector<AddressRange> ranges;
    for (const char* name : {".plt", ".plt.sec", ".plt.got", ".iplt"}) {
        if (section(name) != nullptr) ranges.push_back(range_of(name));
    }
    return ranges;
}

void ElfFile::release_pages() const {
    // Where libelf could not map the file it holds a heap copy, which is never aligned to a page.
    if (file_ && reinterpret_cast<uintptr_t>(image_.data()) % page_size == 0) {
        madvise(const_cast<uint8_t*>(image_.data()), image_.size(), MADV_DONTNEED);
    }
}

std::string to_hex(std::span<const uint8_t> bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

}  // namespace fulcrum::binary
