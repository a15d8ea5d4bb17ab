#include "cli/options/manual.h"

namespace fulcrum::cli {
namespace {

std::string roff(const std::string& text) { return "\\&" + replaced(replaced(text, "\\", "\\e"), "-", "\\-"); }

std::string entry(const std::string& name, const std::string& value, const std::string& meaning) {
    return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(name), roff(value),
                       roff(meaning + (meaning.ends_with(".") ? "" : ".")));
}

std::string overview_of(const CLI::App& app) {
    std::string text = ".SH SYNOPSIS\n.B fulcrum\n.I COMMAND\n[\\fIOPTION\\fR...]\n.SH COMMANDS\n";
    for (const CLI::App* command : commands_of(app)) text += entry(command->get_name(), "", command->get_description());
    text += ".SH ENVIRONMENT\n" +
            entry("FULCRUM_KEY, FULCRUM_COMMAND_KEY", "",
                  "The value of the option --key where it is not typed, for any command or for one") +
            entry("FULCRUM_CONFIG", "", "The one file of settings to read, or /dev/null for none") +
            entry("FULCRUM_DEBUG_PATH", "", "More folders in which to look for debug files") + ".SH FILES\n" +
            entry("fulcrum.toml", "",
                  "Lines of key = value for any command, or under [command] for one. The nearest is read, from the "
                  "working folder upwards") +
            entry("~/.config/fulcrum/fulcrum.toml", "", "The same, for what that leaves unset");
    text += ".SH SEE ALSO\n.nh\n.ad l\n";
    for (const CLI::App* command : commands_of(app))
        text += fmt::format(".BR fulcrum\\-{} (1),\n", command->get_name());
    return text + "and the manual in share/doc/fulcrum.\n";
}

std::string usage_of(const CLI::App& command) {
    std::string text = fmt::format(".SH SYNOPSIS\n.B fulcrum {}\n{}", command.get_name(),
                                   options_of(command).empty() ? "" : "[\\fIOPTION\\fR...]\n");
    std::string entries;
    for (const CLI::Option* operand : operands_of(command)) {
        const std::string name = value_name_of(*operand) + (takes_several(*operand) ? "..." : "");
        text += roff(operand->get_name() == "program" ? "-- PROGRAM [ARG...]"
                     : operand->get_required()        ? name
                                                      : "[" + name + "]") +
                "\n";
        entries += entry("", name, operand->get_description());
    }
    for (const CLI::Option* option : options_of(command)) {
        const std::string usual = option->get_default_str();
        entries +=
            entry(replaced(option->get_name(false, true), ",", ", "), is_flag(*option) ? "" : value_name_of(*option),
                  option->get_description() + (usual.empty() ? "" : ". The default is " + usual) +
                      (takes_several(*option) ? ". It can be repeated" : "") +
                      (option->get_required() ? ". It is required" : ""));
    }
    return text + (entries.empty() ? "" : ".SH OPTIONS\n" + entries) + ".SH SEE ALSO\n.BR fulcrum (1)\n";
}

}  // namespace

std::string manual_page(const CLI::App& app, const CLI::App* command) {
    const std::string name = command != nullptr ? "fulcrum-" + command->get_name() : "fulcrum";
    return fmt::format(".TH {} 1 \"\" \"fulcrum {}\"\n.SH NAME\n{} \\- {}\n{}", upper_case(name), FULCRUM_VERSION, name,
                       roff((command != nullptr ? *command : app).get_description()),
                       command != nullptr ? usage_of(*command) : overview_of(app));
}

}  // namespace fulcrum::cli
