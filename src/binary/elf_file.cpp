#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <csignal>
#include <mutex>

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

Nanos modified_time_of(const Descriptor& file) {
    struct stat status = {};
    return fstat(file.get(), &status) == 0 ? from_timespec(status.st_mtim) : 0;
}

// `cp` empties a file before it writes to it, and a mapping of that file then faults.
void read_zeros_past_ends() {
    struct sigaction action = {};
    if (sigaction(SIGBUS, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int signal, siginfo_t* info, void* /*context*/) {
        void* page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(info->si_addr) / page_size() * page_size());
        if (info->si_code == BUS_ADRERR &&
            mmap(page, page_size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page)
            return;
        static_cast<void>(std::signal(signal, SIG_DFL));
        static_cast<void>(raise(signal));
    };
    sigaction(SIGBUS, &action, nullptr);
}

}  // namespace

ElfFile::ElfFile(std::shared_ptr<const Source> source, std::vector<char> copy)
    : source_(std::move(source)), copy_(std::move(copy)), elf_(nullptr, elf_end) {
    static std::once_flag prepared;
    std::call_once(prepared, [] {
        elf_version(EV_CURRENT);
        read_zeros_past_ends();
    });
    if (!source_) {
        elf_.reset(elf_memory(copy_.data(), copy_.size()));
    } else if (!source_->snapshot) {
        elf_.reset(elf_begin(source_->file.get(), ELF_C_READ_MMAP, nullptr));
    } else {
        // libdw looks for related files beside the one that the descriptor leads to, once the copy has been mapped.
        own_number_ = Descriptor(fcntl(source_->snapshot.get(), F_DUPFD_CLOEXEC, 0));
        elf_.reset(elf_begin((own_number_ ? own_number_ : source_->snapshot).get(), ELF_C_READ_MMAP, nullptr));
        if (own_number_) dup3(source_->file.get(), own_number_.get(), O_CLOEXEC);
    }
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
}

std::unique_ptr<ElfFile> ElfFile::if_valid(ElfFile* file) {
    std::unique_ptr<ElfFile> owned(file);
    return owned->image_.empty() ? nullptr : std::move(owned);
}

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
    Descriptor file = open_regular_file(path);
    if (!file) return nullptr;
    const Nanos modified = modified_time_of(file);
    return if_valid(new ElfFile(std::make_shared<Source>(Source{std::move(file), Descriptor(), modified}), {}));
}

std::unique_ptr<ElfFile> ElfFile::reopen() const {
    return source_ && !has_changed() ? if_valid(new ElfFile(source_, {})) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::snapshot() const {
    if (!source_) return nullptr;
    Source source = {Descriptor(fcntl(source_->file.get(), F_DUPFD_CLOEXEC, 0)),
                     Descriptor(memfd_create("module", MFD_CLOEXEC)), modified()};
    if (is_scarce(source.snapshot)) return nullptr;
    for (off_t at = 0; at < std::ssize(image_);) {
        if (sendfile(source.snapshot.get(), source.file.get(), &at, image_.size() - at) <= 0) return nullptr;
    }
    return has_changed() ? nullptr : if_valid(new ElfFile(std::make_shared<Source>(std::move(source)), {}));
}

bool ElfFile::has_changed() const {
    return source_ && !source_->snapshot && modified_time_of(source_->file) != source_->modified;
}

std::unique_ptr<ElfFile> ElfFile::vdso() {
    const auto* start = reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));
    if (start == nullptr) return nullptr;
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(start);
    return if_valid(new ElfFile(nullptr, {start, start + header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)}));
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
        if (is_code && offset + page_size() > segment.p_offset && offset < segment.p_offset + segment.p_filesz) {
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

unwind::Bytes ElfFile::contents(std::string_view section_name) const {
    const Elf_Data* data = elf_getdata(section(section_name), nullptr);
    if (data == nullptr || data->d_buf == nullptr) return {};
    return {static_cast<const uint8_t*>(data->d_buf), data->d_size, 0};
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
    if (source_ && reinterpret_cast<uintptr_t>(image_.data()) % page_size() == 0) {
        madvise(const_cast<uint8_t*>(image_.data()), image_.size(), MADV_DONTNEED);
    }
}

std::string to_hex(std::span<const uint8_t> bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

}  // namespace fulcrum::binary
