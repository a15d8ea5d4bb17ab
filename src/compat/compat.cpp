#include "compat/compat.h"

#include "collect/launch/program.h"
#include "compat/commands/commands.h"

namespace fulcrum::compat {
namespace {

using Command = int (*)(Invocation&, const Words&);

constexpr std::array<std::pair<const char*, Command>, 8> endings = {{{"-run", run_command},
                                                                     {"-attach", attach_command},
                                                                     {"-sample", sample_command},
                                                                     {"-instrument", instrument_command},
                                                                     {"", instrument_command},
                                                                     {"-causal", causal_command},
                                                                     {"-avail", avail_command},
                                                                     {"-python", python_command}}};

int run_coz(const Words& words, const Host& host) {
    const std::string action = words.empty() ? "" : words[0];
    if (action == "--version") return host.print("coz (fulcrum " FULCRUM_VERSION ")\n");
    if (action == "--help" || action == "-h")
        return host.print(
            "Usage: coz run [FLAG...] --- PROGRAM [ARG...]\n       coz plot [FLAG...]\n\nThis is fulcrum. Each takes "
            "--help.\n");
    if (action != "run" && action != "plot") throw Failure("coz takes `run` or `plot`. See `coz --help`.");
    Invocation call(products[0], "coz " + action, host);
    return (action == "run" ? coz_run_command : coz_plot_command)(call, {words.begin() + 1, words.end()});
}

}  // namespace

Words command_names() {
    Words names = {"coz"};
    for (const Product& product : products) {
        for (const auto& [ending, command] : endings) names.push_back(product.command + std::string(ending));
    }
    return names;
}

int run(const std::string& name, const Words& words, const Host& host) try {
    for (const Product& product : products) {
        for (const auto& [ending, command] : endings) {
            if (name != product.command + std::string(ending)) continue;
            offer_user_libraries();
            Invocation call(product, name, host);
            return command(call, words);
        }
    }
    return run_coz(words, host);
} catch (const Answered& answered) {
    return answered.status;
} catch (const collect::CannotRun& failure) {
    host.say(failure.what());
    return failure.exit_status;
}

}  // namespace fulcrum::compat
