#include "collect/attach/guardian.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <functional>
#include <map>
#include <thread>

#include "base/failure.h"
#include "collect/attach/target.h"

namespace fulcrum::collect {
namespace {

struct Chore {
    enum Kind : uint8_t { join, remember, leave } kind;
    int pid = 0;
    wire::Ticket ticket = {};
};

// The processes of the run, with the times at which they started.
using Wards = std::map<int, uint64_t>;

// In a thread of its own, whose end releases any thread that would not stop.
std::string attempt(const std::function<void()>& work, const char* if_gone) {
    std::string problem;
    std::thread([&] {
        try {
            work();
        } catch (const TargetGone&) {
            problem = if_gone;
        } catch (const std::exception& error) {
            problem = error.what();
        }
    }).join();
    return problem;
}

bool is_alive(const std::pair<const int, uint64_t>& ward) {
    const auto status = read_status(ward.first, ward.first);
    return status && !status->process_has_ended() && status->start_time == ward.second;
}

void add_ward(Wards& wards, int pid) {
    constexpr size_t between_prunings = 1024;
    if (const auto status = read_status(pid, pid)) wards[pid] = status->start_time;
    if (wards.size() % between_prunings == 0) std::erase_if(wards, std::not_fn(is_alive));
}

std::string leave_all(const Wards& wards) {
    std::set<int> pids;
    for (const auto& ward : wards) {
        if (is_alive(ward)) pids.insert(ward.first);
    }
    std::string first_problem;
    // Some may have forked since the recording ended.
    for (std::set<int> done = {getppid()}; !pids.empty(); pids = children_of(pids)) {
        std::erase_if(pids, [&](int pid) { return !done.insert(pid).second; });
        for (const int pid : pids) {
            const std::string problem = attempt([=] { make_leave(pid); }, "");
            if (first_problem.empty() && !problem.empty() && wards.contains(pid))
                first_problem = fmt::format("Process {} keeps fulcrum's wrappers, which are idle. {}", pid, problem);
        }
    }
    return first_problem;
}

[[noreturn]] void serve(int socket, int parent, Injection injection) {
    // Out of reach of the terminal, and of whoever kills fulcrum's group or waits for the end of its output.
    setsid();
    prctl(PR_SET_NAME, "guardian");
    const int nothing = open("/dev/null", O_RDWR);
    for (int stream = 0; stream <= STDERR_FILENO; ++stream) dup2(nothing, stream);

    Wards wards;
    const auto reply = [=](const std::string& text) { send(socket, text.c_str(), text.size() + 1, MSG_NOSIGNAL); };
    for (Chore chore = {}; recv(socket, &chore, sizeof chore, 0) == sizeof chore;) {
        if (chore.kind == Chore::leave) {
            reply(leave_all(wards));
            _exit(0);
        }
        add_ward(wards, chore.pid);
        if (chore.kind != Chore::join) continue;
        injection.ticket = chore.ticket;
        const std::string problem =
            attempt([&] { make_join(chore.pid, injection); }, "It has ended, or become another program.");
        reply(problem);
    }
    // The perf events of a fulcrum that was killed tick until the last of it has gone.
    for (int naps = 0; naps < 2000 && getppid() == parent; ++naps) usleep(1000);
    leave_all(wards);
    _exit(0);
}

void give(const Descriptor& socket, const Chore& chore, int flags = 0) {
    send(socket.get(), &chore, sizeof chore, MSG_NOSIGNAL | flags);
}

}  // namespace

Guardian::Guardian(const Injection& injection) {
    std::array<int, 2> ends = {-1, -1};
    const bool has_ends = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0;
    socket_ = Descriptor(ends[0]);
    const Descriptor other(ends[1]);
    const int parent = getpid();
    if (!has_ends || (pid_ = fork()) < 0)
        throw Failure("cannot start the process that attaches: {}. Check `ulimit -u` and `ulimit -n`.", error_text());
    if (pid_ != 0) return;
    socket_ = Descriptor();
    serve(other.get(), parent, injection);
}

Guardian::~Guardian() { leave(); }

void Guardian::ask_to_join(int pid, const wire::Ticket& ticket) { give(socket_, {Chore::join, pid, ticket}); }

// While it is busy and its queue is full, a process is found later by its ancestry instead.
void Guardian::remember(int pid) { give(socket_, {Chore::remember, pid}, MSG_DONTWAIT); }

std::optional<std::string> Guardian::answer(bool waits) {
    std::array<char, 2048> text = {};
    const ssize_t size = recv(socket_.get(), text.data(), text.size() - 1, waits ? 0 : MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) return std::nullopt;
    return size > 0 ? text.data() : "fulcrum's guardian process was killed.";
}

std::string Guardian::leave() {
    if (pid_ == 0) return "";
    give(socket_, {Chore::leave});
    std::string problem = *answer(true);
    waitpid(std::exchange(pid_, 0), nullptr, 0);
    return problem;
}

}  // namespace fulcrum::collect
