// Finds the functions and lines that the options name in one module.
#pragma once

#include "binary/source_map.h"
#include "collect/causal/selection.h"
#include "collect/naming/modules.h"

namespace fulcrum::collect {

// Whether a user who types `wanted` means the function `name`. Scopes and template arguments may be left out.
bool is_called(const std::string& name, const std::string& wanted);

class CodeSearch {
public:
    struct Function {
        uint32_t address;
        std::string name;
    };

    // Debug info is read only for code that may be the user's own.
    CodeSearch(const Module& module, std::unique_ptr<binary::ElfFile> file, bool is_program);

    bool has_lines() const { return source_ && source_->has_lines(); }

    // Those that can be called, and whose symbols contain `part`.
    std::vector<Function> functions(std::string_view part = "") const;
    std::vector<Function> functions_called(const std::string& wanted) const;
    std::vector<uint64_t> inlined_calls(const std::string& wanted);
    binary::DebugInfo::LineStarts starts_of(const SourceLine& line);

private:
    const binary::SymbolTable& symbols() const { return source_ ? source_->symbols() : *symbols_; }
    binary::DebugInfo* debug_info();

    std::unique_ptr<binary::ElfFile> file_;
    std::unique_ptr<binary::SourceMap> source_;
    std::unique_ptr<binary::SymbolTable> symbols_;  // Without a source map.
};

}  // namespace fulcrum::collect
