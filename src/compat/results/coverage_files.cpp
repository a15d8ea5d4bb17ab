#include <fmt/core.h>

#include "base/ranking.h"
#include "compat/results/results.h"
#include "present/formats/text_writer.h"

namespace fulcrum::compat {
namespace {

using present::Json;

struct CoverageRow {
    uint64_t count;
    uint32_t line;
    size_t number;  // In place of an address, which summed copies of a function do not have.
    std::string module;
    std::string function;
    std::string source;
};

std::vector<CoverageRow> coverage_rows(const analysis::CodeCoverage& coverage, bool by_block) {
    std::vector<CoverageRow> rows;
    for (const analysis::CoveredFunction& function : coverage.functions) {
        // rocprof-sys has no probe in it, and shares must compare with those that it gave.
        if (function.name == "main") continue;
        const auto add = [&](uint64_t count, uint32_t file, uint32_t line) {
            const std::string& path = coverage.files[file].path;
            rows.push_back({count, line, rows.size() + 1, path.empty() ? function.module : path, function.name,
                            path.empty() ? function.name : fmt::format("{} [{}:{}]", function.name, path, line)});
        };
        if (!by_block || function.copies.empty()) {
            add(function.calls, function.file, function.line);
            continue;
        }
        for (const auto& [shape, copy] : function.copies) {
            for (const analysis::CoveredLine& block : copy.blocks) add(block.count, block.file, block.line);
        }
    }
    put_largest_first(rows, &CoverageRow::count);
    return rows;
}

Json reach_of(const std::vector<CoverageRow>& rows, uint64_t least_count) {
    std::set<size_t> addresses;
    std::set<std::string> modules;
    std::set<std::string> functions;
    for (const CoverageRow& row : rows) {
        if (row.count >= least_count) {
            addresses.insert(row.number);
            modules.insert(row.module);
            functions.insert(row.function);
        }
    }
    return {{"addresses", addresses}, {"modules", modules}, {"functions", functions}};
}

}  // namespace

Words save_coverage(const analysis::CodeCoverage& coverage, const Product& product, bool by_block,
                    const FileNames& names) {
    const std::vector<CoverageRow> rows = coverage_rows(coverage, by_block);
    std::string text;
    Json details = Json::array();
    for (const CoverageRow& row : rows) {
        text += fmt::format("{:>8}  {:>#8x}  {}\n", row.count, row.number, present::printable(row.source));
        details.push_back({{"count", row.count},
                           {"line", row.line},
                           {"address", row.number},
                           {"module", row.module},
                           {"function", row.function},
                           {"source", row.source}});
    }
    const Json covered = reach_of(rows, 1);
    const Json possible = reach_of(rows, 0);
    const auto ratio = [&](const char* kind) {
        return static_cast<double>(covered[kind].size()) / std::max(1.0, static_cast<double>(possible[kind].size()));
    };
    const Json summary = {{"count", covered["addresses"].size()},
                          {"size", rows.size()},
                          {"covered", covered},
                          {"possible", possible},
                          {"coverage",
                           {{"total", ratio("addresses")},
                            {"addresses", ratio("addresses")},
                            {"modules", ratio("modules")},
                            {"functions", ratio("functions")}}}};
    save(names.path_of("coverage.txt"), text);
    save(names.path_of("coverage.json"),
         present::dump({{product.key, {{"coverage", {{"summary", summary}, {"details", details}}}}}}, 2) + "\n");
    const auto line = [&](const char* title, const char* kind) {
        return fmt::format("{:17} :: {:6.2f}%", title, 100 * ratio(kind));
    };
    return {line("code coverage", "addresses"), line("module coverage", "modules"),
            line("function coverage", "functions")};
}

}  // namespace fulcrum::compat
