// rocprof-sys-attach, which stays until Enter is pressed.
#include <csignal>
#include <thread>

#include "base/failure.h"
#include "compat/commands/commands.h"

namespace fulcrum::compat {
namespace {

constexpr auto attach_flags = std::to_array<Flag>({
    {"-p --pid"},
    {"-o --output", "OUTPUT_PATH"},
    {"-F --format"},
    {"-d --detach-after", "TRACE_DURATION"},
});

// As Ctrl-C would. The end of the input does not count, or a job with none would record nothing.
void interrupt_at_enter() {
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    // The thread must take no signal. With SIGTTIN blocked, it also cannot stop a job in the background.
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    std::thread([] {
        for (char letter = 0; read(STDIN_FILENO, &letter, 1) == 1;) {
            if (letter == '\n') return void(kill(getpid(), SIGTERM));
        }
    }).detach();
    // It stays pending if it comes before the recording begins, or after its end.
    sigaddset(&usual, SIGTERM);
    pthread_sigmask(SIG_SETMASK, &usual, nullptr);
}

}  // namespace

int attach_command(Invocation& call, const Words& words) {
    Settings& settings = call.settings;
    call.read_words(words, attach_flags, "");
    if (!settings.has("--pid")) throw Failure("no process to attach to: give -p PID.");
    if (settings.list("--pid", ",").size() > 1)
        throw Failure("-p names several processes. Attach to each with a command of its own.");
    offer_output_formats(settings, "--format");
    call.tag = settings.text("--pid");
    call.read_variables();
    call.read_config_files();
    const Translation translation = translate_by_mode(call, Functions::none);
    if (!translation.options.duration) {
        call.say("press Enter or Ctrl-C to detach.");
        interrupt_at_enter();
    }
    return call.record(translation);
}

}  // namespace fulcrum::compat
