#include "collect/attach/target.h"

#include <fcntl.h>
#include <linux/futex.h>

#include "base/failure.h"
#include "collect/attach/halted_thread.h"
#include "collect/naming/modules.h"

namespace fulcrum::collect {

Target::Target(int pid) : pid_(pid) {
    for (const int tid : list_threads(pid)) {
        if (const auto status = thread_ == 0 ? read_status(pid, tid) : std::nullopt; status && !status->is_zombie())
            thread_ = tid;
    }
    memory_ = Descriptor(open(proc_path(thread_, "mem").c_str(), O_RDWR | O_CLOEXEC));
    if (!memory_ && errno != EACCES && errno != EPERM) throw TargetGone();
    if (!memory_) throw Failure("{}", why_memory_is_closed());
    read_mappings_again();
}

bool Target::read(uint64_t address, std::span<std::byte> into) const {
    return pread(memory_.get(), into.data(), into.size(), static_cast<off_t>(address)) == std::ssize(into);
}

bool Target::write(uint64_t address, std::span<const std::byte> bytes) const {
    return pwrite(memory_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) == std::ssize(bytes);
}

std::string Target::text_at(uint64_t address) const {
    std::array<char, 512> text = {};
    read(address, std::as_writable_bytes(std::span(text).first(text.size() - 1)));
    return text.data();
}

std::vector<MappedFile> Target::files() const {
    std::vector<MappedFile> found;
    for (const Mapping& mapping : mappings_) {
        auto file = mapping.executable ? open_mapped(thread_, mapping) : nullptr;
        if (const auto start = file ? file->address_of_code(mapping.offset) : std::nullopt)
            found.push_back({mapping.path, mapping.start - *start, {mapping.start, mapping.end}, std::move(file)});
    }
    return found;
}

std::vector<RuntimeCopy> Target::runtimes() const {
    std::vector<RuntimeCopy> found;
    for (const Mapping& mapping : mappings_) {
        if (mapping.offset != 0 ||
            (!mapping.path.starts_with(injected_runtime) && !file_name(mapping.path).starts_with("libfulcrum-runtime")))
            continue;
        const uint64_t mailbox = mapping.start + value_at<Elf64_Ehdr>(mapping.start).e_entry;
        uint64_t version = 0;
        read(mailbox, std::as_writable_bytes(std::span(&version, 1)));
        // The loader may not have got as far as its addresses.
        if (version == wire::Mailbox::this_version &&
            value_at<uint64_t>(mailbox + offsetof(wire::Mailbox, run)) > mapping.start)
            found.push_back({mapping.path, mailbox});
    }
    return found;
}

bool Target::is_recording(const wire::Mailbox& mailbox) const {
    return mailbox.collector_present != nullptr &&
           (value_at<uint32_t>(reinterpret_cast<uint64_t>(mailbox.collector_present)) & FUTEX_TID_MASK) != 0;
}

uint64_t Target::place_of_stub() const {
    const size_t size = (ErrandStub::code().size() + 63) / 64 * 64;
    // The first two are never unloaded.
    for (const std::string_view wanted : {"libc.so.6", "ld-linux", ""}) {
        for (const Mapping& mapping : mappings_) {
            if (!mapping.executable || !mapping.path.starts_with("/") || !file_name(mapping.path).starts_with(wanted))
                continue;
            const auto file = open_mapped(thread_, mapping);
            const auto start = file ? file->address_of_code(mapping.offset) : std::nullopt;
            if (!start) continue;
            const uint64_t place = mapping.end - size;
            const uint64_t in_file = place - mapping.start + *start;
            const auto overlaps = [&](const GElf_Phdr& segment) {
                return segment.p_type == PT_LOAD && in_file < segment.p_vaddr + segment.p_memsz &&
                       segment.p_vaddr < in_file + size;
            };
            if (std::ranges::none_of(file->segments(), overlaps)) return place;
        }
    }
    throw Failure(
        "None of its files has room for fulcrum's code, or they have been replaced since it started. Run fulcrum with "
        "sudo, or launch the program under it.");
}

}  // namespace fulcrum::collect
