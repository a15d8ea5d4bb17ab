#include "support/covering.h"

#include <nlohmann/json.hpp>

#include <sstream>

namespace fulcrum::testing {
namespace {

uint64_t count_in(const nlohmann::json& row, const char* count, const char* verdict) {
    return row.value(count, uint64_t{row.at(verdict).get<bool>() ? 1U : 0U});
}

void add_gcov_file(const nlohmann::json& file, const std::string& path, CoverageReport& report) {
    for (const nlohmann::json& line : file.at("lines")) {
        report.lines[{path, line.at("line_number")}] += line.at("count").get<uint64_t>();
        for (const nlohmann::json& way : line.at("branches"))
            report.branches[{path, line.at("line_number")}].insert(way.at("count").get<uint64_t>());
    }
    for (const nlohmann::json& function : file.at("functions"))
        report.functions.push_back(
            {function.at("name"), "", path, function.at("start_line"), function.at("execution_count")});
}

}  // namespace

std::optional<uint64_t> CoverageReport::calls(const std::string& name) const {
    std::optional<uint64_t> sum;
    for (const Function& function : functions) {
        if (function.name == name) sum = sum.value_or(0) + function.calls;
    }
    return sum;
}

std::optional<uint64_t> CoverageReport::at(const std::string& program, const std::string& mark) const {
    const auto found = lines.find({source_path(program), line_marked(program, mark)});
    return found != lines.end() ? std::optional(found->second) : std::nullopt;
}

CoverageReport coverage_report(const Words& arguments) {
    const auto json = nlohmann::json::parse(must(Words{fulcrum_path(), "report", "--json"} + arguments));
    CoverageReport report;
    for (const auto& row : json.at("functions"))
        report.functions.push_back(
            {row.at("name"), row.at("module"), row.at("file"), row.at("line"), count_in(row, "calls", "covered")});
    for (const auto& row : json.at("lines"))
        report.lines[{row.at("file"), row.at("line")}] = count_in(row, "count", "covered");
    for (const auto& row : json.at("branches")) {
        report.branches[{row.at("file"), row.at("line")}].insert(
            {count_in(row, "taken_count", "taken"), count_in(row, "not_taken_count", "not_taken")});
    }
    report.totals = fields_of(json.at("totals").dump());
    for (const auto& warning : json.at("warnings")) report.warnings += warning.get<std::string>() + "\n";
    return report;
}

Covered cover(const Words& options, const Words& program, const Words& launcher) {
    const Path recording = fresh_path("covered.fulcrum");
    const Result result = run((launcher.empty() ? Words{fulcrum_path()} : launcher) +
                              Words{"coverage", "-o", recording} + options + Words{"--"} + program);
    return {result, coverage_report({recording}), recording};
}

CoverageReport gcov_report(const Path& folder, const std::string& root) {
    Words command = {"gcov", "--json-format", "--stdout", "--branch-probabilities"};
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        if (entry.path().extension() == ".gcda") command.push_back(entry.path());
    }
    CoverageReport report;
    std::istringstream output(must(command));
    for (std::string line; std::getline(output, line);) {
        const auto unit = nlohmann::json::parse(line);
        for (const auto& file : unit.at("files")) {
            const std::string path =
                (Path(unit.value("current_working_directory", "")) / file.at("file")).lexically_normal();
            if (path.starts_with(root)) add_gcov_file(file, path, report);
        }
    }
    return report;
}

}  // namespace fulcrum::testing
