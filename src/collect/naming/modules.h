// The files whose code has been met, each opened once however many processes map it.
#pragma once

#include <map>

#include "binary/unwind_table.h"
#include "collect/naming/python_code.h"
#include "collect/proc.h"
#include "recording/writer.h"

namespace fulcrum::collect {

// Does not change once made, so any thread may use it.
struct Module {
    recording::Id id = 0;
    uint64_t key = 0;
    std::string path;
    bool is_runtime = false;  // Or one of its plugins.
    // Both null if the file was gone or had been replaced.
    std::unique_ptr<binary::ElfFile> file;
    std::unique_ptr<binary::UnwindTable> unwind_table;
};

// Null unless it is of an ELF file that can be read.
std::unique_ptr<binary::ElfFile> open_mapped(int pid, const Mapping& mapping);

// What the memory file of an injected runtime is called in the process's mappings.
constexpr std::string_view injected_runtime = "/memfd:libfulcrum-";
// The only one that can start in a process which is running.
constexpr const char* injected_plugin = "libfulcrum-python.so";

class Modules {
public:
    Modules(recording::Writer& writer, const std::string& runtime_path);

    // A module as the loader of process `pid` names it. `address` is inside it there.
    const Module& loaded(int pid, const std::string& path, std::span<const uint8_t> build_id, uint64_t address);

    // Null for a mapping that is not of an ELF file.
    const Module* mapped(int pid, const Mapping& mapping);

    // What all Python code counts as being in.
    const Module& python();
    // `bytes` is an unwind::PythonCode. Null if it makes no sense.
    const PythonFunction* python_function(std::span<const std::byte> bytes);
    const PythonFunction* python_function(uint32_t number) const {
        return number - 1 < python_numbers_.size() ? python_numbers_[number - 1] : nullptr;
    }

private:
    std::unique_ptr<binary::ElfFile> open_injected(const std::string& name) const;
    const Module& add(uint64_t key, const std::string& path, std::span<const uint8_t> build_id,
                      std::unique_ptr<binary::ElfFile> file);

    recording::Writer& writer_;
    std::string runtime_path_;
    uint64_t runtime_key_ = 0;
    size_t in_snapshots_ = 0;
    std::string runtime_folder_;
    std::map<uint64_t, PythonFunction> python_functions_;
    std::vector<const PythonFunction*> python_numbers_;
    std::map<uint64_t, Module> by_key_;
};

}  // namespace fulcrum::collect
