#include "analysis/coverage/coverage_totals.h"

#include <fmt/format.h>

namespace fulcrum::analysis {
namespace {

void reduce_to_verdicts(CoveredFunction& function) {
    const auto reduce = [](uint64_t& count) { count = std::min<uint64_t>(count, 1); };
    reduce(function.calls);
    for (auto& [place, count] : function.lines) reduce(count);
    for (auto& [shape, copy] : function.copies) {
        for (CoveredLine& block : copy.blocks) reduce(block.count);
        for (CoveredBranch& branch : copy.branches) {
            reduce(branch.taken);
            reduce(branch.not_taken);
        }
    }
}

}  // namespace

void CoverageTotals::take(recording::CoveredFile& record) {
    const auto [entry, added] = files_.try_emplace(record.path, static_cast<uint32_t>(coverage_.files.size()));
    if (added) coverage_.files.push_back({record.path});
    numbering_.files[record.id] = entry->second;
    CoveredFile& file = coverage_.files[entry->second];
    if (!record.has_text) return;
    if (file.has_text && file.text != record.text) edited_between_.insert(file.path);
    file = {file.path, true, record.is_newer, std::move(record.text)};
}

void CoverageTotals::take(const recording::CoveredFunction& record) {
    const uint32_t home = numbering_.files[record.file];
    CoveredFunction& function = functions_
                                    .try_emplace({home, record.line, record.name, home == 0 ? record.module : ""},
                                                 CoveredFunction{record.name, record.module, home, record.line})
                                    .first->second;
    std::vector<uint64_t*>& tallies = numbering_.tallies;
    tallies.push_back(&function.calls);
    for (const auto& [file, line] : record.lines) tallies.push_back(&function.lines[{numbering_.files[file], line}]);
    for (const recording::CodeCopy& recorded : record.copies) {
        // Options choose which blocks and branches of the same code are recorded.
        const std::array<uint64_t, 3> shape = {recorded.shape, recorded.blocks.size(), recorded.branches.size()};
        const auto [entry, added] = function.copies.try_emplace(shape);
        CoveredFunction::Copy& copy = entry->second;
        if (added) {
            for (const auto& [file, line] : recorded.blocks) copy.blocks.push_back({numbering_.files[file], line});
            for (const auto& [file, line] : recorded.branches) copy.branches.push_back({numbering_.files[file], line});
        }
        for (CoveredLine& block : copy.blocks) tallies.push_back(&block.count);
        for (CoveredBranch& branch : copy.branches) tallies.insert(tallies.end(), {&branch.taken, &branch.not_taken});
    }
}

Events CoverageTotals::begin_recording(const Recording& recording) {
    numbering_ = {};
    return recording.catalog().start.mode == "coverage" ? Events{Event::coverage} : Events();
}

void CoverageTotals::coverage(recording::AnyRecord& record) {
    if (const auto* settings = std::get_if<recording::CoverageSettings>(&record)) {
        coverage_.counts = coverage_.counts && settings->counts;
        any_counts_ = any_counts_ || settings->counts;
    }
    if (auto* file = std::get_if<recording::CoveredFile>(&record)) take(*file);
    if (const auto* function = std::get_if<recording::CoveredFunction>(&record)) take(*function);
    if (const auto* tallied = std::get_if<recording::Tallied>(&record)) {
        uint64_t tally = 0;
        for (size_t i = 0; i < std::min(tallied->steps.size(), tallied->amounts.size()); ++i) {
            tally += tallied->steps[i];
            if (tally < numbering_.tallies.size()) *numbering_.tallies[tally] += tallied->amounts[i];
        }
    }
}

void CoverageTotals::finish(Profile& profile) {
    if (profile.mode != "coverage") return;
    std::vector<std::string>& warnings = profile.warnings;
    if (any_counts_ && !coverage_.counts)
        warnings.emplace_back("Only some of the recordings were made with --counts, so no counts are shown.");
    if (const size_t count = edited_between_.size()) {
        warnings.push_back(fmt::format(
            "{}{} changed between the recordings, so their sum mixes the lines of different versions. Sum only "
            "recordings of one version.",
            *edited_between_.begin(), count > 1 ? fmt::format(" and {} more", count - 1) : ""));
    }
    coverage_.counts = coverage_.counts && any_counts_;
    for (auto& [key, function] : functions_) {
        if (!coverage_.counts) reduce_to_verdicts(function);
        coverage_.functions.push_back(std::move(function));
    }
    if (coverage_.functions.empty() && !profile.emptiness_explained)
        warnings.emplace_back(
            "Nothing was covered: the options leave no function, or all the code is in system headers.");
    profile.coverage = std::move(coverage_);
}

}  // namespace fulcrum::analysis
