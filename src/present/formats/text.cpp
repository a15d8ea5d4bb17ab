#include "present/formats/text.h"

#include <fmt/format.h>

#include <cmath>

#include "present/sections/calls.h"
#include "present/sections/causal.h"
#include "present/sections/coverage.h"
#include "present/sections/explain.h"
#include "present/sections/findings.h"
#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

std::string bar_of(const Interval& interval, const Screen& screen) {
    const double width = screen.width == 0 ? 30 : std::clamp<double>(static_cast<double>(screen.width) - 60, 8, 40);
    const auto cell = [&](double value) {
        return std::lround((std::clamp(value, interval.least, interval.most) - interval.least) /
                           (interval.most - interval.least) * width);
    };
    const long zero = cell(0);
    const long end = cell(interval.value);
    std::string drawn;
    for (long at = 0; at <= cell(interval.most); ++at) {
        if (at == zero) {
            drawn += screen.unicode ? "│" : "|";
        } else if (at >= std::min(zero, end) && at <= std::max(zero, end)) {
            drawn += screen.unicode ? "█" : "#";
        } else if (at >= cell(interval.low) && at <= cell(interval.high)) {
            drawn += screen.unicode ? "░" : ".";
        } else {
            drawn += ' ';
        }
    }
    return drawn;
}

void write_table(TextWriter& out, const Section& section) {
    std::vector<TextColumn> columns;
    std::vector<Words> rows(section.shown_rows.size());
    for (const Column* column : section.shown_columns()) {
        Words cells;
        for (const size_t row : section.shown_rows)
            cells.push_back(column->unit == Unit::interval ? bar_of(std::get<Interval>(column->at(row)), out.screen())
                                                           : text_of(*column, row));
        if (std::ranges::all_of(cells, &std::string::empty)) continue;
        for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(std::move(cells[i]));
        columns.push_back({column->title.value_or(""), is_number(column->unit) || column->unit == Unit::interval,
                           column->style == Style::spare || column->style == Style::unless_zero,
                           column->style == Style::wraps});
    }
    if (!columns.empty()) out.table(std::move(columns), std::move(rows));
}

void write_section(TextWriter& out, const Section& section) {
    if (!section.is_shown()) return;
    if (!section.title.empty()) out.heading(section.title);
    if (section.title.empty() && !section.before.empty()) out.line();
    for (const Paragraph& paragraph : section.before) out.paragraph(paragraph.lead, paragraph.text);
    write_table(out, section);
    for (const Paragraph& paragraph : section.after) out.paragraph(paragraph.lead, paragraph.text);
}

// The three functions with the most time of their own, or the files with the most lines missed.
Section highlights_of(const analysis::Profile& profile, size_t most) {
    using analysis::CoveredFile;
    using analysis::Function;
    if (profile.coverage) {
        const size_t root = profile.coverage->root().size();
        return Rows(all_of(profile.coverage->files))
            .shown("", Unit::figure, [](const CoveredFile& file) { return format_percent(file.shares.lines); })
            .shown("", Unit::figure,
                   [](const CoveredFile& file) { return fmt::format("{} missed", file.shares.lines.missed()); })
            .shown("", Unit::text, [=](const CoveredFile& file) { return file.path.substr(root); })
            .show("", most, [](const CoveredFile& file) { return file.shares.lines.missed(); })
            .section;
    }
    Rows rows(all_of(profile.functions));
    if (profile.trace) {
        rows.shown("", Unit::duration, [](const Function& one) { return one.times.self; })
            .shown("", Unit::text, [](const Function& one) { return "in " + format_count(one.times.calls); })
            .shown("", Unit::text, marked_name);
    } else {
        rows.shown("", Unit::percent,
                   [&](const Function& one) { return share_of(one.times.self, profile.processor_time); })
            .shown("", Unit::function, &Function::name);
    }
    return rows.shown("", Unit::text, home_of)
        .show("", most, [](const Function& one) { return one.times.self + one.times.calls; })
        .section;
}

void write_explanation(TextWriter& out, const analysis::Explanation& found, size_t most) {
    using analysis::PathRow;
    Rows rows(all_of(found.path));
    rows.shown("", Unit::percent, [&](const PathRow& row) { return share_of(row.time, found.length); })
        .shown("", Unit::text, [](const PathRow& row) { return "of the critical path: " + format_path_row(row); });
    write_section(
        out,
        rows.show("", most, [&](const PathRow& row) { return row.time > found.length / 100 ? row.time : 0; }).section);
    if (!found.changes.empty() && found.changes.front().halved.gain >= 1)
        out.paragraph("", prediction(found.changes.front()));
}

}  // namespace

std::string text_of(const Report& report, Screen screen) {
    TextWriter out(screen);
    if (!report.title.empty()) out.heading(report.title);
    for (const std::string& sentence : report.overview) out.paragraph("", sentence);
    if (!report.warnings.empty()) out.line();
    for (const std::string& warning : report.warnings) out.paragraph("warning: ", warning);
    if (!report.findings.empty()) out.heading("Findings");
    for (size_t i = 0; i < report.findings.size(); ++i) {
        out.paragraph(fmt::format("  {}. ", i + 1), headline_of(report.findings[i]));
        out.paragraph("     ", report.findings[i].evidence);
        out.paragraph("     Remedy: ", report.findings[i].remedy);
    }
    if (!report.summary.empty()) out.heading("Summary");
    for (const Conclusion& conclusion : report.summary) out.paragraph("  - ", conclusion.text);
    for (const Section& section : report.sections) write_section(out, section);
    return out.text();
}

std::string text_summary(const analysis::Profile& profile, Screen screen, const std::string& path) {
    constexpr size_t shown = 3;
    TextWriter out(screen);
    const bool is_part = profile.job && profile.job->missing.empty() && profile.job->ranks.size() < profile.job->size;
    out.paragraph(
        "fulcrum: ",
        (is_part ? fmt::format("in {} of the {} ranks, ", profile.job->ranks.size(), profile.job->size) : "") +
            overview_of(profile));
    for (size_t i = 0; i < std::min(profile.causal.size(), shown); ++i)
        out.paragraph(fmt::format("  {}. ", i + 1), prediction(profile.causal[i]));
    if (profile.explanation) write_explanation(out, *profile.explanation, shown);
    if (profile.causal.empty() && !profile.explanation) write_section(out, highlights_of(profile, shown));
    if (!profile.causes.findings.empty()) out.paragraph("Finding: ", headline_of(profile.causes.findings.front()));
    Report devices;
    add_devices(profile, shown, devices);
    for (const Conclusion& conclusion : devices.summary) out.paragraph("", conclusion.text);
    for (const std::string& warning : profile.warnings) out.paragraph("warning: ", warning);
    const std::string argument = path.starts_with("-") ? "./" + path : path;
    out.paragraph("Next: ", fmt::format("fulcrum report {0}, or fulcrum view {0}", format_command({argument})));
    return out.text();
}

}  // namespace fulcrum::present
