#include "collect/naming/listings.h"

#include <fmt/format.h>

#include "base/ranking.h"
#include "base/short_name.h"
#include "binary/code_quality.h"
#include "binary/loops.h"
#include "binary/names.h"

namespace fulcrum::collect {
namespace {

void add_loops(const binary::ElfFile& file, std::span<const binary::Instruction> code, recording::Listing& listing) {
    const auto loops = binary::loops_in(code);
    for (size_t i = 0; i < loops.size(); ++i) {
        const auto [first, last] = loops[i];
        const auto body = code.subspan(first, last - first + 1);
        const bool is_innermost = i + 1 == loops.size() || loops[i + 1].first > last;
        const auto array =
            (is_innermost ? binary::as_array_loop(file, body) : std::nullopt).value_or(binary::ArrayLoop());
        listing.loops.push_back({static_cast<uint32_t>(first), static_cast<uint32_t>(last), array.element_bytes,
                                 array.vector_bytes, array.has_reduction});
        if (!is_innermost) continue;
        for (const size_t index : binary::divisions_by_invariant(file, body))
            listing.instructions[first + index].traits |= recording::ListedInstruction::divides_by_invariant;
    }
}

}  // namespace

void Listings::write(std::span<const SampledFrame> frames, bool is_last,
                     const std::function<binary::SourceMap*(const Module&)>& map_of) {
    // Each instruction adds microseconds to the wait at the end of a run.
    constexpr size_t most_minor_instructions = 6000;
    constexpr uint64_t largest_function = 1 << 20;
    constexpr Nanos major_share = 100;
    std::map<std::pair<recording::Id, uint64_t>, SampledFrame> by_function;
    Nanos total = 0;
    for (const SampledFrame& frame : frames) {
        total += frame.time;
        const binary::SourceMap* map = map_of(*frame.module);
        if (map == nullptr) continue;
        const uint64_t start = map->bounds_without_debug_info(frame.address).start;
        by_function.try_emplace({frame.module->id, start}, SampledFrame{frame.module, frame.address})
            .first->second.time += frame.time;
    }
    std::vector<SampledFrame> functions;
    functions.reserve(by_function.size());
    for (const auto& [key, function] : by_function) functions.push_back(function);
    put_largest_first(functions, &SampledFrame::time);
    size_t room = is_last ? most_minor_instructions : 0;
    for (const SampledFrame& function : functions) {
        const bool is_major = function.time >= total / major_share && function.time >= 10 * millisecond;
        binary::SourceMap* map = is_major || room != 0 ? map_of(*function.module) : nullptr;
        // Its lines may yet be read.
        if (map == nullptr || (!is_last && map->lines_deferred())) continue;
        const size_t size = write(*function.module, *map, function.address, is_major ? largest_function : 4 * room);
        if (!is_major) room = saturating_sub(room, size);
    }
}

size_t Listings::write(const Module& module, binary::SourceMap& map, uint64_t address, uint64_t most_bytes) {
    const binary::AddressRange bounds = map.bounds_without_debug_info(address);
    if (bounds.end - bounds.start > most_bytes) return 0;
    const std::vector<binary::AddressRange> pieces = map.pieces_around(address);
    if (pieces.empty() || !written_.emplace(&module, pieces.front().start).second) return 0;
    std::vector<binary::Instruction> code;
    for (size_t first = 0, last = 0; first < pieces.size(); first = ++last) {
        while (last + 1 < pieces.size() && pieces[last + 1].start == pieces[last].end) ++last;
        binary::decode(*module.file, {pieces[first].start, pieces[last].end}, code);
    }
    if (code.empty()) return 0;
    recording::Listing listing = {{}, module.id, code.front().address};
    for (const binary::Instruction& one : code)
        listing.instructions.push_back({one.address - code.front().address, one.length, text_of(module, map, one)});
    add_lines(module, map, pieces, listing);
    add_loops(*module.file, code, listing);
    listing.is_unoptimised = !(map.debug_info() != nullptr && map.debug_info()->is_optimised(address) == true) &&
                             binary::looks_unoptimised(*module.file, code);
    writer_.write(listing);
    return code.size();
}

void Listings::add_lines(const Module& module, binary::SourceMap& map, std::span<const binary::AddressRange> pieces,
                         recording::Listing& listing) {
    uint64_t same_until = 0;
    for (recording::ListedInstruction& instruction : listing.instructions) {
        const uint64_t address = listing.start + instruction.offset;
        if (address < same_until) continue;
        while (pieces.size() > 1 && pieces.front().end <= address) pieces = pieces.subspan(1);
        // Without DWARF there is one piece, though Go's tables may have lines.
        same_until = map.debug_info() == nullptr && map.has_go_lines() ? 0 : pieces.front().end;
        for (const binary::Place& place : map.places_at(address)) {
            instruction.places.push_back(catalog_.define(&module, place));
            catalog_.keep_source(&module, place);
        }
    }
}

std::string Listings::text_of(const Module& module, binary::SourceMap& map, const binary::Instruction& instruction) {
    std::string text = binary::disassemble(*module.file, instruction);
    if (!instruction.calls()) return text;
    const binary::Destination destination =
        linkages_.try_emplace(&module, *module.file).first->second.destination_of(instruction);
    const auto* symbol = destination.address != 0 ? map.symbols().find(destination.address) : nullptr;
    const char* name = symbol != nullptr ? symbol->value : destination.imported;
    return name != nullptr ? fmt::format("{} <{}>", text, short_name(binary::source_name(name))) : text;
}

}  // namespace fulcrum::collect
