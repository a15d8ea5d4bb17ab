// The tracefile of geninfo(1), as lcov 1.16 and 2 both read it.
#include <fmt/format.h>

#include "present/export/covered_sources.h"
#include "present/page.h"

namespace fulcrum::present {
namespace {

void write_lcov_functions(const analysis::CodeCoverage& coverage, const analysis::CoveredFile& file, Output& output) {
    std::string calls;
    for (auto [name, function] : uniquely_named(coverage, file)) {
        // A name ends at a comma there.
        std::ranges::replace(name, ',', ';');
        output.write(fmt::format("FN:{},{}\n", function->line, name));
        calls += fmt::format("FNDA:{},{}\n", function->calls, name);
    }
    output.write(fmt::format("{}FNF:{}\nFNH:{}\n", calls, file.shares.functions.total, file.shares.functions.covered));
}

void write_lcov_branches(const analysis::CoveredFile& file, Output& output) {
    uint32_t last_line = 0;
    unsigned way = 0;
    for (const auto& [line, branch] : file.branches) {
        if (std::exchange(last_line, line) != line) way = 0;
        const bool reached = branch.taken + branch.not_taken != 0;
        for (const uint64_t count : {branch.not_taken, branch.taken})
            output.write(fmt::format("BRDA:{},0,{},{}\n", line, way++, reached ? std::to_string(count) : "-"));
    }
    output.write(fmt::format("BRF:{}\nBRH:{}\n", file.shares.branches.total, file.shares.branches.covered));
}

}  // namespace

void export_lcov(const Export& job) {
    const analysis::CodeCoverage& coverage = coverage_with_lines(job, "lcov");
    for (const analysis::CoveredFile* file : coverage.sources()) {
        if (file->lines.empty()) continue;
        // genhtml opens the path, so only what would end the record is replaced.
        std::string path = file->path;
        std::ranges::replace_if(
            path, [](char letter) { return letter == '\n' || letter == '\r'; }, '?');
        job.output.write(fmt::format("TN:\nSF:{}\n", path));
        write_lcov_functions(coverage, *file, job.output);
        write_lcov_branches(*file, job.output);
        for (const auto& [line, count] : file->lines) job.output.write(fmt::format("DA:{},{}\n", line, count));
        job.output.write(
            fmt::format("LF:{}\nLH:{}\nend_of_record\n", file->shares.lines.total, file->shares.lines.covered));
    }
}

}  // namespace fulcrum::present
