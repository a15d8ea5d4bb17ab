#include "present/diff_report.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "present/format.h"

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

Json json_of(const Change& change) {
    const std::optional<double> percent = change.percent();
    return {{"old_seconds", to_seconds(change.before)},
            {"new_seconds", to_seconds(change.after)},
            {"change_percent", percent ? Json(*percent) : Json()},
            {"noise_seconds", to_seconds(change.noise)},
            {"verdict", change_verdict(change)}};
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

std::vector<std::string> diff_answer(const Comparison& comparison) {
    std::vector<std::string> sentences = {sentence_on(title_of(comparison.kind), comparison.time),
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

std::string diff_text(const Comparison& comparison, Screen screen, size_t top) {
    Page page(screen);
    for (const std::string& sentence : diff_answer(comparison)) page.paragraph("", sentence);
    if (!comparison.warnings.empty()) page.line();
    for (const std::string& warning : comparison.warnings) page.paragraph("warning: ", warning);
    const std::vector<size_t> order = comparison.order();
    const bool has_calls = comparison.kind == analysis::TimeKind::traced;
    std::vector<Row> rows;
    for (size_t i = 0; i < std::min(order.size(), top); ++i) {
        const FunctionChange& row = comparison.functions[order[i]];
        if (row.self.before + row.self.after == 0) break;
        rows.push_back(
            {format_duration(row.self.before), format_duration(row.self.after), signed_difference(row.self),
             signed_percent(row.self), format_duration(row.self.noise), change_verdict(row.self), short_name(row.name),
             has_calls ? fmt::format("{} to {}", format_count(row.calls_before), format_count(row.calls_after)) : ""});
    }
    if (rows.empty()) return page.text();
    page.heading("Functions, by the change in their own time");
    page.table({{"old", true},
                {"new", true},
                {"change", true},
                {"", true},
                {"noise", true, true},
                {"verdict"},
                {"function"},
                {has_calls ? "calls" : ""}},
               rows);
    return page.text();
}

Json diff_json(const Comparison& comparison) {
    constexpr std::array kinds = {"processor", "waiting", "traced"};
    Json functions = Json::array();
    for (const size_t index : comparison.order()) {
        const FunctionChange& row = comparison.functions[index];
        Json& entry = functions.emplace_back(Json{{"name", row.name},
                                                  {"module", row.module},
                                                  {"file", row.file},
                                                  {"line", row.line},
                                                  {"self", json_of(row.self)},
                                                  {"total", json_of(row.total)}});
        if (comparison.kind == analysis::TimeKind::traced)
            entry.update({{"old_calls", row.calls_before}, {"new_calls", row.calls_after}});
    }
    return {{"time", kinds[static_cast<size_t>(comparison.kind)]},
            {"total", json_of(comparison.time)},
            {"elapsed", json_of(comparison.elapsed)},
            {"warnings", comparison.warnings},
            {"functions", std::move(functions)}};
}

}  // namespace fulcrum::present
