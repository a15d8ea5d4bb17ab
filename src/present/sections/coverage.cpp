// What ran and what did not, and how that changed between two recordings.
#include "present/sections/coverage.h"

#include <fmt/format.h>

#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::CodeCoverage;
using analysis::CoveredFile;
using analysis::CoveredFunction;
using analysis::LineRange;
using analysis::Share;
using analysis::Shares;

constexpr std::array<std::pair<const char*, Share Shares::*>, 4> kinds_of_share = {{{"lines", &Shares::lines},
                                                                                    {"functions", &Shares::functions},
                                                                                    {"branches", &Shares::branches},
                                                                                    {"blocks", &Shares::blocks}}};

Record totals_of(const Shares& shares, const char* key) {
    Record record(key);
    for (const auto& [name, share] : kinds_of_share)
        record.add(name + std::string("_covered"), Unit::count, (shares.*share).covered)
            .add(name + std::string("_total"), Unit::count, (shares.*share).total);
    return record;
}

// For rows that have `shares`.
template <class Item>
void add_shares(Rows<Item>& rows, bool has_functions) {
    for (const auto& kind : kinds_of_share) {
        const auto share = kind.second;
        if (share == &Shares::functions && !has_functions) continue;
        const auto fraction = [=](const auto& row) {
            const Share& own = row.shares.*share;
            return own.total != 0 ? fmt::format("{}/{}", own.covered, own.total) : "";
        };
        rows.data(kind.first + std::string("_covered"), Unit::count,
                  [=](const auto& row) { return (row.shares.*share).covered; })
            .data(kind.first + std::string("_total"), Unit::count,
                  [=](const auto& row) { return (row.shares.*share).total; })
            .shown(kind.first, Unit::figure, fraction, share == &Shares::blocks ? Style::spare : Style::plain);
    }
}

template <class Item, class Get>
void add_verdict(Rows<Item>& rows, const CodeCoverage& coverage, const char* key, Get count) {
    rows.data("covered", Unit::text, [=](const auto& row) { return std::invoke(count, row) != 0; });
    if (coverage.counts) rows.data(key, Unit::count, count);
}

auto missed_in(const CoveredFile& file) {
    return Rows(file.missed_ranges())
        .data("first", Unit::number, &LineRange::first)
        .data("last", Unit::number, &LineRange::second);
}

void add_covered_files(const CodeCoverage& coverage, Report& report) {
    Rows files(coverage.sources(), "files");
    add_shares(files.data("file", Unit::text, &CoveredFile::path), true);
    report.add(files.data("missed", Unit::table, missed_in));
    if (files.size() == 0) return;

    struct Part {
        Shares shares;
        std::string name;
    };
    const std::string root = coverage.root();
    std::vector<Part> parts;
    for (const CoveredFile* file : coverage.sources()) parts.push_back({file->shares, file->path.substr(root.size())});
    if (!coverage.files[0].is_empty()) parts.push_back({coverage.files[0].shares, "[no debug info]"});
    if (parts.size() > 1) parts.push_back({coverage.shares, "[all]"});
    Rows rows(std::move(parts));
    add_shares(rows.shown("covered", Unit::figure, [](const Part& part) { return format_percent(part.shares.lines); }),
               true);
    report.add(rows.shown("file", Unit::text, &Part::name).show(root.empty() ? "Files" : "Files in " + root));
}

void add_covered_functions(const CodeCoverage& coverage, size_t top, Report& report) {
    const auto where = [&](const CoveredFunction& one) {
        return one.file != 0 ? link_to(coverage.files[one.file].path, one.line) : Link{one.module};
    };
    Rows rows(all_of(coverage.functions), "functions");
    rows.both("name", "function", Unit::function, &CoveredFunction::name)
        .data("module", Unit::text, &CoveredFunction::module)
        .data("file", Unit::text, [&](const CoveredFunction& one) { return coverage.files[one.file].path; })
        .data("line", Unit::number, &CoveredFunction::line)
        .shown(coverage.counts ? "calls" : "ran", Unit::count,
               [&](const CoveredFunction& one) { return coverage.counts ? Value(one.calls) : Value(one.calls != 0); })
        .shown("where", Unit::text, where);
    add_verdict(rows, coverage, "calls", &CoveredFunction::calls);
    add_shares(rows, false);
    const auto need = [](const CoveredFunction& one) {
        return std::tuple(one.shares.lines.missed(), one.calls == 0, one.shares.branches.missed(), one.calls + 1);
    };
    rows.section.title = format_title("Functions, the most missed first", rows.size(), top);
    rows.section.shown_rows = analysis::top_ranked(coverage.functions, need, top);
    report.add(rows);
}

// A line, a block, or a branch with its two ways.
struct Piece {
    const std::string* file;
    uint32_t line;
    const CoveredFunction* function;
    uint64_t count;
    uint64_t not_taken = 0;
};

Rows<Piece> piece_rows(std::vector<Piece> pieces, const char* key, bool has_function) {
    Rows rows(std::move(pieces), key);
    rows.data("file", Unit::text, [](const Piece& piece) { return *piece.file; })
        .data("line", Unit::number, &Piece::line);
    if (has_function) rows.data("function", Unit::text, [](const Piece& piece) { return piece.function->name; });
    return rows;
}

