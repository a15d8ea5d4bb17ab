#include "collect/signals.h"

#include <poll.h>
#include <sys/signalfd.h>

#include "base/clock.h"

namespace fulcrum::collect {

Signals::Signals(int launcher) : launcher_(launcher) {
    sigset_t handled;
    sigemptyset(&handled);
    // The last two become errors from write.
    for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD, SIGPIPE, SIGXFSZ})
        sigaddset(&handled, signal);
    sigprocmask(SIG_BLOCK, &handled, &inheritance_.signal_mask);
    arrivals_ = Descriptor(signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK));
    // Were SIGCHLD ignored, the program's exit status would be thrown away.
    inheritance_.on_child = signal(SIGCHLD, SIG_DFL);

    // Each of the program's threads takes a descriptor here.
    getrlimit(RLIMIT_NOFILE, &inheritance_.open_files);
    const rlimit most = {inheritance_.open_files.rlim_max, inheritance_.open_files.rlim_max};
    setrlimit(RLIMIT_NOFILE, &most);
}

Signals::~Signals() {
    relay(
        0, [](int) { return false; }, 0);
    // A closed standard error must not turn the program's exit status into SIGPIPE's.
    sigset_t mask = inheritance_.signal_mask;
    sigaddset(&mask, SIGPIPE);
    sigaddset(&mask, SIGXFSZ);
    sigprocmask(SIG_SETMASK, &mask, nullptr);
}

void Signals::relay(int program, const std::function<bool(int)>& in_run, Nanos now) {
    signalfd_siginfo info = {};
    while (read(arrivals_.get(), &info, sizeof info) == sizeof info) {
        const auto signal = static_cast<int>(info.ssi_signo);
        if (signal == SIGCHLD || signal == SIGPIPE || signal == SIGXFSZ) continue;
        // The program signalled its own group, or its parent.
        if (info.ssi_code != SI_KERNEL && in_run(static_cast<int>(info.ssi_pid))) continue;
        struct sigaction action = {};
        sigaction(signal, nullptr, &action);
        if (signal != SIGUSR1 && signal != SIGUSR2 && action.sa_handler != SIG_IGN) ++interruptions_;
        // The terminal signals the whole group, except that it hangs up on the session's leader alone.
        const bool leads_session = getsid(0) == getpid();
        const bool had_already = info.ssi_code == SI_KERNEL && !(signal == SIGHUP && leads_session);
        if (program == 0 || (launcher_ != 0 && static_cast<int>(info.ssi_pid) == launcher_) ||
            (had_already && getpgid(program) == getpgrp()))
            continue;
        if (signal == SIGINT || signal == SIGQUIT) {
            // These are usually sent to the whole group, and many programs take a second one to mean "abort".
            held_signal_ = signal;
            held_until_ = now + second;
        } else {
            kill(program, signal);
        }
    }
    if (held_signal_ != 0 && program != 0 && now >= held_until_) kill(program, std::exchange(held_signal_, 0));
}

Ending Signals::wait_for(Program& program, const std::function<void()>& meanwhile) {
    for (;;) {
        if (const std::optional<Ending> ending = program.ending()) return *ending;
        pollfd arrival = {descriptor(), POLLIN, 0};
        poll(&arrival, 1, 250);
        relay(
            program.pid(), [&](int pid) { return pid == program.pid(); }, read_clock());
        meanwhile();
    }
}

}  // namespace fulcrum::collect
