// Calls on files and sockets.
#include <fmt/format.h>

#include "present/sections/columns.h"
#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::CallUse;

// Of one function from one line, on any file.
struct FileCalls {
    CallUse sum;
    Link site;
    std::set<std::string> paths = {};
};

std::vector<FileCalls> by_line(const analysis::Trace& trace, const std::vector<CallUse>& uses) {
    std::map<std::pair<std::string, std::string>, size_t> indexes;
    std::vector<FileCalls> lines;
    for (const CallUse& use : uses) {
        const Link site = link_to(trace.sites[use.site], 1);
        const auto [entry, added] = indexes.try_emplace({use.call, site.text}, lines.size());
        FileCalls& line =
            added ? lines.emplace_back(FileCalls{{use.file, use.call, use.kind}, site}) : lines[entry->second];
        line.sum.calls = {line.sum.calls.count + use.calls.count, line.sum.calls.time + use.calls.time};
        line.sum.bytes += use.bytes;
        line.sum.failures += use.failures;
        line.paths.insert(use.file);
    }
    return lines;
}

std::string totals_of(const std::vector<CallUse>& uses) {
    std::map<wire::OperationKind, uint64_t> bytes;
    uint64_t failures = 0;
    for (const CallUse& use : uses) {
        bytes[use.kind] += use.bytes;
        failures += use.failures;
    }
    return fmt::format("{} read, {} written, failures: {}. getc and putc, and so std::cin, are not seen.",
                       format_bytes(bytes[wire::OperationKind::file_read]),
                       format_bytes(bytes[wire::OperationKind::file_write]), format_count(failures));
}

}  // namespace

void add_files(const analysis::Profile& profile, size_t top, Report& report) {
    if (!profile.trace || !profile.trace->files) return;
    const std::vector<CallUse>& uses = *profile.trace->files;
    report.add(
        call_use_rows(*profile.trace, largest_of(uses, [](const CallUse& use) { return use.calls.time + 1; }), "io")
            .data("path", Unit::text, &CallUse::file)
            .data("kind", Unit::text, [](const CallUse& use) { return name_of(use.kind); }));

    Rows rows(by_line(*profile.trace, uses));
    rows.section.before = {{totals_of(uses)}};
    report.add(rows.shown("time", Unit::duration, [](const FileCalls& one) { return one.sum.calls.time; })
                   .shown("calls", Unit::count, [](const FileCalls& one) { return one.sum.calls.count; })
                   .shown("size", Unit::bytes,
                          [](const FileCalls& one) {
                              return only_if(one.sum.kind != wire::OperationKind::file_other, one.sum.bytes);
                          })
                   .shown(
                       "failed", Unit::count, [](const FileCalls& one) { return one.sum.failures; }, Style::unless_zero)
                   .shown("call", Unit::text, [](const FileCalls& one) { return one.sum.call; })
                   .shown("file", Unit::text,
                          [](const FileCalls& one) {
                              return one.paths.size() == 1 ? one.sum.file : fmt::format("{} files", one.paths.size());
                          })
                   .shown("by", Unit::text, &FileCalls::site)
                   .show(format_title("Files and sockets", rows.size(), top), top,
                         [](const FileCalls& one) { return one.sum.calls.time + 1; }));
}

}  // namespace fulcrum::present
