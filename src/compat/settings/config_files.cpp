#include "compat/settings/config_files.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <unistd.h>

#include <regex>
#include <set>

#include "base/failure.h"
#include "compat/settings/catalogue.h"

namespace fulcrum::compat {
namespace {

constexpr size_t longest_value = 4096;
constexpr size_t most_files = 32;

class TextConfig {
public:
    ConfigFile read(std::string_view text, const std::string& path) {
        size_t number = 0;
        for (const std::string_view line : lines_of(text)) {
            place_ = fmt::format("{}:{}", path, ++number);
            read_line(stripped(line.substr(0, std::min(line.find(" #"), line.find("\t#")))));
        }
        return file_;
    }

private:
    void read_line(std::string_view line) {
        if (line.empty() || line[0] == '#') return;
        const size_t equals = line.find('=');
        if (equals == std::string_view::npos || equals == 0)
            throw Failure("{}: expected NAME = VALUE, or # for a comment.", place_);
        const std::string key(stripped(line.substr(0, equals)));
        std::string_view written = stripped(line.substr(equals + 1));
        if (written.size() > 1 && (written[0] == '"' || written[0] == '\'') &&
            written.find(written[0], 1) == written.size() - 1)
            written = written.substr(1, written.size() - 2);
        const std::string value = with_variables(written);
        if (lower_case(key).starts_with("$env:")) {
            file_.exports.try_emplace(key.substr(5), value);
        } else if (key[0] == '$') {
            variables_.try_emplace(upper_case(key.substr(1)), value);
        } else {
            file_.settings.push_back({setting_name(key), value, fmt::format("{} ({})", key, place_)});
        }
    }

    std::string with_variables(std::string_view text) const {
        static const std::regex use(R"(\$(env:)?(?:\{(\w+)\}|([A-Za-z_]\w*)(\{)?))", std::regex::icase);
        std::string value;
        std::cmatch match;
        while (text.size() + value.size() <= longest_value && std::regex_search(text.begin(), text.end(), match, use)) {
            // $env{X} and $cfg{X} are placeholders, which are filled in later.
            value += match.prefix().str() +
                     (match[4].matched ? match.str() : value_of(match.str(2) + match.str(3), match[1].matched));
            text.remove_prefix(match.position() + match.length());
        }
        if (text.size() + value.size() > longest_value)
            throw Failure("{}: a value may have at most {} bytes.", place_, longest_value);
        return value.append(text);
    }

    std::string value_of(const std::string& name, bool is_of_environment) const {
        if (is_of_environment)
            return variable(name).value_or(file_.exports.contains(name) ? file_.exports.at(name) : "");
        if (!variables_.contains(upper_case(name)))
            throw Failure("{0}: ${1} is not defined above. Write $env:{1} for the environment's.", place_, name);
        return variables_.at(upper_case(name));
    }

