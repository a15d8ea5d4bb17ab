#include "support/tracing.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/failure.h"

namespace fulcrum::testing {

bool Fields::has(const std::string& key) const {
    const auto child = values.lower_bound(key + "/");
    return values.contains(key) || (child != values.end() && child->first.starts_with(key + "/"));
}

std::string Fields::text(const std::string& key) const {
    if (!values.contains(key)) throw Failure("the JSON has no {}", key);
    return values.at(key);
}

double Fields::operator[](const std::string& key) const {
    if (text(key) == "null") throw Failure("{} is null", key);
    return std::stod(text(key));
}

std::vector<Fields> Fields::list(const std::string& key) const {
    if (!has(key)) throw Failure("the JSON has no list {}", key);
    std::vector<Fields> items;
    const std::string prefix = key + "/";
    for (auto next = values.lower_bound(prefix); next != values.end() && next->first.starts_with(prefix); ++next) {
        size_t digits = 0;
        const size_t index = std::stoul(next->first.substr(prefix.size()), &digits);
        items.resize(std::max(items.size(), index + 1));
        items[index].values[next->first.substr(std::min(prefix.size() + digits + 1, next->first.size()))] =
            next->second;
    }
    return items;
}

Fields Fields::find(const std::string& key, const std::string& field, const std::string& value) const {
    for (const Fields& item : list(key)) {
        if (item.text(field) == value) return item;
    }
    throw Failure("none of the {} has the {} {}", key, field, value);
}

bool Fields::has_item(const std::string& key, const std::string& field, const std::string& value) const {
    return std::ranges::any_of(list(key), [&](const Fields& item) { return item.text(field) == value; });
}

std::string TraceReport::warnings() const {
    std::string all;
    for (const Fields& warning : list("warnings")) all += warning.text("") + "\n";
    return all;
}

std::map<std::string, double> TraceReport::paths() const {
    std::map<std::string, double> calls;
    std::vector<std::string> path_of;
    for (const Fields& node : list("call_tree")) {
        std::string path = node.text("parent") == "null" ? "" : path_of.at(static_cast<size_t>(node["parent"]));
        if (const std::string name = node.text("name");
            name.starts_with("t::") && name.find("::", 3) == std::string::npos) {
            path += (path.empty() ? "" : " ") + name.substr(3);
            if (node["calls"] != 0) calls[path] += node["calls"];
        }
        path_of.push_back(path);
    }
    return calls;
}

Fields fields_of(const std::string& json) {
    Fields report;
    const auto flat = nlohmann::json::parse(json).flatten();
    for (const auto& [pointer, value] : flat.items())
        report.values[pointer.substr(1)] = value.is_string() ? value.get<std::string>() : value.dump();
    return report;
}

TraceReport trace_report(const Words& recordings) {
    return {fields_of(must(Words{fulcrum_path(), "report", "--json"} + recordings))};
}

Traced trace(const Words& options, const Words& program, const Words& launcher) {
    const Path recording = fresh_path("run.fulcrum");
    const Result result = run((launcher.empty() ? Words{fulcrum_path()} : launcher) + Words{"trace", "-o", recording} +
                              options + Words{"--"} + program);
    if (!std::filesystem::exists(recording)) throw Failure("no recording; status {}: {}", result.status, result.err);
    return {result, trace_report({recording}), recording};
}

std::vector<Words> usual_builds() {
    return {{"g++", "-O0", "-g"}, {"g++", "-O2", "-g"}, {"clang++", "-O0", "-g"}, {"clang++", "-O2", "-g"}};
}

}  // namespace fulcrum::testing
