// Writes what can be covered in each module, and then how its tallies grow.
#pragma once

#include "binary/coverage/coverage_plan.h"
#include "collect/recorder.h"

namespace fulcrum::collect {

class CoverageWriter {
public:
    CoverageWriter(recording::Writer& writer, bool counts);

    // `hits` must stay mapped.
    void add(const Module& module, const std::vector<std::string_view>& files, binary::CoveragePlan plan,
             std::span<const uint64_t> hits);
    // Writes what has been hit since the last call.
    void update();

    bool empty() const { return modules_.empty(); }

private:
    struct Tallies {
        uint64_t first;
        binary::Formulas formulas;
        std::span<const uint64_t> hits;
        std::vector<binary::Count> counts = {};
        std::vector<uint64_t> written = {};
        std::vector<uint64_t> hits_seen = {};
    };

    recording::Id file_id(std::string_view path, const Module& module);

    recording::Writer& writer_;
    bool counts_;
    std::map<std::string, recording::Id, std::less<>> files_;
    std::vector<Tallies> modules_;
};

}  // namespace fulcrum::collect
