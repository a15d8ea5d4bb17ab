#include "collect/attach/standstill.h"

#include <linux/rseq.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <thread>

#include "base/clock.h"
#include "base/failure.h"
#include "collect/attach/seccomp.h"
#include "cpu/collect/thread_descriptor.h"
#include "wire/tick_source.h"

namespace fulcrum::collect {
namespace {

constexpr const char* otherwise = "Launch the program under fulcrum, or use `fulcrum sample --pid`.";

constexpr int at_system_call = SIGTRAP | 0x80;
constexpr Nanos time_to_look = 2 * millisecond;

[[noreturn]] void refuse_shadow_stack() {
    throw Failure("It has a shadow stack, which would take fulcrum's way in for an attack. {}", otherwise);
}

// SIGCHLD is blocked, and comes with each stop.
void await_news(Nanos deadline) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    const timespec length = to_timespec(std::min(saturating_sub(deadline, read_clock()), 10 * millisecond));
    sigtimedwait(&child, nullptr, &length);
}

bool is_stream(int pid, int descriptor) {
    const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    const Descriptor socket(static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), descriptor, 0)));
    int type = 0;
    socklen_t size = sizeof type;
    return getsockopt(socket.get(), SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM;
}

// The kernel drops these only while they are not blocked. Otherwise they would end another thread's epoll_wait.
uint64_t ignored_by(const Target& target) {
    const std::string status = read_file(proc_path(target.some_thread(), "status")).value_or("");
    const auto set_called = [&](const char* name) {
        return std::strtoull(std::string(field_of(status, name)).c_str(), nullptr, 16);
    };
    const auto bit_of = [](int signal) { return uint64_t{1} << (signal - 1); };
    const uint64_t ticks = bit_of(wire::usual_tick_signal) | bit_of(wire::spare_tick_signal);
    return (set_called("SigIgn") | ((bit_of(SIGCHLD) | bit_of(SIGCONT)) & ~set_called("SigCgt"))) & ~ticks;
}

bool is_tick(const siginfo_t& info) {
    return (info.si_signo == wire::usual_tick_signal || info.si_signo == wire::spare_tick_signal) &&
           wire::classify_tick(info) != wire::Tick::none;
}

bool is_about_to_get_tick(int tid) {
    std::array<siginfo_t, 8> pending = {};
    const __ptrace_peeksiginfo_args first = {0, 0, pending.size()};
    const long count = ptrace(PTRACE_PEEKSIGINFO, tid, &first, pending.data());
    uint64_t mask = 0;
    return count > 0 && ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) == 0 &&
           std::any_of(pending.begin(), pending.begin() + count,
                       [=](const siginfo_t& one) { return is_tick(one) && (mask >> (one.si_signo - 1) & 1) == 0; });
}

void check_filters(int tid) {
    static std::set<uint64_t> harmless;
    const auto filters = filters_of(tid);
    if (filters.empty())
        throw Failure(
            "It has a seccomp filter, which fulcrum may not read. Run fulcrum with sudo, outside any container.");
    for (const std::vector<sock_filter>& filter : filters) {
        const uint64_t hash = hash_bytes(filter.data(), std::span(filter).size_bytes());
        if (!harmless.contains(hash) && may_kill(filter))
            throw Failure(
                "Its seccomp filter could kill it for what fulcrum's runtime does. Use `fulcrum sample --pid`.");
        harmless.insert(hash);
    }
}

}  // namespace

Standstill::Standstill(const Target& target, uint64_t stub)
    : target_(target), stub_(stub), ignored_signals_(ignored_by(target)) {
    for (const int tid : list_threads(target.pid())) seize(tid);
}

// NOLINTNEXTLINE(bugprone-exception-escape): an empty robin_map cannot be too long.
Standstill::~Standstill() {
    constexpr Nanos patience = 5 * second;
    last_look_ = read_clock() + time_to_look;
    for (const Nanos deadline = read_clock() + patience; !held_.empty() && read_clock() < deadline;) {
        for (auto next = held_.begin(); next != held_.end();) {
            const auto& [tid, held] = *next++;
            if (held.halted) release(tid);
        }
        // Only a thread that has stopped can be let go.
        await_stops(std::min(deadline, read_clock() + 200 * microsecond));
    }
}

HaltedThread::Write Standstill::writer() const {
    return [this](uint64_t address, std::span<const std::byte> bytes) { return target_.write(address, bytes); };
}

