// Copies the machine code of the sampled functions into the recording. It runs on the symbolizer's thread.
#pragma once

#include "binary/linkage.h"
#include "binary/source_map.h"
#include "collect/naming/catalog_writer.h"

namespace fulcrum::collect {

// A frame in a module, and the processor time of the samples that ended in it.
struct SampledFrame {
    const Module* module = nullptr;
    uint64_t address = 0;
    Nanos time = 0;
};

class Listings {
public:
    Listings(recording::Writer& writer, CatalogWriter& catalog) : writer_(writer), catalog_(catalog) {}

    // Every function with much of the time. If `is_last`, a few of the others too.
    void write(std::span<const SampledFrame> frames, bool is_last,
               const std::function<binary::SourceMap*(const Module&)>& map_of);

private:
    // Returns the number of instructions.
    size_t write(const Module& module, binary::SourceMap& map, uint64_t address, uint64_t most_bytes);
    void add_lines(const Module& module, binary::SourceMap& map, std::span<const binary::AddressRange> pieces,
                   recording::Listing& listing);
    std::string text_of(const Module& module, binary::SourceMap& map, const binary::Instruction& instruction);

    recording::Writer& writer_;
    CatalogWriter& catalog_;
    std::set<std::pair<const Module*, uint64_t>> written_;
    std::map<const Module*, binary::Linkage> linkages_;
};

}  // namespace fulcrum::collect
