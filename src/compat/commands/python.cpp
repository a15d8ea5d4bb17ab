// rocprof-sys-python. The package's own launcher runs the script, and switches the trace on.
#include "compat/commands/commands.h"

namespace fulcrum::compat {
namespace {

constexpr auto python_flags = std::to_array<Flag>({
    {"-b --builtin"},
    {"-I --function-include"},
    {"-E --function-exclude"},
    {"-R --function-restrict"},
    {"-MI --module-include"},
    {"-ME --module-exclude"},
    {"-MR --module-restrict"},
    {"-c --config"},
    {"-s --setup"},
    {"--label"},
    {"-F --full-filepath"},
    {"-a --annotate-trace"},
    {"-v --verbosity", "VERBOSE"},
});

// The script may also follow the flags with nothing between.
Words with_separator(Words words) {
    if (std::ranges::count(words, "--") != 0) return words;
    auto script = words.begin();
    while (script != words.end() && (!script->ends_with(".py") || script->starts_with("-") ||
                                     (script != words.begin() && (script[-1] == "-s" || script[-1] == "--setup"))))
        ++script;
    if (script != words.end()) words.insert(script, "--");
    return words;
}

}  // namespace

int python_command(Invocation& call, const Words& words) {
    Settings& settings = call.settings;
    call.repeats = Repeats::last;
    call.read_words(with_separator(words), python_flags);
    call.require_command();
    if (settings.has("--config")) {
        const std::string earlier = variable(call.product.prefix + std::string("CONFIG_FILE")).value_or("");
        settings.offer("CONFIG_FILE", {earlier, settings.text("--config")}, settings.origin_of("--config"));
    }
    call.read_variables();
    call.read_config_files();

    const std::string python = variable("PYTHON_EXECUTABLE").value_or("python3");
    const std::string launcher = private_folder() / "python" / call.product.key / "launch.py";
    call.lead = {python, launcher, settings.truth("--builtin") ? "marked" : "all", settings.text("--setup")};

    return profile_program(call, Functions::python);
}

}  // namespace fulcrum::compat