void add_pieces(const CodeCoverage& coverage, Report& report) {
    std::vector<Piece> lines;
    std::vector<Piece> blocks;
    std::vector<Piece> branches;
    for (const CoveredFile* file : coverage.sources()) {
        for (const auto& [line, count] : file->lines) lines.push_back({&file->path, line, nullptr, count});
    }
    for (const CoveredFunction& function : coverage.functions) {
        for (const auto& [shape, copy] : function.copies) {
            for (const analysis::CoveredLine& one : copy.blocks)
                blocks.push_back({&coverage.files[one.file].path, one.line, &function, one.count});
            for (const analysis::CoveredBranch& one : copy.branches)
                branches.push_back({&coverage.files[one.file].path, one.line, &function, one.taken, one.not_taken});
        }
    }
    for (Rows<Piece> rows :
         {piece_rows(std::move(lines), "lines", false), piece_rows(std::move(blocks), "blocks", true)}) {
        add_verdict(rows, coverage, "count", &Piece::count);
        report.add(rows);
    }
    Rows<Piece> rows = piece_rows(std::move(branches), "branches", true);
    rows.data("taken", Unit::text, [](const Piece& one) { return one.count != 0; })
        .data("not_taken", Unit::text, [](const Piece& one) { return one.not_taken != 0; });
    if (coverage.counts)
        rows.data("taken_count", Unit::count, &Piece::count).data("not_taken_count", Unit::count, &Piece::not_taken);
    report.add(rows);
}

void add_ranges(const CodeCoverage& coverage, const char* title,
                const std::function<std::vector<LineRange>(const CoveredFile&)>& ranges_in, Report& report) {
    const size_t root = coverage.root().size();
    Section section = {.title = title};
    for (const CoveredFile* file : coverage.sources()) {
        Words parts;
        for (const auto& [first, last] : ranges_in(*file))
            parts.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
        if (!parts.empty())
            section.before.push_back({fmt::format("{}: {}", file->path.substr(root), fmt::join(parts, ", "))});
    }
    report.sections.push_back(std::move(section));
}

std::vector<LineRange> partly_run(const CoveredFile& file) {
    std::vector<LineRange> lines;
    for (const auto& [line, branch] : file.branches) {
        if ((branch.taken == 0) != (branch.not_taken == 0) && (lines.empty() || lines.back().first != line))
            lines.emplace_back(line, line);
    }
    return lines;
}

Words change_answer(const analysis::CoverageChange& change) {
    const auto lines = [](size_t count) {
        return count == 0 ? "no line is" : count == 1 ? "1 line is" : format_count(count) + " lines are";
    };
    const bool has_lines = change.after.shares.lines.total != 0;
    Words sentences = {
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

void add_changed_lines(const analysis::CoverageChange& change, std::set<uint32_t> analysis::FileChange::*lines,
                       const char* key, const char* title, Report& report) {
    std::vector<Piece> pieces;
    for (const analysis::FileChange& file : change.files) {
        for (const uint32_t line : file.*lines) pieces.push_back({&file.file->path, line, nullptr, 0});
    }
    report.add(piece_rows(std::move(pieces), key, false));
    const auto ranges_in = [&](const CoveredFile& file) {
        const auto found = std::ranges::find(change.files, &file, &analysis::FileChange::file);
        return file.ranges_of(found != change.files.end() ? (*found).*lines : std::set<uint32_t>());
    };
    add_ranges(change.after, title, ranges_in, report);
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

void add_coverage(const analysis::Profile& profile, size_t top, Report& report) {
    if (!profile.coverage) return;
    const CodeCoverage& coverage = *profile.coverage;
    report.add(Record("").add("counts", Unit::text, coverage.counts));
    report.add(totals_of(coverage.shares, "totals"));
    add_covered_files(coverage, report);
    add_covered_functions(coverage, top, report);
    add_pieces(coverage, report);
    add_ranges(coverage, "Lines that never ran", &CoveredFile::missed_ranges, report);
    add_ranges(coverage, "Lines with a branch that went only one way", partly_run, report);
}

Report report_on(const analysis::CoverageChange& change) {
    Report report = {"", change_answer(change), change.warnings};
    report.add(totals_of(change.before.shares, "old"));
    report.add(totals_of(change.after.shares, "new"));
    report.add(Record("").add("warnings", Unit::table, plain_list(change.warnings, Unit::text)));
    add_changed_lines(change, &analysis::FileChange::newly_missed, "newly_missed", "Newly missed", report);
    add_changed_lines(change, &analysis::FileChange::newly_covered, "newly_covered", "Newly covered", report);
    report.add(Rows(change.functions, "functions")
                   .shown("newly", Unit::text,
                          [](const CoveredFunction& one) { return one.calls != 0 ? "covered" : "missed"; })
                   .both("name", "function", Unit::function, &CoveredFunction::name)
                   .both("module", "module", Unit::text, &CoveredFunction::module)
                   .data("covered", Unit::text, [](const CoveredFunction& one) { return one.calls != 0; })
                   .show("Functions that have no debug info"));
    return report;
}

}  // namespace fulcrum::present
