// Samples as Perfetto's own profiler writes them, on a sequence of their own whose stacks can be forgotten.
#pragma once

#include <protozero/pbf_writer.hpp>

#include <unordered_map>

#include "analysis/stream/sink.h"

namespace fulcrum::present::perfetto {

class SampleWriter {
public:
    SampleWriter(const analysis::Symbols& symbols, std::string& bytes) : symbols_(symbols), bytes_(bytes) {}

    // Of several, the longest holds.
    void set_period(Nanos period) { period_ = std::max(period_, period != 0 ? period : millisecond); }
    void write(const analysis::Sample& sample);
    void forget_stacks() {
        written_.clear();
        left_over_.clear();
    }

private:
    static constexpr uint32_t sequence = 2;

    void write_one(const analysis::Sample& sample, Nanos time);
    void begin_sequence();
    void intern_stack(uint32_t stack);
    void intern_place(protozero::pbf_writer& data, uint32_t id);
    // False if it was written already.
    bool is_new(uint32_t table, uint32_t id);

    const analysis::Symbols& symbols_;
    std::string& bytes_;
    Nanos period_ = 1;
    std::unordered_map<uint32_t, Nanos> left_over_;  // By stack.
    std::map<uint32_t, std::vector<bool>> written_;
    std::map<std::string, uint32_t> modules_;
    std::vector<uint32_t> places_;
};

void intern_text(protozero::pbf_writer& data, uint32_t table, uint32_t id, const std::string& text);

}  // namespace fulcrum::present::perfetto