void Standstill::seize(int tid) {
    passed_over_.insert(tid);
    const std::string status = read_file(task_path(target_.pid(), tid, "status")).value_or("");
    const std::string_view state = field_of(status, "State");
    if (state.empty() || state[0] == 'Z' || state[0] == 'X') return;
    if (field_of(status, "TracerPid") != "0")
        throw Failure("A debugger or a tracer, process {}, has hold of it. End that first.",
                      field_of(status, "TracerPid"));
    if (state[0] == 'T') throw Failure("It is stopped. `kill -CONT {}` lets it go on.", target_.pid());
    if (field_of(status, "x86_Thread_features").find("shstk") != std::string_view::npos) refuse_shadow_stack();
    const std::string_view seccomp = field_of(status, "Seccomp");
    if (seccomp == "1" || (seccomp == "2" && geteuid() != 0))
        throw Failure(
            "It is under seccomp, and only root can find out whether that allows fulcrum's runtime. Run fulcrum with "
            "sudo, or use `fulcrum sample --pid`.");
    const int own_tid = id_inside(target_.pid(), tid);
    if (ptrace(PTRACE_SEIZE, tid, nullptr, PTRACE_O_TRACESYSGOOD) == 0) {
        held_[tid] = {own_tid, seccomp == "2"};
    } else if (const auto now = errno == ESRCH ? std::nullopt : read_status(target_.pid(), tid);
               now && !now->is_zombie()) {
        throw Failure("ptrace was refused. {}", why_memory_is_closed());
    }
}

// A thread that is running may be in a call that waits now and then, so it gets a moment to be seen there.
void Standstill::ask_to_stop() {
    for (bool is_any_left = true; std::exchange(is_any_left, false);) {
        const bool may_wait = read_clock() < last_look_;
        for (auto& [tid, held] : held_) {
            if (held.is_asked) continue;
            held.past.call = HaltedThread::look_before_stopping(tid);
            held.is_asked = !may_wait || !held.past.call.starts_with("running");
            held.is_asked ? void(ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr)) : void(is_any_left = true);
        }
        if (is_any_left) std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
}

bool Standstill::await_stops(Nanos deadline) {
    ask_to_stop();
    auto left = std::ranges::count_if(held_, [](const auto& one) { return !one.second.halted; });
    while (left != 0) {
        int status = 0;
        const int tid = waitpid(-1, &status, __WALL | __WNOTHREAD | WNOHANG);
        if (tid < 0) held_.clear();
        if (tid < 0 || (tid == 0 && read_clock() >= deadline)) return false;
        if (tid == 0) await_news(deadline);
        const auto found = held_.find(tid);
        if (found == held_.end()) continue;
        const bool was_left = !found->second.halted;
        take_stop(tid, status);
        if (was_left && (!held_.contains(tid) || held_[tid].halted)) --left;
    }
    return true;
}

void Standstill::take_stop(int tid, int status) {
    if (!WIFSTOPPED(status)) return void(held_.erase(tid));
    const HaltedThread::Past past = held_[tid].past;
    held_[tid].past.result.reset();
    if (WSTOPSIG(status) == at_system_call) {
        // It is being followed through its call, which a stop that is waiting ends at once.
        ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
        HaltedThread thread(tid);
        if (const bool is_end = past.result.has_value(); is_end && was_made_to_fail(thread)) thread.wait_again();
        held_[tid].past.result = thread.result();
        ptrace(PTRACE_SYSCALL, tid, nullptr, nullptr);
        return;
    }
    if (status >> 16 != PTRACE_EVENT_STOP) {
        // A signal came first. A tick, left from a recording that is over, would end a call that has been mended.
        siginfo_t info = {};
        ptrace(PTRACE_GETSIGINFO, tid, nullptr, &info);
        ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
        ptrace(PTRACE_CONT, tid, nullptr, is_tick(info) ? 0 : WSTOPSIG(status));
        return;
    }
    is_suspended_ = is_suspended_ || WSTOPSIG(status) != SIGTRAP;
    HaltedThread& thread = held_[tid].halted.emplace(tid, past);
    if (!thread.runs_code()) return;
    if (!has_stub_) put_stub_in(tid);
    mend_system_call(thread);
    if (thread.hides_result() && !is_suspended_) {
        held_[tid].halted.reset();
        ptrace(PTRACE_SYSCALL, tid, nullptr, nullptr);
        return;
    }
    if (!thread.is_waiting() || !is_about_to_get_tick(tid)) return;
    held_[tid].halted.reset();
    held_[tid].is_asked = false;
    ptrace(PTRACE_CONT, tid, nullptr, nullptr);
}

void Standstill::put_stub_in(int tid) {
    const std::span<const uint8_t> code = ErrandStub::code();
    std::vector<uint64_t> words((code.size() + 7) / 8);
    // After an exec there is nothing to read, and the address means something else.
    if (!target_.read(stub_, std::as_writable_bytes(std::span(words)))) return;
    has_stub_ = std::memcmp(words.data(), code.data(), code.size()) == 0;
    if (has_stub_) return;
    std::memcpy(words.data(), code.data(), code.size());
    has_stub_ = true;
    for (size_t i = 0; i < words.size(); ++i)
        has_stub_ = ptrace(PTRACE_POKETEXT, tid, stub_ + 8 * i, words[i]) == 0 && has_stub_;
}

