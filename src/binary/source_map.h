// From an address to functions and lines, by the best that a file offers: DWARF, Go's tables, symbols, or only unwind
// entries.
#pragma once

#include "binary/debug_info.h"
#include "binary/unwind_table.h"

namespace fulcrum::binary {

class SourceMap {
public:
    // May read a great deal, and may download.
    SourceMap(const ElfFile& file, const UnwindTable& unwind_table, const std::string& path);

    // A library's separate and compressed debug info, as distributions ship it, takes a tenth of a second to open even
    // for libc. Its symbols serve until `load_lines` is called.
    bool lines_deferred() const { return lines_deferred_; }
    void load_lines();

    // In DWARF. Go's own tables serve only `places_at`.
    bool has_lines() const { return debug_info_ && !debug_info_->empty(); }
    bool has_go_lines() const { return unwind_table_.go() != nullptr; }
    bool has_symbols() const { return symbols_.has_local_symbols(); }
    std::string missing_split_file() const { return debug_info_ ? debug_info_->missing_split_file() : ""; }

    const SymbolTable& symbols() const { return symbols_; }
    // Null if there is none, or it is deferred.
    DebugInfo* debug_info() { return debug_info_.get(); }

    // Innermost inlined function first. Never empty, and every place has a function.
    std::vector<Place> places_at(uint64_t address);

    // The function around `address`, cut into pieces within which `places_at` does not change. None for a PLT stub.
    std::vector<AddressRange> pieces_around(uint64_t address);

    // Of the function, or of the part of it that holds `address`.
    AddressRange bounds_without_debug_info(uint64_t address) const;

private:
    std::vector<Place> go_places_at(uint64_t address);
    const SourceFunction& function_without_debug_info(uint64_t address);

    const ElfFile& file_;
    const UnwindTable& unwind_table_;
    std::string path_;
    std::unique_ptr<ElfFile> debug_file_;
    SymbolTable symbols_;
    std::unique_ptr<DebugInfo> debug_info_;
    bool lines_deferred_ = false;
    RangeIndex<bool> stubs_;
    std::unordered_map<uint64_t, SourceFunction> functions_by_start_;
    std::unordered_map<std::string_view, SourceFunction> go_functions_;
};

}  // namespace fulcrum::binary
