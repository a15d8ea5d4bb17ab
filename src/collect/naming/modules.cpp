#include "collect/naming/modules.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/source_paths.h"
#include "wire/attach.h"
#include "wire/events.h"

namespace fulcrum::collect {
namespace {

using binary::ElfFile;

constexpr const char* vdso_name = "[vdso]";
constexpr std::string_view deleted_mark = " (deleted)";

std::string without_deleted_mark(const std::string& path) {
    return path.ends_with(deleted_mark) ? path.substr(0, path.size() - deleted_mark.size()) : path;
}

}  // namespace

std::unique_ptr<ElfFile> open_mapped(int pid, const Mapping& mapping) {
    if (mapping.path == vdso_name) return ElfFile::vdso();
    if (!mapping.path.starts_with("/")) return nullptr;
    if (!mapping.path.ends_with(deleted_mark)) {
        // The process may have another root, or be gone already.
        auto file = ElfFile::open(proc_path(pid, "root") + mapping.path);
        return file ? std::move(file) : ElfFile::open(mapping.path);
    }
    return ElfFile::open(program_of(pid) == mapping.path
                             ? proc_path(pid, "exe")
                             : proc_path(pid, fmt::format("map_files/{:x}-{:x}", mapping.start, mapping.end)));
}

Modules::Modules(recording::Writer& writer, const std::string& runtime_path)
    : writer_(writer), runtime_path_(runtime_path), runtime_folder_(std::filesystem::path(runtime_path).parent_path()) {
    if (const auto runtime = ElfFile::open(runtime_path))
        runtime_key_ = wire::module_key(runtime->build_id(), runtime_path);
}

const Module& Modules::loaded(int pid, const std::string& path, std::span<const uint8_t> build_id, uint64_t address) {
    const uint64_t key = wire::module_key(build_id, path);
    if (const auto known = by_key_.find(key); known != by_key_.end()) return known->second;
    const auto is_same = [&](const std::unique_ptr<ElfFile>& file) {
        return file && (build_id.empty() || std::ranges::equal(file->build_id(), build_id));
    };
    if (path.starts_with("linux-vdso")) return add(key, vdso_name, build_id, ElfFile::vdso());
    if (path.starts_with(wire::injected_prefix)) {
        auto file = ElfFile::open(key == runtime_key_ ? runtime_path_ : runtime_folder_ + "/" + injected_plugin);
        return add(key, injected_runtime.data(), build_id, is_same(file) ? std::move(file) : nullptr);
    }
    if (auto file = path.starts_with("/") ? ElfFile::open(path) : nullptr; is_same(file))
        return add(key, path, build_id, std::move(file));
    for (const Mapping& mapping : read_mappings(pid)) {
        if (address < mapping.start || address >= mapping.end) continue;
        if (auto file = open_mapped(pid, mapping); is_same(file))
            return add(key, without_deleted_mark(mapping.path), build_id, std::move(file));
    }
    // The process has ended or unloaded it, and a relative path most likely starts from the folder that we share.
    auto file = ElfFile::open(path);
    return add(key, without_deleted_mark(path), build_id, is_same(file) ? std::move(file) : nullptr);
}

const Module* Modules::mapped(int pid, const Mapping& mapping) {
    auto file = mapping.path.starts_with(injected_runtime) ? open_injected(mapping.path) : open_mapped(pid, mapping);
    if (!file) return nullptr;
    const std::vector<uint8_t> build_id = file->build_id();
    const uint64_t key = wire::module_key(build_id, mapping.path);
    if (const auto known = by_key_.find(key); known != by_key_.end()) return &known->second;
    return &add(key, without_deleted_mark(mapping.path), build_id, std::move(file));
}

// Its name has the build id. Only root could open the memory file itself.
std::unique_ptr<ElfFile> Modules::open_injected(const std::string& name) const {
    const size_t start = injected_runtime.find(':') + 1;
    auto file = ElfFile::open(runtime_folder_ + "/" + name.substr(start, name.find(':', start) - start));
    return file && name.find(binary::to_hex(file->build_id())) != std::string::npos ? std::move(file) : nullptr;
}

const Module& Modules::python() {
    const std::string name = "[python]";
    const uint64_t key = wire::module_key({}, name);
    return by_key_.contains(key) ? by_key_[key] : add(key, name, {}, nullptr);
}

const PythonFunction* Modules::python_function(std::span<const std::byte> bytes) {
    std::optional<PythonFunction> parsed = PythonFunction::parse(bytes);
    if (!parsed) return nullptr;
    parsed->number = static_cast<uint32_t>(python_numbers_.size() + 1);
    const auto [entry, added] = python_functions_.try_emplace(parsed->key, *parsed);
    if (added) python_numbers_.push_back(&entry->second);
    return &entry->second;
}

const Module& Modules::add(uint64_t key, const std::string& path, std::span<const uint8_t> build_id,
                           std::unique_ptr<ElfFile> file) {
    // A script may copy the next build over this one. A larger file is read in place, for as long as it stays the same.
    constexpr size_t largest_snapshot = 32 << 20;
    constexpr size_t most_in_snapshots = 256 << 20;
    const bool is_packaged = is_system_program(path) || owner_of_library(path) != Owner::user;
    const size_t size = file ? file->image().size() : 0;
    if (file && !is_packaged && size <= largest_snapshot && in_snapshots_ + size <= most_in_snapshots) {
        if (auto copy = file->snapshot()) {
            file = std::move(copy);
            in_snapshots_ += size;
        }
    }
    Module& module = by_key_[key];
    module = {
        static_cast<recording::Id>(by_key_.size()),
        key,
        path,
        key == runtime_key_ || path.starts_with(injected_runtime) || path.starts_with(runtime_folder_ + "/libfulcrum-"),
        std::move(file),
        nullptr};
    if (module.file) module.unwind_table = std::make_unique<binary::UnwindTable>(*module.file);
    if (!module.is_runtime) writer_.write(recording::Module{{}, module.id, path, binary::to_hex(build_id)});
    return module;
}

}  // namespace fulcrum::collect