bool Standstill::was_cut_short(const HaltedThread& thread) const {
    if (!thread.is_past_system_call()) return false;
    if (thread.result() <= 0 || static_cast<uint64_t>(thread.result()) >= thread.argument(2)) return false;
    if (thread.system_call() == SYS_write || thread.system_call() == SYS_sendto) return true;
    return thread.system_call() == SYS_recvfrom && (thread.argument(3) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
           is_stream(target_.pid(), static_cast<int>(thread.argument(0)));
}

bool Standstill::is_on_errand(const HaltedThread& thread) const {
    return thread.registers()[unwind::program_counter] - stub_ < ErrandStub::transfer();
}

// The kernel resumes most calls by itself. signal(7) lists the others, such as epoll_wait.
bool Standstill::was_made_to_fail(const HaltedThread& thread) const {
    return thread.system_call() >= 0 && thread.system_call() != SYS_close && thread.result() == -EINTR &&
           !is_on_errand(thread);
}

void Standstill::mend_system_call(HaltedThread& thread) {
    if (was_made_to_fail(thread)) thread.wait_again();
    if (thread.system_call() >= 0 && !is_on_errand(thread) && has_stub_ && was_cut_short(thread))
        thread.finish_transfer(stub_, writer());
}

bool Standstill::is_fit(const Held& held) const {
    const HaltedThread& thread = *held.halted;
    if (!thread.runs_code()) return true;
    if (held.has_filters) check_filters(thread.tid());
    if (thread.has_shadow_stack()) refuse_shadow_stack();
    std::array<int32_t, places_of_tid> words = {};
    target_.read(thread.thread_pointer() + first_place_of_tid, std::as_writable_bytes(std::span(words)));
    // A child of vfork, and a thread that libc did not make, have another thread's variables.
    return has_stub_ && std::ranges::count(words, held.own_tid) != 0 && !is_on_errand(thread);
}

bool Standstill::stop(Nanos patience) {
    last_look_ = read_clock() + time_to_look;
    ask_to_stop();
    const Nanos deadline = read_clock() + patience;
    for (size_t known = 0; std::exchange(known, passed_over_.size()) != passed_over_.size();) {
        if (!await_stops(deadline)) return false;
        for (const int tid : list_threads(target_.pid())) {
            if (!passed_over_.contains(tid)) seize(tid);
        }
    }
    return !is_suspended_ && std::ranges::all_of(held_, [&](const auto& one) { return is_fit(one.second); });
}

std::vector<HaltedThread*> Standstill::threads() {
    std::vector<HaltedThread*> found;
    for (auto& [tid, held] : held_) {
        if (held.halted && held.halted->runs_code()) found.push_back(&*held.halted);
    }
    return found;
}

// The kernel would have done so, had the thread gone on where it was.
void Standstill::leave_restartable_sequence(HaltedThread& thread) {
    __ptrace_rseq_configuration area = {};
    if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, thread.tid(), sizeof area, &area) <= 0 || area.rseq_abi_pointer == 0)
        return;
    const auto current = target_.value_at<uint64_t>(area.rseq_abi_pointer + offsetof(rseq, rseq_cs));
    rseq_cs sequence = {};
    if (current != 0 && target_.read(current, std::as_writable_bytes(std::span(&sequence, 1))) &&
        thread.registers()[unwind::program_counter] - sequence.start_ip < sequence.post_commit_offset)
        thread.go_on_at(sequence.abort_ip);
}

uint64_t Standstill::send(HaltedThread& thread, wire::Errand errand) {
    errand.blocked_meanwhile = ~ignored_signals_;
    leave_restartable_sequence(thread);
    return thread.send(stub_, errand, writer());
}

void Standstill::release(int tid) {
    ptrace(PTRACE_DETACH, tid, nullptr, nullptr);
    held_.erase(tid);
}

// They stay held, so that a call which a signal to a traced thread ends can be mended.
void Standstill::let_run_all_but(int spared) {
    for (auto& [tid, held] : held_) {
        if (tid == spared || !std::exchange(held.halted, {})) continue;
        held.is_asked = false;
        ptrace(PTRACE_CONT, tid, nullptr, nullptr);
    }
}

std::optional<HaltedThread> Standstill::next_system_call(int tid) {
    const Nanos deadline = read_clock() + 10 * second;
    const Nanos patience_ends = read_clock() + 3 * millisecond;
    held_[tid].halted.reset();
    held_[tid].is_asked = false;
    ptrace(PTRACE_SYSCALL, tid, nullptr, nullptr);
    while (held_.contains(tid)) {
        // It may need a lock that another has. But one that forked now would leave its child a library half loaded.
        if (read_clock() > patience_ends) let_run_all_but(tid);
        int status = 0;
        const int stopped = waitpid(-1, &status, __WALL | __WNOTHREAD | WNOHANG);
        if (stopped < 0) break;
        if (stopped == 0 && read_clock() > deadline) throw Failure("Its loader has been busy for 10 s.");
        if (stopped == 0) {
            await_news(read_clock() > patience_ends ? deadline : patience_ends);
        } else if (stopped != tid || !WIFSTOPPED(status)) {
            take_stop(stopped, status);
        } else if (WSTOPSIG(status) == at_system_call) {
            return held_[tid].halted.emplace(tid);
        } else {
            ptrace(PTRACE_SYSCALL, tid, nullptr, status >> 16 == PTRACE_EVENT_STOP ? 0 : WSTOPSIG(status));
        }
    }
    return std::nullopt;
}

}  // namespace fulcrum::collect
