// What planning a module's probes needs to know of it.
#pragma once

#include "binary/patch/module_plan.h"
#include "binary/source_map.h"
#include "wire/trace/events.h"

namespace fulcrum::collect {

// The reason, or "". `file` is null if it could not be read.
std::string why_not_patchable(const binary::ElfFile* file);

const char* why_patching_failed(wire::ModuleProblem::Cause cause);

// A module's code, read on the calling thread.
class ModuleCode {
public:
    // Unless it is `whole`, only the functions that every trace hooks are read.
    ModuleCode(std::unique_ptr<binary::ElfFile> file, const std::string& path, bool whole);

    const binary::CodeMap& map() const { return map_; }
    const std::string& path() const { return path_; }

    // As reports give them.
    std::string name_of(const binary::Part& part) const;
    std::string_view source_of(const binary::Part& part);

    // With its cold parts.
    uint64_t size_of(const binary::Part& part) const;

private:
    std::string path_;
    std::unique_ptr<binary::ElfFile> file_;
    std::unique_ptr<binary::ElfFile> debug_file_;
    binary::SymbolTable symbols_;
    binary::UnwindTable unwind_table_;
    binary::CodeMap map_;
    std::unique_ptr<binary::SourceMap> sources_;
};

class Recorder;
void warn_of_missing_probes(Recorder& recorder, const std::string& process, wire::ModuleProblem::Cause cause);

}  // namespace fulcrum::collect
