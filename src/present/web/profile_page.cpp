#include <fmt/format.h>

#include "base/text.h"
#include "present/formats/text.h"
#include "present/report/format.h"
#include "present/report/report.h"
#include "present/sections/causal.h"
#include "present/sections/findings.h"
#include "present/web/page_data.h"
#include "present/web/pages.h"

namespace fulcrum::present {
namespace {

using analysis::Profile;

Json claim_of(const Conclusion& conclusion) {
    const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
    return {{"kind", conclusion.kind},
            {"text", conclusion.text},
            {"function", conclusion.place.function},
            {"file", conclusion.place.file},
            {"line", conclusion.place.line},
            {"moment", or_null(conclusion.moment)},
            {"until", or_null(conclusion.subject.until)},
            {"name", conclusion.subject.name},
            {"rank", or_null(conclusion.subject.rank)},
            {"pid", or_null(conclusion.subject.pid)}};
}

Json summary_of(const Profile& profile, const Report& report) {
    Json answer = Json::array();
    for (const analysis::Finding& finding : report.findings) {
        const std::string text = fmt::format("{} {} {}", headline_of(finding), finding.evidence, finding.remedy);
        answer.push_back(claim_of({finding.cause, text, "findings", finding.place}));
    }
    for (const Conclusion& conclusion : report.summary) answer.push_back(claim_of(conclusion));
    Json causal = profile.causal.empty() ? Json::array() : json_of(report.section("causal"));
    for (size_t i = 0; i < causal.size(); ++i) {
        const analysis::Opportunity& found = profile.causal[i];
        causal[i].update({{"label", name_of(found)},
                          {"prediction", prediction(found)},
                          {"verdict_text", verdict_of(found)},
                          {"source", std::string(stripped(found.source))}});
    }
    return {{"page", "profile"},
            {"mode", profile.mode},
            {"command", format_command(profile.command)},
            {"overview", overview_of(profile)},
            {"exit", profile.exit_status ? Json(*profile.exit_status) : Json()},
            {"filter", format_filter(profile.filter)},
            {"answer", std::move(answer)},
            {"warnings", profile.warnings},
            {"causal", std::move(causal)}};
}

Json texts_of(const std::vector<Paragraph>& paragraphs) {
    Json texts = Json::array();
    for (const Paragraph& paragraph : paragraphs) texts.push_back(stripped(paragraph.lead + paragraph.text));
    return texts;
}

// A cell is its text, or that with the file and line that it leads to.
Json page_section_of(const Section& section) {
    std::vector<const Column*> columns = section.shown_columns();
    // The page has plots of its own.
    std::erase_if(columns, [](const Column* column) { return column->unit == Unit::interval; });
    Json titles = Json::array();
    for (const Column* column : columns)
        titles.push_back({{"title", column->title.value_or("")}, {"isNumber", is_number(column->unit)}});
    Json rows = Json::array();
    for (const size_t row : section.shown_rows) {
        Json& cells = rows.emplace_back(Json::array());
        for (const Column* column : columns) {
            Json& cell = cells.emplace_back(Json{{"text", text_of(*column, row)}});
            const Value value = column->at(row);
            if (const auto* link = std::get_if<Link>(&value); link != nullptr && !link->file.empty())
                cell.update({{"file", link->file}, {"line", link->line}});
        }
    }
    return {{"title", section.title},
            {"before", texts_of(section.before)},
            {"columns", std::move(titles)},
            {"rows", std::move(rows)},
            {"after", texts_of(section.after)}};
}

}  // namespace

void write_page(analysis::Request request, Output& output) {
    constexpr size_t rows_of_each_table = 25;
    request.questions.keeps_path = request.questions.is_for_page = true;
    analysis::Timeline timeline;
    const Profile profile = analysis::analyse(request, timeline.symbols, timeline);
    if (profile.coverage) return write_coverage_page(profile, *profile.coverage, output);
    if (profile.explanation) timeline.add(*profile.explanation);
    timeline.finish();
    const Report report = report_on(profile, rows_of_each_table);

    Json tables = timeline_tables(timeline, profile);
    tables["explanation"] = profile.explanation ? explanation_tables(*profile.explanation, timeline) : Json();
    tables["recordings"] = request.paths;
    tables["filter"] = options_of(profile.filter);
    Json& sections = tables["sections"] = Json::array();
    for (const Section& section : report.sections) {
        if (section.is_shown()) sections.push_back(page_section_of(section));
    }
    Detail detail(tables);
    add_timeline_columns(timeline, detail);
    if (profile.explanation) add_replay_columns(*profile.explanation, detail);
    write_html(summary_of(profile, report), detail, output);
}

}  // namespace fulcrum::present
