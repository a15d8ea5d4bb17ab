// The tracefile of geninfo(1), as lcov 1.16 and 2 both read it.
#include <fmt/format.h>

#include "base/text.h"
#include "present/export/covered_sources.h"
#include "present/formats/text_writer.h"

namespace fulcrum::present {
namespace {

// As gcc's symbols spell it. fulcrum's own names, and clang's symbols, have other ways.
std::string with_lambda_marked(const std::string& name) {
    return replaced(replaced(name, "{lambda:", "{lambda():"), "::$_", "::{lambda()}$_");
}

// lcov 2 takes a function to reach as far as the next one that is not a lambda. It refuses a file in which such a
// stretch ran and its function did not, so other nested functions that never ran are left to their lines.
void write_lcov_functions(const analysis::CodeCoverage& coverage, const analysis::CoveredFile& file, Output& output) {
    auto functions = uniquely_named(coverage, file);
    const auto is_lambda = [](const std::string& name) { return name.find("{lambda(") != std::string::npos; };
    std::map<uint32_t, bool> has_run;  // By first line.
    for (auto& [name, function] : functions) {
        name = with_lambda_marked(name);
        if (!is_lambda(name)) has_run[function->line] = has_run[function->line] || function->calls != 0;
    }
    std::erase_if(functions, [&](const auto& entry) {
        const uint32_t first = entry.second->line;
        if (is_lambda(entry.first) || has_run[first]) return false;
        const auto next = has_run.upper_bound(first);
        return std::any_of(file.lines.lower_bound(first),
                           next != has_run.end() ? file.lines.lower_bound(next->first) : file.lines.end(),
                           [](const auto& line) { return line.second != 0; });
    });
    std::string calls;
    size_t covered = 0;
    for (auto& [name, function] : functions) {
        // A name ends at a comma there.
        std::ranges::replace(name, ',', ';');
        output.write(fmt::format("FN:{},{}\n", function->line, name));
        calls += fmt::format("FNDA:{},{}\n", function->calls, name);
        covered += function->calls != 0 ? 1 : 0;
    }
    output.write(fmt::format("{}FNF:{}\nFNH:{}\n", calls, functions.size(), covered));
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

analysis::Profile export_lcov(const Export& job) {
    analysis::Profile profile = analysis::analyse(job.request);
    const analysis::CodeCoverage& coverage = coverage_with_lines(profile, "lcov");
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
    return profile;
}

}  // namespace fulcrum::present
