#include <algorithm>

#include "base/failure.h"
#include "settings/setting.h"
#include "settings/toml_library.h"

namespace fulcrum::settings {
namespace {

std::string key_of(std::string_view written) { return replaced(lower_case(stripped(written)), "_", "-"); }

std::optional<std::string> text_of(const toml::node& node) {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
    if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
    if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
    return std::nullopt;
}

void add_table(const toml::table& table, const std::optional<std::string>& command, const std::string& path,
               std::vector<Setting>& all) {
    for (const auto& [name, node] : table) {
        if (const toml::table* inner = node.as_table(); inner != nullptr && !command) {
            add_table(*inner, key_of(name.str()), path, all);
            continue;
        }
        Setting setting = {
            command.value_or(""), key_of(name.str()), {}, fmt::format("{}:{}", path, name.source().begin.line), true};
        const auto add = [&](const toml::node& value) {
            const std::optional<std::string> text = text_of(value);
            if (!text)
                throw Failure("{}: {} must be a number, true, false, text in quotes, or a list of those.",
                              setting.origin, setting.key);
            setting.values.push_back(*text);
        };
        const toml::array* list = node.as_array();
        list != nullptr ? void(std::for_each(list->begin(), list->end(), add)) : add(node);
        const auto twin = std::ranges::find_if(
            all, [&](const Setting& other) { return other.key == setting.key && other.command == setting.command; });
        if (twin != all.end())
            throw Failure("{}: {} is also set at {}. Remove one of them.", setting.origin, setting.key, twin->origin);
        all.push_back(std::move(setting));
    }
}

}  // namespace

std::vector<Setting> parse_file(std::string_view text, const std::string& path) {
    // toml++ recurses for each part of a dotted key.
    constexpr ptrdiff_t most_dots = 1000;
    size_t number = 0;
    for (const std::string_view line : lines_of(text)) {
        ++number;
        if (std::ranges::count(line, '.') > most_dots)
            throw Failure("{}:{}: a line may have {} dots at most. Break it up.", path, number, most_dots);
    }
    std::vector<Setting> all;
    try {
        add_table(toml::parse(text), std::nullopt, path, all);
    } catch (const toml::parse_error& error) {
        throw Failure("{}:{}: {}. Write key = value, with text in single quotes, and true and false in lower case.",
                      path, error.source().begin.line, error.description());
    }
    // What is for one command overrides what is for any.
    std::stable_partition(all.begin(), all.end(), [](const Setting& one) { return !one.command.empty(); });
    return all;
}

Words values_of_variable(const std::string& text) {
    if (!stripped(text).starts_with("[") || text.find_first_of("\"'") == std::string::npos) return {text};
    try {
        const std::vector<Setting> parsed = parse_file("value = " + text, "");
        return parsed.size() == 1 ? parsed[0].values : Words{text};
    } catch (const Failure&) {
        return {text};
    }
}

}  // namespace fulcrum::settings
