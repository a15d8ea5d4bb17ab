#include "binary/source_map.h"

#include "binary/debug_files.h"
#include "binary/names.h"

namespace fulcrum::binary {

SourceMap::SourceMap(const ElfFile& file, const UnwindTable& unwind_table, const std::string& path)
    : file_(file),
      unwind_table_(unwind_table),
      path_(path),
      debug_file_(has_debug_info(file) ? nullptr : find_debug_file(file, path)),
      symbols_(file, debug_file_.get()) {
    GElf_Shdr info = {};
    lines_deferred_ = debug_file_ && !file.is_program() &&
                      gelf_getshdr(debug_file_->section(".debug_info"), &info) != nullptr &&
                      (info.sh_flags & SHF_COMPRESSED) != 0;
    if (!lines_deferred_) load_lines();
    for (const AddressRange& range : file.stub_sections()) stubs_.add(range, true);
    stubs_.sort();
}

void SourceMap::load_lines() {
    lines_deferred_ = false;
    const ElfFile& fullest = debug_file_ ? *debug_file_ : file_;
    if (has_debug_info(fullest)) debug_info_ = std::make_unique<DebugInfo>(fullest, symbols_, path_);
}

AddressRange SourceMap::bounds_without_debug_info(uint64_t address) const {
    if (const auto* stubs = stubs_.find(address)) return stubs->range;
    if (const auto* symbol = symbols_.find(address)) return symbol->range;
    if (const auto bounds = unwind_table_.go() != nullptr ? unwind_table_.go()->bounds_at(address) : std::nullopt)
        return *bounds;
    if (const auto entry = unwind_table_.find(address)) return {entry->start, entry->start + entry->size};
    // Nothing says where the function begins, so neighbours are grouped.
    constexpr uint64_t group = 256;
    return {address / group * group, address / group * group + group};
}

const SourceFunction& SourceMap::function_without_debug_info(uint64_t address) {
    const uint64_t start = bounds_without_debug_info(address).start;
    const auto [entry, added] = functions_by_start_.try_emplace(start);
    if (added) {
        const auto* symbol = symbols_.find(address);
        entry->second.name = stubs_.find(address) != nullptr ? "[plt]"
                             : symbol != nullptr             ? source_name(symbol->value)
                                                             : name_by_offset(file_name(path_), start);
        if (std::string all = symbols_.folded_name(start); !all.empty()) entry->second.name = std::move(all);
    }
    return entry->second;
}

std::vector<Place> SourceMap::go_places_at(uint64_t address) {
    std::vector<Place> places;
    if (unwind_table_.go() == nullptr) return places;
    for (const GoTable::Call& call : unwind_table_.go()->calls_at(address)) {
        const auto [entry, added] = go_functions_.try_emplace(call.function);
        if (added) entry->second = {within_limit(std::string(call.function)), call.file, call.first_line};
        places.push_back({&entry->second, call.file, call.line});
    }
    return places;
}

std::vector<Place> SourceMap::places_at(uint64_t address) {
    std::vector<Place> places = debug_info_ ? debug_info_->places_at(address) : std::vector<Place>();
    if (places.empty()) places = go_places_at(address);
    if (places.empty()) places.emplace_back();
    for (Place& place : places) {
        if (place.function == nullptr || place.function->name.empty())
            place.function = &function_without_debug_info(address);
    }
    return places;
}

std::vector<AddressRange> SourceMap::pieces_around(uint64_t address) {
    if (stubs_.find(address) != nullptr) return {};
    const AddressRange bounds = bounds_without_debug_info(address);
    return debug_info_ ? debug_info_->pieces_around(address, bounds) : std::vector{bounds};
}

}  // namespace fulcrum::binary
