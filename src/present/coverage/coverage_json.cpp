#include "present/coverage/coverage_json.h"

namespace fulcrum::present {
namespace {

using analysis::CodeCoverage;
using analysis::CoveredFile;
using analysis::CoveredFunction;

Json with_shares(Json row, const analysis::Shares& shares, bool has_functions = true) {
    const auto add = [&](const std::string& name, const analysis::Share& share) {
        row[name + "_covered"] = share.covered;
        row[name + "_total"] = share.total;
    };
    add("lines", shares.lines);
    if (has_functions) add("functions", shares.functions);
    add("branches", shares.branches);
    add("blocks", shares.blocks);
    return row;
}

Json with_verdict(Json row, const CodeCoverage& coverage, const char* key, uint64_t count) {
    row["covered"] = count != 0;
    if (coverage.counts) row[key] = count;
    return row;
}

void add_copies(const CodeCoverage& coverage, const CoveredFunction& function, Json& branches, Json& blocks) {
    for (const auto& [shape, copy] : function.copies) {
        for (const analysis::CoveredLine& block : copy.blocks) {
            blocks.push_back(with_verdict(
                {{"file", coverage.files[block.file].path}, {"line", block.line}, {"function", function.name}},
                coverage, "count", block.count));
        }
        for (const analysis::CoveredBranch& branch : copy.branches) {
            Json& row = branches.emplace_back(Json{{"file", coverage.files[branch.file].path},
                                                   {"line", branch.line},
                                                   {"function", function.name},
                                                   {"taken", branch.taken != 0},
                                                   {"not_taken", branch.not_taken != 0}});
            if (coverage.counts) row.update({{"taken_count", branch.taken}, {"not_taken_count", branch.not_taken}});
        }
    }
}

}  // namespace

Json coverage_of(const CodeCoverage& coverage) {
    Json files = Json::array();
    Json lines = Json::array();
    for (const CoveredFile* file : coverage.sources()) {
        Json& missed = files.emplace_back(with_shares({{"file", file->path}}, file->shares))["missed"] = Json::array();
        for (const auto& [first, last] : file->missed_ranges()) missed.push_back({{"first", first}, {"last", last}});
        for (const auto& [line, count] : file->lines)
            lines.push_back(with_verdict({{"file", file->path}, {"line", line}}, coverage, "count", count));
    }
    Json functions = Json::array();
    Json branches = Json::array();
    Json blocks = Json::array();
    for (const CoveredFunction& function : coverage.functions) {
        const Json row = {{"name", function.name},
                          {"module", function.module},
                          {"file", coverage.files[function.file].path},
                          {"line", function.line}};
        functions.push_back(with_shares(with_verdict(row, coverage, "calls", function.calls), function.shares, false));
        add_copies(coverage, function, branches, blocks);
    }
    return {{"counts", coverage.counts},  {"totals", with_shares(Json::object(), coverage.shares)},
            {"files", std::move(files)},  {"functions", std::move(functions)},
            {"lines", std::move(lines)},  {"branches", std::move(branches)},
            {"blocks", std::move(blocks)}};
}

Json change_json(const analysis::CoverageChange& change) {
    const auto list = [&](std::set<uint32_t> analysis::FileChange::*lines) {
        Json rows = Json::array();
        for (const analysis::FileChange& file : change.files) {
            for (const uint32_t line : file.*lines) rows.push_back({{"file", file.file->path}, {"line", line}});
        }
        return rows;
    };
    Json functions = Json::array();
    for (const CoveredFunction* function : change.functions)
        functions.push_back(
            {{"name", function->name}, {"module", function->module}, {"covered", function->calls != 0}});
    return {{"old", with_shares(Json::object(), change.before.shares)},
            {"new", with_shares(Json::object(), change.after.shares)},
            {"warnings", change.warnings},
            {"newly_covered", list(&analysis::FileChange::newly_covered)},
            {"newly_missed", list(&analysis::FileChange::newly_missed)},
            {"functions", std::move(functions)}};
}

}  // namespace fulcrum::present
