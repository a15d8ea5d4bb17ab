// Finds or adds the symbols that a recording's ids stand for, so that names are the same in every report, page and
// export.
#pragma once

#include <unordered_map>

#include "analysis/reader/recording.h"
#include "analysis/stream/sites.h"
#include "analysis/stream/symbols.h"

namespace fulcrum::analysis {

// Of a frame of a call or a region.
Function called_function(const Catalog& catalog, recording::Id frame);

class SymbolIndex {
public:
    struct Callee {
        uint32_t function = 0;
        uint32_t place = 0;
        bool is_part = false;
        wire::Category category = wire::Category::host;
    };

    explicit SymbolIndex(Symbols& symbols) : symbols_(symbols), sites_(symbols.sites) {}

    void begin_recording(const Recording& recording);
    Symbols& symbols() { return symbols_; }

    uint32_t thread(recording::Id id);
    bool has_met(recording::Id thread) const { return threads_.contains(thread); }
    uint32_t function(const Function& function);
    Sites::Indexes site(recording::Id id) { return sites_.indexes_of(id); }
    // `caller` with a sampled frame on top: several places, where code was inlined.
    uint32_t extend(uint32_t caller, recording::Id frame);
    Callee callee(uint64_t frame) {
        return frame < callees_.size() && callees_[frame].function != 0 ? callees_[frame] : define_callee(frame);
    }

private:
    struct Task {
        uint32_t thread;
        bool is_traced;
    };

    Callee define_callee(uint64_t frame);
    std::vector<uint32_t> sampled_places(recording::Id id);
    uint32_t file(const std::string& path);
    uint32_t place(Symbols::Place place);

    Symbols& symbols_;
    Sites sites_;
    std::map<std::string, uint32_t> files_ = {{"", 0}};
    std::map<std::tuple<std::string, std::string, uint32_t, uint32_t>, uint32_t> functions_;
    std::map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> places_;

    const Recording* recording_ = nullptr;
    std::unordered_map<recording::Id, uint32_t> threads_;
    std::multimap<std::tuple<uint32_t, uint32_t, std::string>, Task> tasks_;
    std::unordered_map<recording::Id, std::vector<uint32_t>> sampled_;
    std::vector<Callee> callees_;
};

}  // namespace fulcrum::analysis
