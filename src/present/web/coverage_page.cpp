#include <fmt/format.h>

#include "base/short_name.h"
#include "base/text.h"
#include "present/report/format.h"
#include "present/sections/coverage.h"
#include "present/web/html.h"
#include "present/web/pages.h"

namespace fulcrum::present {
namespace {

using analysis::CodeCoverage;
using analysis::CoveredFile;

Json numbers_of(const analysis::Shares& shares) {
    const auto pair = [](const analysis::Share& share) { return Json{share.covered, share.total}; };
    return {{"lines", pair(shares.lines)},
            {"functions", pair(shares.functions)},
            {"branches", pair(shares.branches)},
            {"blocks", pair(shares.blocks)}};
}

Json file_row(const CoveredFile& file) {
    Json branches = Json::array();
    for (const auto& [line, branch] : file.branches) branches.push_back({line, branch.taken, branch.not_taken});
    return {{"path", file.path},       {"shares", numbers_of(file.shares)}, {"text", lines_of(file.text)},
            {"lines", file.lines},     {"branches", std::move(branches)},   {"excluded", file.excluded},
            {"changed", Json::array()}};
}

Json tables_of_coverage(const CodeCoverage& coverage) {
    Json tables = {
        {"counts", coverage.counts}, {"root", coverage.root()}, {"files", Json::array()}, {"functions", Json::array()}};
    for (const CoveredFile* file : coverage.sources()) tables["files"].push_back(file_row(*file));
    for (const analysis::CoveredFunction& function : coverage.functions) {
        tables["functions"].push_back({{"name", function.name},
                                       {"label", short_name(function.name)},
                                       {"module", function.module},
                                       {"file", coverage.files[function.file].path},
                                       {"line", function.line},
                                       {"calls", function.calls},
                                       {"shares", numbers_of(function.shares)}});
    }
    return tables;
}

}  // namespace

void write_coverage_page(const analysis::Profile& profile, const CodeCoverage& coverage, Output& output) {
    std::vector<std::string> answer = {fmt::format("The run {}.", coverage_overview(coverage))};
    if (profile.exit_status.value_or(0) != 0)
        answer.push_back(fmt::format("It ended with status {}.", profile.exit_status.value_or(0)));
    if (profile.filter.narrows()) answer.push_back(fmt::format("Only {} is shown.", format_filter(profile.filter)));
    write_html({{"page", "coverage"},
                {"subject", format_command(profile.command)},
                {"answer", answer},
                {"warnings", profile.warnings}},
               Detail(tables_of_coverage(coverage)), output);
}

void write_change_page(const analysis::CoverageChange& change, const std::string& before, const std::string& after,
                       Output& output) {
    Json tables = tables_of_coverage(change.after);
    const std::vector<const CoveredFile*> sources = change.after.sources();
    for (const analysis::FileChange& file : change.files) {
        std::set<uint32_t> lines = file.newly_covered;
        lines.insert(file.newly_missed.begin(), file.newly_missed.end());
        tables["files"][std::ranges::find(sources, file.file) - sources.begin()]["changed"] = lines;
    }
    write_html({{"page", "coverage"},
                {"subject", fmt::format("{} → {}", before, after)},
                {"answer", report_on(change).overview},
                {"warnings", change.warnings}},
               Detail(tables), output);
}

}  // namespace fulcrum::present
