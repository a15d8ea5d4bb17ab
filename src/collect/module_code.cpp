#include "collect/module_code.h"

#include "binary/debug_files.h"
#include "binary/names.h"
#include "collect/recorder.h"

namespace fulcrum::collect {

std::string why_not_patchable(const binary::ElfFile* file) {
    if (file == nullptr) return "its file cannot be read, or has been replaced";
    if (file->section(".text") == nullptr) return "it has no section headers, so its relocations cannot be read";
    return file->has_text_relocations() ? "the loader rewrites its code; build it with -fPIC" : "";
}

const char* why_patching_failed(wire::ModuleProblem::Cause cause) {
    switch (cause) {
        case wire::ModuleProblem::no_room: return "no memory near it was free for trampolines. Raise `ulimit -v`";
        case wire::ModuleProblem::not_writable:
            return "the system forbids changing code in memory, as SELinux and systemd's MemoryDenyWriteExecute do. "
                   "`fulcrum sample` changes none";
        default: return "its code in memory differs from its file. Another tracer may have probes in it";
    }
}

ModuleCode::ModuleCode(std::unique_ptr<binary::ElfFile> file, const std::string& path, bool whole)
    : path_(path),
      file_(std::move(file)),
      debug_file_(whole && file_->section(".symtab") == nullptr ? binary::find_debug_file(*file_, path) : nullptr),
      symbols_(*file_, debug_file_.get()),
      unwind_table_(*file_),
      map_(*file_, symbols_, unwind_table_, whole ? binary::CodeMap::Filter() : binary::is_hook) {}

std::string ModuleCode::name_of(const binary::Part& part) const {
    if (std::string all = symbols_.folded_name(part.range.start); !all.empty()) return all;
    return part.symbol != nullptr ? binary::source_name(part.symbol)
                                  : binary::name_by_offset(file_name(path_), part.range.start);
}

std::string_view ModuleCode::source_of(const binary::Part& part) {
    if (!sources_) {
        sources_ = std::make_unique<binary::SourceMap>(*file_, unwind_table_, path_);
        if (sources_->lines_deferred()) sources_->load_lines();
    }
    const binary::Place place = sources_->places_at(part.range.start).back();
    return place.function->file.empty() ? place.file : place.function->file;
}

uint64_t ModuleCode::size_of(const binary::Part& part) const {
    uint64_t size = part.range.end - part.range.start;
    for (const uint32_t cold : part.cold_parts) size += size_of(map_.parts()[cold]);
    return size;
}

void warn_of_missing_probes(Recorder& recorder, const std::string& process, wire::ModuleProblem::Cause cause) {
    recorder.warn("modules without probes",
                  "Probes could not be put into " + process + ", since " + why_patching_failed(cause) + ".");
}

}  // namespace fulcrum::collect
