#include "present/coverage/coverage_text.h"

#include <fmt/format.h>

#include <functional>

#include "analysis/breakdown.h"
#include "base/short_name.h"
#include "present/format.h"

namespace fulcrum::present {
namespace {

using analysis::CodeCoverage;
using analysis::CoveredFile;
using analysis::CoveredFunction;
using analysis::Share;
using analysis::Shares;

std::string format_ranges(const std::vector<analysis::LineRange>& ranges) {
    std::vector<std::string> parts;
    parts.reserve(ranges.size());
    for (const auto& [first, last] : ranges)
        parts.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string fraction_of(const Share& share) {
    return share.total != 0 ? fmt::format("{}/{}", share.covered, share.total) : "";
}

std::string place_of(const CodeCoverage& coverage, const CoveredFunction& function) {
    return function.file != 0 ? format_place(coverage.files[function.file].path, function.line) : function.module;
}

void write_files(Page& page, const CodeCoverage& coverage) {
    const std::string root = coverage.root();
    std::vector<Row> rows;
    const auto add = [&](const Shares& shares, const std::string& name) {
        rows.push_back({format_percent(shares.lines), fraction_of(shares.lines), fraction_of(shares.functions),
                        fraction_of(shares.branches), fraction_of(shares.blocks), name});
    };
    for (const CoveredFile* file : coverage.sources()) add(file->shares, file->path.substr(root.size()));
    if (rows.empty()) return;
    if (!coverage.files[0].is_empty()) add(coverage.files[0].shares, "[no debug info]");
    if (rows.size() > 1) add(coverage.shares, "[all]");
    page.heading(root.empty() ? "Files" : "Files in " + root);
    page.table({{"lines", true}, {"", true}, {"functions", true}, {"branches", true}, {"blocks", true, true}, {"file"}},
               rows);
}

void write_covered_functions(Page& page, const CodeCoverage& coverage, size_t top) {
    const auto need = [](const CoveredFunction& function) {
        return std::tuple(function.shares.lines.missed(), function.calls == 0, function.shares.branches.missed(),
                          function.calls + 1);
    };
    std::vector<Row> rows;
    for (const size_t index : analysis::top_ranked(coverage.functions, need, top)) {
        const CoveredFunction& function = coverage.functions[index];
        const Shares& shares = function.shares;
        rows.push_back({coverage.counts       ? format_count(function.calls)
                        : function.calls != 0 ? "yes"
                                              : "no",
                        fraction_of(shares.lines), fraction_of(shares.branches), fraction_of(shares.blocks),
                        short_name(function.name), place_of(coverage, function)});
    }
    if (rows.empty()) return;
    page.heading(format_title("Functions, the most missed first", coverage.functions.size(), top));
    page.table({{coverage.counts ? "calls" : "ran", true},
                {"lines", true},
                {"branches", true},
                {"blocks", true, true},
                {"function"},
                {"where"}},
               rows);
}

void write_ranges(Page& page, const CodeCoverage& coverage, const char* title,
                  const std::function<std::vector<analysis::LineRange>(const CoveredFile&)>& ranges_in) {
    const size_t root = coverage.root().size();
    bool has_heading = false;
    for (const CoveredFile* file : coverage.sources()) {
        const std::string ranges = format_ranges(ranges_in(*file));
        if (ranges.empty()) continue;
        if (!std::exchange(has_heading, true)) page.heading(title);
        page.paragraph("  ", fmt::format("{}: {}", file->path.substr(root), ranges));
    }
}

std::vector<analysis::LineRange> partly_run(const CoveredFile& file) {
    std::vector<analysis::LineRange> lines;
    for (const auto& [line, branch] : file.branches) {
        if ((branch.taken == 0) != (branch.not_taken == 0) && (lines.empty() || lines.back().first != line))
            lines.emplace_back(line, line);
    }
    return lines;
}

}  // namespace

std::string format_percent(const Share& share) {
    if (share.total == 0) return "-";
    const uint64_t tenths = 1000 * share.covered / share.total;
    return fmt::format("{}.{}%", tenths / 10, tenths % 10);
}

std::string coverage_overview(const CodeCoverage& coverage) {
    std::vector<std::string> parts;
    const Shares& shares = coverage.shares;
    for (const auto& [share, one, many] :
         {std::tuple(shares.lines, "line", "lines"), std::tuple(shares.functions, "function", "functions"),
          std::tuple(shares.branches, "branch way", "branch ways"), std::tuple(shares.blocks, "block", "blocks")}) {
        if (share.total != 0)
            parts.push_back(fmt::format("{} of {} {}", format_percent(share), format_count(share.total),
                                        share.total == 1 ? one : many));
    }
    return parts.empty() ? "covered nothing" : fmt::format("covered {}", fmt::join(parts, ", "));
}

void write_coverage(Page& page, const CodeCoverage& coverage, size_t top) {
    write_files(page, coverage);
    write_covered_functions(page, coverage, top);
    write_ranges(page, coverage, "Lines that never ran", &CoveredFile::missed_ranges);
    write_ranges(page, coverage, "Lines with a branch that went only one way", partly_run);
}

void write_most_missed(Page& page, const CodeCoverage& coverage, size_t top) {
    const size_t root = coverage.root().size();
    std::vector<Row> rows;
    for (const size_t index : analysis::top_ranked(
             coverage.files, [](const CoveredFile& file) { return file.shares.lines.missed(); }, top)) {
        const CoveredFile& file = coverage.files[index];
        rows.push_back({format_percent(file.shares.lines), fmt::format("{} missed", file.shares.lines.missed()),
                        file.path.substr(root)});
    }
    page.table({{"", true}, {"", true}, {""}}, rows);
}

std::vector<std::string> change_answer(const analysis::CoverageChange& change) {
    const auto lines = [](size_t count) {
        return count == 0 ? "no line is" : count == 1 ? "1 line is" : format_count(count) + " lines are";
    };
    const bool has_lines = change.after.shares.lines.total != 0;
    std::vector<std::string> sentences = {
        fmt::format("{} coverage went from {} to {}.", has_lines ? "Line" : "Function",
                    format_percent(has_lines ? change.before.shares.lines : change.before.shares.functions),
                    format_percent(change.after.headline()))};
    if (has_lines) {
        sentences.push_back(fmt::format("Of the new source, {} newly missed and {} newly covered.",
                                        lines(change.count(&analysis::FileChange::newly_missed)),
                                        lines(change.count(&analysis::FileChange::newly_covered))));
    }
    return sentences;
}

std::string change_text(const analysis::CoverageChange& change, Screen screen) {
    Page page(screen);
    for (const std::string& sentence : change_answer(change)) page.paragraph("", sentence);
    if (!change.warnings.empty()) page.line();
    for (const std::string& warning : change.warnings) page.paragraph("warning: ", warning);
    for (const auto lines : {&analysis::FileChange::newly_missed, &analysis::FileChange::newly_covered}) {
        write_ranges(page, change.after,
                     lines == &analysis::FileChange::newly_missed ? "Newly missed" : "Newly covered",
                     [&](const CoveredFile& file) {
                         const auto found = std::ranges::find(change.files, &file, &analysis::FileChange::file);
                         return file.ranges_of(found != change.files.end() ? (*found).*lines : std::set<uint32_t>());
                     });
    }
    std::vector<Row> rows;
    rows.reserve(change.functions.size());
    for (const CoveredFunction* function : change.functions)
        rows.push_back({function->calls != 0 ? "covered" : "missed", short_name(function->name), function->module});
    if (rows.empty()) return page.text();
    page.heading("Functions that have no debug info");
    page.table({{"newly"}, {"function"}, {"module"}}, rows);
    return page.text();
}

}  // namespace fulcrum::present
