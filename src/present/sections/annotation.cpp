// A function's source and machine code, with their samples.
#include "present/sections/annotation.h"

#include <fmt/format.h>

#include "present/sections/columns.h"

namespace fulcrum::present {
namespace {

using analysis::AnnotatedFunction;
using analysis::AnnotatedInstruction;
using analysis::AnnotatedLine;

Rows<const AnnotatedLine*> source_rows(const AnnotatedFunction& found, Nanos all) {
    Rows rows(all_of(found.lines));
    rows.data("self_seconds", Unit::time, [](const AnnotatedLine& line) { return line.times.self; })
        .data("total_seconds", Unit::time, [](const AnnotatedLine& line) { return line.times.total; })
        .data("line", Unit::number, &AnnotatedLine::line)
        .data("source", Unit::text, &AnnotatedLine::source);
    const auto share = [=](Nanos time) { return time != 0 ? Value(*share_of(time, all)) : Value(Absent()); };
    rows.shown("self", Unit::percent, [=](const AnnotatedLine& line) { return share(line.times.self); })
        .shown("total", Unit::percent, [=](const AnnotatedLine& line) { return share(line.times.total); })
        .shown("line", Unit::number, &AnnotatedLine::line)
        .shown("source", Unit::text, [](const AnnotatedLine& line) { return replaced(line.source, "\t", "    "); });
    return rows;
}

std::string loop_marks(const AnnotatedInstruction& one, bool unicode) {
    constexpr uint32_t deepest = 6;
    std::string marks;
    for (uint32_t level = std::min(one.loop_depth, deepest); level > 0; --level) {
        marks += level <= one.loops_begun   ? (unicode ? "┌" : "/")
                 : level <= one.loops_ended ? (unicode ? "└" : "\\")
                                            : (unicode ? "│" : "|");
    }
    return marks;
}

Rows<const AnnotatedInstruction*> instruction_rows(const AnnotatedFunction& found, Nanos all, bool unicode) {
    // A line is named where it begins.
    const auto begins_line = [first = found.instructions.data()](const AnnotatedInstruction& one) {
        return &one == first || (&one)[-1].place < one.place || one.place < (&one)[-1].place;
    };
    Rows rows(all_of(found.instructions));
    rows.data("address", Unit::number, &AnnotatedInstruction::address)
        .data("text", Unit::text, &AnnotatedInstruction::text)
        .data("seconds", Unit::time, &AnnotatedInstruction::time)
        .data("loop_depth", Unit::count, &AnnotatedInstruction::loop_depth)
        .data("inlined_into", Unit::text, &AnnotatedInstruction::host);
    add_place(rows, "", &AnnotatedInstruction::place);
    rows.shown("self", Unit::percent,
               [=](const AnnotatedInstruction& one) { return only_if(one.time != 0, share_of(one.time, all)); })
        .shown("address", Unit::figure,
               [](const AnnotatedInstruction& one) { return fmt::format("{:x}", one.address); })
        .shown("loop", Unit::text, [=](const AnnotatedInstruction& one) { return loop_marks(one, unicode); })
        .shown("instruction", Unit::text, &AnnotatedInstruction::text)
        .shown("in", Unit::function, &AnnotatedInstruction::host, Style::spare)
        .shown("source", Unit::text, [=](const AnnotatedInstruction& one) {
            return begins_line(one) && one.place.line != 0
                       ? fmt::format("{}  {}", format_place(one.place.file, one.place.line), stripped(one.source))
                       : "";
        });
    return rows;
}

}  // namespace

Report annotation_of(const analysis::Profile& profile, bool unicode) {
    constexpr size_t most_shown = 3;
    const Nanos all = breakdown_of(profile, analysis::TimeKind::processor).processor_time;
    Report report = {"",
                     {"Shares are of all the processor time. A slow instruction's samples fall on the one after it."},
                     profile.warnings};
    report.add(Rows(all_of(profile.annotated), "functions")
                   .data("name", Unit::text, [](const AnnotatedFunction& one) { return one.function.name; })
                   .data("module", Unit::text, [](const AnnotatedFunction& one) { return one.function.module; })
                   .data("file", Unit::text, [](const AnnotatedFunction& one) { return one.function.file; })
                   .data("line", Unit::number, [](const AnnotatedFunction& one) { return one.function.line; })
                   .data("lines", Unit::table, [=](const AnnotatedFunction& one) { return source_rows(one, all); })
                   .data("instructions", Unit::table,
                         [=](const AnnotatedFunction& one) { return instruction_rows(one, all, unicode); }));
    Words others;
    for (const AnnotatedFunction& found : profile.annotated) {
        const analysis::Function& function = found.function;
        if (static_cast<size_t>(&found - profile.annotated.data()) >= most_shown) {
            others.push_back(short_name(function.name));
            continue;
        }
        auto source = source_rows(found, all);
        source.section.before = {
            {fmt::format("In {}: {} of its own, and {} with its callees.", function.module,
                         format_duration(function.times.self), format_duration(function.times.total))}};
        if (found.instructions.empty() && function.module != "[python]")
            source.section.after = {
                {"The recording has no machine code for it. `fulcrum sample` and `explain` keep that of the functions "
                 "with the most time of their own."}};
        report.add(source.show(format_site(place_of(function))));
        report.add(instruction_rows(found, all, unicode).show("Machine code"));
    }
    if (!others.empty())
        report.overview.push_back(fmt::format("These match too, and are not shown: {}.", fmt::join(others, ", ")));
    return report;
}

}  // namespace fulcrum::present