    ConfigFile file_;
    std::map<std::string, std::string> variables_;
    std::string place_;
};

std::string text_of_json(const nlohmann::json& value, const std::string& origin) {
    Words words;
    for (const nlohmann::json& one : value) {
        if (one.is_structured()) throw Failure("{} must be a value, or a list of values.", origin);
        words.push_back(one.is_string() ? one.get<std::string>() : one.dump());
    }
    return fmt::format("{}", fmt::join(words, " "));
}

ConfigFile parse_json_config(std::string_view text, const std::string& path) {
    nlohmann::json document;
    try {
        document = nlohmann::json::parse(text, nullptr, true, true);
    } catch (const nlohmann::json::exception& error) {
        throw Failure("{} is not JSON: {}", path, error.what());
    }
    ConfigFile file;
    for (const nlohmann::json& root : document) {
        // A run's metadata.json serves as a config file too.
        const nlohmann::json& holder = root.contains("metadata") ? root["metadata"] : root;
        if (!holder.contains("settings") || !holder["settings"].is_object()) continue;
        for (const auto& [key, entry] : holder["settings"].items()) {
            const std::string origin = fmt::format("{} ({})", key, path);
            if (key != "cereal_class_version")
                file.settings.push_back({setting_name(key),
                                         text_of_json(entry.contains("value") ? entry["value"] : entry, origin),
                                         origin});
        }
        return file;
    }
    throw Failure(
        R"({} holds no settings. Expected {{"rocprofiler-systems": {{"settings": {{"NAME": {{"value": ...}}}}}}}}.)",
        path);
}

ConfigFile parse_xml_config(std::string_view text, const std::string& path) {
    pugi::xml_document document;
    const pugi::xml_parse_result result =
        document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata);
    if (!result) throw Failure("{} is not XML: {} at byte {}.", path, result.description(), result.offset);
    const pugi::xml_node settings =
        document.find_node([](pugi::xml_node node) { return node.name() == std::string_view("settings"); });
    if (!settings) throw Failure("{} has no <settings>.", path);
    ConfigFile file;
    for (const pugi::xml_node one : settings) {
        if (one.child("value"))
            file.settings.push_back(
                {setting_name(one.name()), one.child_value("value"), fmt::format("{} ({})", one.name(), path)});
    }
    return file;
}

Words usual_config_files(const Product& product) {
    Words paths;
    const std::optional<std::string> home = variable("HOME");
    for (const std::string_view name : std::set<std::string_view>{product.command, product.project}) {
        for (const char* kind : {"cfg", "json"}) {
            const std::string path = fmt::format("{}/.{}.{}", home.value_or(""), name, kind);
            if (home && access(path.c_str(), F_OK) == 0) paths.push_back(path);
        }
    }
    return paths;
}

}  // namespace

ConfigFile parse_config(std::string_view text, const std::string& path) {
    const std::string name = lower_case(path);
    return name.ends_with(".json")  ? parse_json_config(text, path)
           : name.ends_with(".xml") ? parse_xml_config(text, path)
                                    : TextConfig().read(text, path);
}

// A later line overrides an earlier one, a later file an earlier one, and a file those that it names.
void offer_config_files(const Product& product, Settings& settings) {
    Words waiting = settings.list("CONFIG_FILE", ":;");
    const bool is_bare_flag = settings.has("CONFIG_FILE") && settings.peek("CONFIG_FILE").empty();
    if (waiting.empty() && !is_bare_flag) waiting = usual_config_files(product);
    if (settings.truth("SUPPRESS_CONFIG")) waiting.clear();
    std::set<std::string> seen;
    Words strangers;
    while (!waiting.empty()) {
        const std::string path = waiting.back();
        waiting.pop_back();
        if (path == "/dev/null" || !seen.insert(path).second) continue;
        if (seen.size() > most_files)
            throw Failure("{} is one config file too many: the most is {}.", path, most_files);
        ConfigFile file = parse_config(read_text(path, largest_config_file), path);
        for (const auto& [name, value] : file.exports) setenv(name.c_str(), value.c_str(), 0);
        std::ranges::reverse(file.settings);
        std::ranges::stable_partition(file.settings, [](const Assignment& one) {
            return !is_former_name(one.origin.substr(0, one.origin.find(' ')));
        });
        for (const Assignment& one : file.settings) {
            if (one.name == "CONFIG_FILE") std::ranges::move(split(one.value, ":;"), std::back_inserter(waiting));
            settings.offer(one.name, {one.value}, one.origin);
            if (find_known(one.name) == nullptr && upper_case(one.origin).starts_with(one.name + " "))
                strangers.push_back(one.origin);
        }
    }
    const bool is_tested = settings.truth("CI");
    if ((settings.has("STRICT_CONFIG") ? settings.truth("STRICT_CONFIG") : is_tested) && !strangers.empty())
        throw Failure("{} is no setting. Remove it, or turn STRICT_CONFIG off.", strangers.back());
    settings.words("CONFIG_FILE");
}

}  // namespace fulcrum::compat
