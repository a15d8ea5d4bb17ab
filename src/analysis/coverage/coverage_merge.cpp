#include "analysis/coverage/coverage_merge.h"

#include "recording/tally_writer.h"

namespace fulcrum::analysis {

void write_records(const CodeCoverage& sum, recording::Writer& writer) {
    writer.write(recording::CoverageSettings{{}, sum.counts});
    for (recording::Id id = 1; id < sum.files.size(); ++id) {
        const CoveredFile& file = sum.files[id];
        writer.write(recording::CoveredFile{{}, id, file.path, file.has_text, file.is_newer, file.text});
    }
    std::vector<uint64_t> tallies;
    for (const CoveredFunction& function : sum.functions) {
        recording::CoveredFunction record = {{}, function.name, function.module, function.file, function.line};
        tallies.push_back(function.calls);
        for (const auto& [place, count] : function.lines) {
            record.lines.push_back({place.first, place.second});
            tallies.push_back(count);
        }
        for (const auto& [shape, copy] : function.copies) {
            recording::CodeCopy& written = record.copies.emplace_back(recording::CodeCopy{shape[0]});
            for (const CoveredLine& block : copy.blocks) {
                written.blocks.push_back({block.file, block.line});
                tallies.push_back(block.count);
            }
            for (const CoveredBranch& branch : copy.branches) {
                written.branches.push_back({branch.file, branch.line});
                tallies.insert(tallies.end(), {branch.taken, branch.not_taken});
            }
        }
        writer.write(record);
    }
    recording::TallyWriter out(writer);
    for (size_t i = 0; i < tallies.size(); ++i) out.add(i, tallies[i]);
    out.flush();
}

}  // namespace fulcrum::analysis
