#include "cli/options/command_line.h"

#include "base/failure.h"
#include "cli/console.h"
#include "cli/options/manual.h"
#include "cli/options/preferences.h"
#include "cli/options/reading_arguments.h"
#include "cli/options/recording_arguments.h"
#include "compat/compat.h"
#include "present/formats/text_writer.h"

namespace fulcrum::cli {
namespace {

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "fulcrum " FULCRUM_VERSION);
        app_.require_subcommand(0, 1);
        CLI::App* top = app_.add_subcommand("top", "Show a running process's busiest functions and its waits, live");
        declare_pid(*top, top_.pid, "The process, with its children")->required();
        top->add_option("--duration", top_.duration, "Stop after this long, and not at Ctrl-C")
            ->type_name("SECONDS")
            ->check(number_between(0.001, collect::most_seconds, "seconds"));
        declare_pid(*app_.add_subcommand("dump", "Print every thread's stack now, and who holds what it waits for"),
                    dump_.pid, "The process")
            ->required();
        app_.add_subcommand("save", "Save a copy of what a run with --last has now, and print its name")
            ->add_option("recording", operand_, "The file that the run is recording to")
            ->type_name("REC");
        app_.add_subcommand("doctor", "Say what this machine allows, and how to get more");
        declare_operand(*app_.add_subcommand("compat", "Run a command of rocprof-sys, Omnitrace or Coz"),
                        "The command, and then its own arguments", compat::command_names())
            ->required();
        declare_operand(*app_.add_subcommand("completion", "Print a shell's script for completing options"),
                        "Which shell", {"bash", "zsh", "fish"})
            ->required();
        CLI::App* config = app_.add_subcommand("config", "Show the settings in force, and where each came from");
        CLI::App* manual = app_.add_subcommand("manual", "Print a manual page, for `man -l -`");
        for (CLI::App* command : {config, manual}) declare_operand(*command, "Only this command's", names());
    }

    Request parse(const Words& words) {
        CLI::App* command = words.empty() ? nullptr : command_called(words[0]);
        const int status_of_misuse = command != nullptr && records(*command) ? failed_before_program : misused;
        try {
            if (command == nullptr && !words.empty() && !words[0].starts_with("-"))
                throw CLI::ValidationError(
                    fmt::format("there is no command {}. The nearest is {}", words[0], nearest(words[0], names())));
            if (command != nullptr && !options_of(*command).empty()) return parse_with_settings(*command, words);
            app_.parse(Words(words.rbegin(), words.rend()));
            if (command != nullptr) return answer(command->get_name());
            std::cerr << app_.help();
        } catch (const CLI::Success& success) {
            return Finished{app_.exit(success)};
        } catch (const CLI::ParseError& error) {
            std::cerr << fmt::format("fulcrum: {}\nSee `fulcrum{} --help`.\n", present::printable(error.what()),
                                     command != nullptr ? " " + words[0] : "");
        } catch (const Failure& failure) {
            say(failure.what());
        }
        return Finished{status_of_misuse};
    }

    Request settings_for(const std::string& name) try {
        CLI::App& command = *command_called(name);
        const Preferences preferences(app_);
        preferences.relax(command);
        app_.parse(Words{name});
        preferences.apply(command, records(command));
        if (records(command)) return recording_.options_of(name);
        return reading_.finish(preferences.default_recording()).value();
    } catch (const CLI::ParseError& error) {
        throw Failure("{}", error.what());
    }

private:
    CLI::Option* declare_operand(CLI::App& command, const char* purpose, const Words& choices) {
        return command.add_option("which", operand_, purpose)->type_name("")->check(CLI::IsMember(choices));
    }

    Words names() const {
        Words all;
        for (const CLI::App* command : commands_of(app_)) all.push_back(command->get_name());
        return all;
    }

    CLI::App* command_called(const std::string& name) {
        return std::ranges::count(names(), name) != 0 ? app_.get_subcommand(name) : nullptr;
    }

    Request parse_with_settings(CLI::App& command, const Words& words) {
        // What follows "--" is the program's, and CLI11 must not read lists or options into it.
        const auto dashes = records(command) ? std::ranges::find(words, "--") : words.end();
        const Words after_dashes(dashes == words.end() ? dashes : dashes + 1, words.end());
        // Help must not depend on a file being right.
        if (words.size() == 2 && (words[1] == "--help" || words[1] == "-h"))
            app_.parse(Words(words.rbegin(), words.rend()));

        const Preferences preferences(app_);
        preferences.relax(command);
        app_.parse(Words(std::make_reverse_iterator(dashes), words.rend()));
        preferences.apply(command, records(command) && (!after_dashes.empty() || command.count("program") != 0));
        if (records(command)) return recording_.finish(command.get_name(), after_dashes);
        if (command.get_name() == "top") return top_;
        if (command.get_name() == "dump") return dump_;
        return reading_.finish(preferences.default_recording()).value_or(Finished{misused});
    }

    std::string settings_in_force() {
        const Preferences preferences(app_);
        std::string text = preferences.files().empty() ? "# No fulcrum.toml was found.\n" : "";
        for (const std::string& path : preferences.files()) text += "# Read " + present::printable(path) + "\n";
        for (const CLI::App* command : commands_of(app_)) {
            if (options_of(*command).empty() || (!operand_.empty() && operand_ != command->get_name())) continue;
            preferences.apply(*command_called(command->get_name()), false);
            text += preferences.describe(*command);
        }
        return text;
    }

    Request answer(const std::string& name) {
        if (name == "config") return Finished{print(settings_in_force())};
        if (name == "manual") return Finished{print(manual_page(app_, command_called(operand_)))};
        if (name == "completion") return Finished{print(completion_script(app_, operand_))};
        if (name == "save") return SaveOptions{operand_.empty() ? Preferences(app_).default_recording() : operand_};
        return DoctorOptions{};
    }

    CLI::App app_{"fulcrum tells what to optimise in a parallel program, and what you will gain.", "fulcrum"};
    RecordingArguments recording_{app_};
    ReadingArguments reading_{app_};
    TopOptions top_;
    DumpOptions dump_;
    std::string operand_;
};

}  // namespace

Request parse_arguments(const Words& words) { return CommandLine().parse(words); }

collect::Options settings_for_recording(const std::string& mode) {
    return std::get<collect::Options>(CommandLine().settings_for(mode));
}

ReportOptions settings_for_report() { return std::get<ReportOptions>(CommandLine().settings_for("report")); }

ViewOptions settings_for_view() { return std::get<ViewOptions>(CommandLine().settings_for("view")); }

}  // namespace fulcrum::cli
