#include "collect/job/host_ranks.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "collect/launch/program.h"
#include "collect/launch/runtime_library.h"
#include "collect/signals.h"

namespace fulcrum::collect {
namespace {

bool is_own_user(const Descriptor& connection) {
    ucred peer = {};
    socklen_t size = sizeof peer;
    return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

bool is_in_own_group(int pid) { return getpgid(pid) == getpgrp(); }

}  // namespace

HostRanks::HostRanks(RankPlace place, const Options& options)
    : place_(std::move(place)), options_(options), has_first_rank_(place_.record.rank == 0) {
    if (options.causal && options.causal->runs != 1)
        throw Failure(
            "--runs cannot start a rank again. Put fulcrum before the launcher, or give the program a progress point.");
}

std::optional<int> HostRanks::part_ways() {
    wire::Ticket name = {};
    fmt::format_to_n(name.socket_name.data(), name.socket_name.size(), "{}{:x}", place_.record.job, geteuid());
    const wire::SocketAddress meeting(name);
    const auto* address = reinterpret_cast<const sockaddr*>(&meeting.address);
    // The one who has the name may not be listening yet, or may have just finished.
    for (int tries = 0; options_.causal && !listener_ && tries < 1000; ++tries, usleep(1000)) {
        Descriptor own(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
        if (bind(own.get(), address, meeting.size) == 0 && listen(own.get(), SOMAXCONN) == 0) {
            fcntl(own.get(), F_SETFL, O_NONBLOCK);
            listener_ = std::move(own);
        } else if (connect(own.get(), address, meeting.size) == 0 && is_own_user(own)) {
            if (const std::optional<int> status = run_as_guest(own)) return status;
        }
    }
    std::array<int, 2> ends = {-1, -1};
    const int collector = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
    if (collector < 0) throw Failure("cannot start a process: {}. Check `ulimit -u` and `ulimit -n`.", error_text());
    const Descriptor early_status(ends[0]);
    stand_in_ = Descriptor(ends[1]);
    if (collector == 0) return std::nullopt;
    stand_in_ = Descriptor();
    listener_ = Descriptor();
    return stand_in_for(collector, early_status);
}

int HostRanks::stand_in_for(int collector, const Descriptor& early_status) const {
    Signals signals(place_.launcher);
    for (std::array<pollfd, 2> watched = {{{early_status.get(), POLLIN, 0}, {signals.descriptor(), POLLIN, 0}}};
         watched[0].revents == 0;) {
        poll(watched.data(), watched.size(), 250);
        signals.relay(collector, is_in_own_group, read_clock());
    }
    int status = 0;
    if (read(early_status.get(), &status, sizeof status) == sizeof status) return status;
    waitpid(collector, &status, 0);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

std::optional<int> HostRanks::run_as_guest(const Descriptor& connection) {
    wire::Ticket ticket = {};
    const Executable executable = find_executable(options_.command.front());
    const RuntimeLibrary runtime(RuntimeLibrary::causal);
    send(connection.get(), &place_.record.rank, sizeof place_.record.rank, MSG_NOSIGNAL);
    if (recv(connection.get(), &ticket, sizeof ticket, 0) != sizeof ticket) return std::nullopt;
    Signals signals(place_.launcher);
    Program program(executable, options_.command, {runtime.preload_path().c_str(), ticket.socket_name.data()},
                    signals.inheritance());
    program.release();
    const int status = signals.wait_for(program, [] {}).status;
    // The last to end waits until the recording is whole.
    char nothing = 0;
    shutdown(connection.get(), SHUT_WR);
    recv(connection.get(), &nothing, 1, 0);
    return status;
}

void HostRanks::leave_process_group() { setsid(); }

bool HostRanks::serve(const char* ticket, std::optional<int> status) {
    while (Descriptor connection{listener_ ? accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)
                                           : -1}) {
        if (is_own_user(connection)) guests_.push_back({std::move(connection)});
    }
    for (Guest& guest : guests_) {
        uint32_t rank = 0;
        const ssize_t size = recv(guest.connection.get(), &rank, sizeof rank, 0);
        guest.has_ended = size == 0 || (size < 0 && errno != EAGAIN);
        if (size != sizeof rank) continue;
        ++count_;
        has_first_rank_ = has_first_rank_ || rank == 0;
        send(guest.connection.get(), ticket, sizeof(wire::Ticket), MSG_NOSIGNAL);
    }
    const bool guests_run = !std::ranges::all_of(guests_, &Guest::has_ended);
    if (guests_run || !status) std::erase_if(guests_, [](const Guest& guest) { return guest.has_ended; });
    if (guests_run && status && stand_in_ && write(stand_in_.get(), &*status, sizeof *status) != 0)
        stand_in_ = Descriptor();
    if (!guests_run && status) listener_ = Descriptor();
    return guests_run;
}

}  // namespace fulcrum::collect
