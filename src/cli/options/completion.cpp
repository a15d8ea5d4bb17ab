#include "cli/options/manual.h"
#include "cli/options/recording_arguments.h"

namespace fulcrum::cli {
namespace {

using CLI::detail::join;

std::string in_quotes(const std::string& text) { return "'" + replaced(text, "'", "'\\''") + "'"; }

Words spellings_of(const CLI::Option& option) { return split(option.get_name(false, true), ","); }

// Where it offers nothing, the shell offers files.
std::string for_bash(const CLI::App& app) {
    Words names;
    std::string cases;
    for (const CLI::App* command : commands_of(app)) {
        const std::string& name = names.emplace_back(command->get_name());
        Words flags = {"--help"};
        for (const CLI::Option* option : options_of(*command)) {
            flags.push_back("--" + key_of(*option));
            if (!choices_of(*option).empty())
                cases +=
                    fmt::format("    {}:{}:*) words='{}' ;;\n", name, flags.back(), join(choices_of(*option), " "));
        }
        cases += fmt::format("    {}:*:-*) words='{}' ;;\n", name, join(flags, " "));
        for (const CLI::Option* operand : operands_of(*command)) {
            if (!choices_of(*operand).empty())
                cases += fmt::format("    {0}:{0}:*) words='{1}' ;;\n", name, join(choices_of(*operand), " "));
        }
    }
    return fmt::format(R"sh(_fulcrum() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} words= at
    for ((at = 2; at < COMP_CWORD; ++at)); do
        [[ ${{COMP_WORDS[at]}} == -- ]] || continue
        ((at + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$current")
        return 0
    done
    case ${{COMP_WORDS[1]}}:$previous:$current in
{}    esac
    ((COMP_CWORD == 1)) && words='{} --help --version'
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _fulcrum fulcrum
)sh",
                       cases, join(names, " "));
}

std::string for_zsh(const CLI::App& app) {
    const auto action = [](const CLI::Option& one) {
        return choices_of(one).empty() ? "_files" : "(" + join(choices_of(one), " ") + ")";
    };
    std::string names;
    std::string cases;
    for (const CLI::App* command : commands_of(app)) {
        names += " " + in_quotes(command->get_name() + ":" + command->get_description());
        cases += command->get_name() + ") _arguments -S --help";
        for (const CLI::Option* option : options_of(*command)) {
            for (const std::string& spelling : spellings_of(*option))
                cases += " \\\n    " + in_quotes(fmt::format("{}{}[{}]{}", takes_several(*option) ? "*" : "", spelling,
                                                             replaced(option->get_description(), "]", "\\]"),
                                                             is_flag(*option) ? "" : ":value:" + action(*option)));
        }
        const auto operands = operands_of(*command);
        if (!operands.empty())
            cases += " " + in_quotes(records(*command) ? "*::program:_normal" : "*:operand:" + action(*operands[0]));
        cases += " ;;\n";
    }
    return fmt::format(R"sh(#compdef fulcrum
local -a names=({} )
if ((CURRENT == 2)); then _describe command names; return; fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)sh",
                       names, cases);
}

std::string for_fish(const CLI::App& app) {
    std::string script;
    for (const CLI::App* command : commands_of(app)) {
        script += fmt::format("complete -c fulcrum -n __fish_use_subcommand -f -a {} -d {}\n", command->get_name(),
                              in_quotes(command->get_description()));
        for (const CLI::Option* option : options_of(*command)) {
            const std::string value = is_flag(*option) ? ""
                                      : choices_of(*option).empty()
                                          ? " -r"
                                          : " -x -a " + in_quotes(join(choices_of(*option), " "));
            script += fmt::format("complete -c fulcrum -n '__fish_seen_subcommand_from {}' -l {}{}{} -d {}\n",
                                  command->get_name(), key_of(*option),
                                  option->get_snames().empty() ? "" : " -s " + option->get_snames()[0], value,
                                  in_quotes(option->get_description()));
        }
    }
    return script;
}

}  // namespace

std::string completion_script(const CLI::App& app, const std::string& shell) {
    return shell == "bash" ? for_bash(app) : shell == "zsh" ? for_zsh(app) : for_fish(app);
}

}  // namespace fulcrum::cli
