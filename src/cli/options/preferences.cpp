#include "cli/options/preferences.h"

#include "base/failure.h"
#include "cli/console.h"
#include "cli/options/recording_arguments.h"
#include "present/formats/json.h"
#include "present/formats/text_writer.h"

namespace fulcrum::cli {
namespace {

using settings::Setting;

std::string as_variable(const std::string& command, const std::string& key) {
    return "FULCRUM_" + upper_case(replaced(command.empty() ? key : command + "-" + key, "-", "_"));
}

Words values_for(const CLI::Option& option, const Setting& setting) {
    if (setting.values.size() != 1 && !takes_several(option))
        throw Failure("{}: {} takes one value, not a list.", setting.origin, setting.key);
    Words values;
    for (const std::string& value : setting.values) {
        if (is_flag(option)) {
            const std::optional<bool> truth = truth_in(value);
            if (!truth) throw Failure("{}: {} is true or false, not {}.", setting.origin, setting.key, value);
            values.emplace_back(*truth ? "true" : "false");
        } else if (option.get_delimiter() == ',') {
            std::ranges::move(split(value, ","), std::back_inserter(values));
        } else {
            // A space can be meant in a pattern that has quotes around it.
            const bool is_exact = setting.is_from_file && option.get_type_name() == "REGEX";
            values.emplace_back(is_exact                     ? value
                                : choices_of(option).empty() ? std::string(stripped(value))
                                                             : lower_case(stripped(value)));
        }
    }
    return values;
}

bool is_off(const CLI::Option& option, const Words& values) {
    return values.empty() || (is_flag(option) && values[0] == "false");
}

std::string as_toml(const CLI::Option& option, Words values) {
    for (std::string& value : values) {
        if (!is_flag(option) && !(number_in(value) && present::Json::accept(value))) value = present::dump(value);
    }
    return takes_several(option) ? "[" + CLI::detail::join(values, ", ") + "]" : values.at(0);
}

}  // namespace

Preferences::Preferences(const CLI::App& app) {
    Words commands;
    for (const CLI::App* command : commands_of(app)) {
        if (!options_of(*command).empty()) commands.push_back(command->get_name());
        for (const CLI::Option* option : options_of(*command)) {
            for (const std::string& name : {command->get_name(), std::string()}) keys_[name].push_back(key_of(*option));
            if (records(*command)) recording_keys_.insert(key_of(*option));
        }
    }
    found_ = settings::find_settings(commands);
    for (const Setting& setting : found_.settings) {
        const std::string complaint = complaint_about(setting);
        if (complaint.empty()) continue;
        if (setting.is_from_file) throw Failure("{}: {}", setting.origin, complaint);
        // A script may have variables of its own that begin alike.
        found_.warnings.push_back(complaint);
    }
    for (const std::string& warning : found_.warnings) say("warning: " + warning);
}

std::string Preferences::complaint_about(const Setting& setting) const {
    if (!keys_.contains(setting.command)) {
        Words commands;
        for (const auto& [name, keys] : keys_) {
            if (!name.empty()) commands.push_back(name);
        }
        return fmt::format("there is no command {} that has options. The nearest is [{}].", setting.command,
                           nearest(setting.command, commands));
    }
    const Words& keys = keys_.at(setting.command);
    if (std::ranges::count(keys, setting.key) != 0) return "";
    const std::string meant = nearest(setting.key, keys);
    if (!setting.is_from_file)
        return fmt::format("{} is no setting, and is ignored. The nearest is {}.", setting.origin,
                           as_variable(setting.command, meant));
    return fmt::format("there is no setting {}{}. The nearest is {}.", setting.key,
                       setting.command.empty() ? "" : " in [" + setting.command + "]", meant);
}

// A key such as `output` means one thing to the commands that record, and another to those that read.
const Setting* Preferences::find(const CLI::App& command, const CLI::Option& option) const {
    const auto found = std::ranges::find_if(found_.settings, [&](const Setting& one) {
        return one.key == key_of(option) && (one.command.empty() ? records(command) == recording_keys_.contains(one.key)
                                                                 : one.command == command.get_name());
    });
    return found != found_.settings.end() ? &*found : nullptr;
}

void Preferences::relax(CLI::App& command) const {
    for (const CLI::Option* declared : options_of(command)) {
        const Setting* setting = find(command, *declared);
        if (setting == nullptr || is_off(*declared, values_for(*declared, *setting))) continue;
        CLI::Option* option = command.get_option("--" + setting->key)->required(false);
        for (CLI::Option* other : command.get_options()) other->remove_needs(option);
    }
}

void Preferences::apply(CLI::App& command, bool has_program) const {
    const auto was_typed = [](const CLI::Option* one) { return one->count() != 0; };
    for (const CLI::Option* declared : options_of(command)) {
        const Setting* setting = find(command, *declared);
        if (setting == nullptr || was_typed(declared) || std::ranges::any_of(declared->get_excludes(), was_typed) ||
            (has_program && setting->key == "pid"))
            continue;
        const Words values = values_for(*declared, *setting);
        if (is_off(*declared, values)) continue;
        CLI::Option* option = command.get_option("--" + setting->key);
        try {
            option->add_result(values)->run_callback();
        } catch (const CLI::ParseError& error) {
            throw Failure("{}: {}", setting->origin, replaced(error.what(), "--" + setting->key, setting->key));
        }
        // So that its count still says whether it was typed.
        option->clear();
    }
}

std::string Preferences::default_recording() const {
    const auto found = std::ranges::find_if(found_.settings, [](const Setting& one) {
        return one.command.empty() && one.key == "output" && one.values.size() == 1;
    });
    return found != found_.settings.end() ? std::string(stripped(found->values[0])) : collect::Options().output;
}

std::string Preferences::describe(const CLI::App& command) const {
    std::string text = fmt::format("\n[{}]\n", command.get_name());
    for (const CLI::Option* option : options_of(command)) {
        const Setting* setting = find(command, *option);
        const std::string usual = is_flag(*option) ? "false" : option->get_default_str();
        if (setting == nullptr && usual.empty()) {
            text += fmt::format("{:<32} # not set: {}\n", "# " + key_of(*option), option->get_description());
            continue;
        }
        const std::string value = as_toml(*option, setting != nullptr ? values_for(*option, *setting) : Words{usual});
        text += fmt::format("{:<32} # {}\n", key_of(*option) + " = " + value,
                            setting != nullptr ? present::printable(setting->origin) : "default");
    }
    return text;
}

}  // namespace fulcrum::cli
