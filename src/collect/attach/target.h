// A running process as the guardian sees it: its memory, its files, and the copies of the runtime that it has.
#pragma once

#include "binary/elf_file.h"
#include "collect/proc.h"
#include "wire/attach.h"

namespace fulcrum::collect {

// The process has ended, or become another program.
struct TargetGone {};

struct MappedFile {
    std::string path;
    uint64_t bias;
    binary::AddressRange code;
    std::unique_ptr<binary::ElfFile> file;

    bool is_libc() const { return file_name(path).starts_with("libc.so.6"); }
    bool is_loader() const { return file_name(path).starts_with("ld-linux"); }
};

struct RuntimeCopy {
    std::string path;
    uint64_t mailbox;
};

class Target {
public:
    // Throws Failure if its memory is closed.
    explicit Target(int pid);

    int pid() const { return pid_; }
    // Any that is alive, since the main one may have ended.
    int some_thread() const { return thread_; }
    const std::vector<Mapping>& mappings() const { return mappings_; }
    void read_mappings_again() { mappings_ = read_mappings(thread_); }

    bool read(uint64_t address, std::span<std::byte> into) const;
    bool write(uint64_t address, std::span<const std::byte> bytes) const;
    // Throws TargetGone.
    template <class Value>
    Value value_at(uint64_t address) const {
        Value value = {};
        if (!read(address, std::as_writable_bytes(std::span(&value, 1)))) throw TargetGone();
        return value;
    }
    std::string text_at(uint64_t address) const;

    std::vector<MappedFile> files() const;
    std::vector<RuntimeCopy> runtimes() const;
    // Whether a collector is recording through it.
    bool is_recording(const wire::Mailbox& mailbox) const;

    // Where the stub for errands goes: after the code of a module, in the rest of its last page. Throws Failure.
    uint64_t place_of_stub() const;

private:
    int pid_;
    int thread_ = 0;
    Descriptor memory_;
    std::vector<Mapping> mappings_;
};

}  // namespace fulcrum::collect
