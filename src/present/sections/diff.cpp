#include "present/sections/diff.h"

#include <fmt/format.h>

#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::Change;
using analysis::Comparison;
using analysis::FunctionChange;

const char* change_verdict(const Change& change) {
    return !change.is_real() ? "noise" : change.after > change.before ? "slower" : "faster";
}

std::string signed_difference(const Change& change) {
    return (change.after < change.before ? "-" : "+") + format_duration(change.size());
}

std::string signed_percent(const Change& change) {
    const std::optional<double> percent = change.percent();
    return change.size() == 0  ? "same"
           : !percent          ? "new"
           : change.after == 0 ? "gone"
                               : fmt::format("{:+.1f}%", *percent);
}

std::string sentence_on(const std::string& subject, const Change& change) {
    return fmt::format("{} went from {}{}.", subject, format_change(change),
                       change.is_real() ? "" : ", which is within the noise");
}

Record record_of(const Change& change) {
    return Record()
        .add("old_seconds", Unit::duration, change.before)
        .add("new_seconds", Unit::duration, change.after)
        .add("change_percent", Unit::percent, change.percent())
        .add("noise_seconds", Unit::duration, change.noise)
        .add("verdict", Unit::text, change_verdict(change));
}

Words diff_answer(const Comparison& comparison) {
    Words sentences = {sentence_on(title_of(comparison.kind), comparison.time),
                       sentence_on("Elapsed time", comparison.elapsed)};
    const std::vector<size_t> order = comparison.order();
    if (order.empty() || !comparison.functions[order[0]].self.is_real()) {
        sentences.emplace_back("No function changed by more than its noise.");
    } else {
        const FunctionChange& most = comparison.functions[order[0]];
        sentences.push_back(
            fmt::format("The largest change is in {}: {}.", short_name(most.name), format_change(most.self)));
    }
    return sentences;
}

void add_changed_functions(const Comparison& comparison, size_t top, Report& report) {
    std::vector<const FunctionChange*> ordered;
    for (const size_t index : comparison.order()) ordered.push_back(&comparison.functions[index]);
    const auto has_no_time = [](const FunctionChange* one) { return one->self.before + one->self.after == 0; };
    const size_t with_time = std::ranges::find_if(ordered, has_no_time) - ordered.begin();
    Rows rows(std::move(ordered), "functions");
    rows.shown("old", Unit::duration, [](const FunctionChange& one) { return one.self.before; })
        .shown("new", Unit::duration, [](const FunctionChange& one) { return one.self.after; })
        .shown("change", Unit::figure, [](const FunctionChange& one) { return signed_difference(one.self); })
        .shown("", Unit::figure, [](const FunctionChange& one) { return signed_percent(one.self); })
        .shown(
            "noise", Unit::duration, [](const FunctionChange& one) { return one.self.noise; }, Style::spare)
        .shown("verdict", Unit::text, [](const FunctionChange& one) { return change_verdict(one.self); })
        .both("name", "function", Unit::function, &FunctionChange::name)
        .data("module", Unit::text, &FunctionChange::module)
        .data("file", Unit::text, &FunctionChange::file)
        .data("line", Unit::number, &FunctionChange::line)
        .data("self", Unit::table, [](const FunctionChange& one) { return record_of(one.self); })
        .data("total", Unit::table, [](const FunctionChange& one) { return record_of(one.total); });
    if (comparison.kind == analysis::TimeKind::traced) {
        rows.data("old_calls", Unit::count, &FunctionChange::calls_before)
            .data("new_calls", Unit::count, &FunctionChange::calls_after)
            .shown("calls", Unit::text, [](const FunctionChange& one) {
                return fmt::format("{} to {}", format_count(one.calls_before), format_count(one.calls_after));
            });
    }
    report.add(rows.show("Functions, by the change in their own time", std::min(top, with_time)));
}

}  // namespace

const char* title_of(analysis::TimeKind kind) {
    constexpr std::array titles = {"Processor time", "Waiting time", "Traced time"};
    return titles[static_cast<size_t>(kind)];
}

std::string format_change(const Change& change) {
    return fmt::format("{} to {} ({})", format_duration(change.before), format_duration(change.after),
                       signed_percent(change));
}

Report report_on(const Comparison& comparison, size_t top, std::optional<bool> has_failed) {
    constexpr std::array kinds = {"processor", "waiting", "traced"};
    Report report = {"", diff_answer(comparison), comparison.warnings};
    report.add(Record("")
                   .add("time", Unit::text, kinds[static_cast<size_t>(comparison.kind)])
                   .add("total", Unit::table, record_of(comparison.time))
                   .add("elapsed", Unit::table, record_of(comparison.elapsed))
                   .add("warnings", Unit::table, plain_list(comparison.warnings, Unit::text))
                   .add("failed", Unit::text, only_if(has_failed.has_value(), has_failed)));
    add_changed_functions(comparison, top, report);
    return report;
}

}  // namespace fulcrum::present
