// The commands and options as they were declared, for whatever is made from them.
#pragma once

#include "base/text.h"
#include "cli/options/validators.h"

namespace fulcrum::cli {

inline std::vector<const CLI::App*> commands_of(const CLI::App& app) { return app.get_subcommands({}); }

// Without operands and --help.
inline std::vector<const CLI::Option*> options_of(const CLI::App& command) {
    return command.get_options(
        [&](const CLI::Option* one) { return one->nonpositional() && one != command.get_help_ptr(); });
}
inline std::vector<const CLI::Option*> operands_of(const CLI::App& command) {
    return command.get_options([](const CLI::Option* one) { return one->get_positional(); });
}

inline const std::string& key_of(const CLI::Option& option) { return option.get_lnames().front(); }
inline bool is_flag(const CLI::Option& option) { return option.get_items_expected_max() == 0; }
inline bool takes_several(const CLI::Option& option) { return option.get_items_expected_max() > 1; }

inline Words choices_of(const CLI::Option& option) {
    const std::string type = option.get_type_name();
    return type.ends_with("}") ? split(type.substr(type.find('{')), "{,}") : Words();
}

// "SECONDS", or "on|off".
inline std::string value_name_of(const CLI::Option& option) {
    const Words choices = choices_of(option);
    return choices.empty() ? option.get_type_name().substr(0, option.get_type_name().find(":("))
                           : CLI::detail::join(choices, "|");
}

}  // namespace fulcrum::cli
