// Finds or adds the symbols that a recording's ids stand for.
#pragma once

#include "analysis/events/event.h"
#include "analysis/source.h"

namespace fulcrum::analysis {

class SymbolIndex {
public:
    explicit SymbolIndex(Symbols& symbols) : symbols_(symbols) {}

    void begin_recording(const Source& source);

    uint32_t thread(recording::Id id);
    bool has_met(recording::Id thread) const { return threads_.contains(thread); }
    uint32_t function(const Function& function);
    // Outermost first.
    const std::vector<uint32_t>& sampled_places(recording::Id frame);

    struct Callee {
        uint32_t function = 0;
        bool is_part = false;
    };
    Callee callee(uint64_t frame) {
        return frame < callees_.size() && callees_[frame].function != 0 ? callees_[frame] : define_callee(frame);
    }

private:
    Callee define_callee(uint64_t frame);
    uint32_t file(const std::string& path);

    uint32_t place(Symbols::Place place);

    Symbols& symbols_;
    std::map<std::string, uint32_t> files_ = {{"", 0}};
    std::map<std::tuple<std::string, std::string, uint32_t, uint32_t>, uint32_t> functions_;
    std::map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> places_;

    const Source* source_ = nullptr;
    std::unordered_map<recording::Id, uint32_t> threads_;
    std::map<std::tuple<uint32_t, uint32_t, std::string>, uint32_t> tasks_;
    std::unordered_map<recording::Id, std::vector<uint32_t>> sampled_;
    std::vector<Callee> callees_;
};

}  // namespace fulcrum::analysis
