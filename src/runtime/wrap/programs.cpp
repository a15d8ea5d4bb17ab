// Following a process into another program. Any of this may run in a vfork child.
#include "runtime/wrap/programs.h"

#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdarg>
#include <string_view>

#include "runtime/causal/delays.h"
#include "runtime/clock.h"
#include "runtime/connection.h"
#include "runtime/descriptor_path.h"
#include "runtime/explain/steps.h"
#include "runtime/memory.h"
#include "runtime/plugins/host.h"
#include "runtime/program_signal.h"
#include "runtime/thread.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

using wire::ExecutableKind;

// libc leaves it to the kernel to read an environment, and to refuse a bad one.
bool is_sound(char* const* environment) {
    uint64_t known_page = 0;
    const auto can_read = [&](const void* pointer) {
        const uint64_t page = reinterpret_cast<uint64_t>(pointer) / least_page_size * least_page_size;
        return page != 0 && (page == known_page || is_readable(known_page = page));
    };
    if (environment == nullptr || environment == environ) return true;
    for (; is_readable(environment); ++environment) {
        if (*environment == nullptr) return true;
        if (!can_read(*environment)) break;
    }
    return false;
}

// The program that an exec or a spawn is about to run.
class Destination {
public:
    Destination(const char* name, bool search, char* const* environment) : path_(name) {
        if (name == nullptr || !recording() || !is_sound(environment)) return;
        // That variable is how ldd has the loader list a program's libraries, among which ours does not belong.
        if (wire::find_variable(environment, "LD_TRACE_LOADED_OBJECTS") != nullptr) return;
        if (search)
            path_ = wire::find_in_path(name, wire::find_variable(environ, "PATH"), found_.data(), found_.size());
        if (path_ != nullptr) kind_ = wire::classify_executable(path_);
        if (kind_ == ExecutableKind::missing) return;
        const char* ticket = wire::find_variable(environment, wire::session_variable);
        if (ticket != nullptr && std::string_view(ticket) != process.injection().ticket) {
            kind_ = ExecutableKind::other_profiler;
        } else if (kind_ == ExecutableKind::preloadable && !runtime_reachable()) {
            kind_ = ExecutableKind::runtime_unreachable;
        }
    }

    // Calls `start` with the environment that the program should get.
    template <class Start>
    int start_with(char* const* environment, Start start) const {
        const RealSignalState inherited;
        if (kind_ != ExecutableKind::preloadable) return start(environment);
        ensure_collector_in_reach();
        const size_t size = wire::injected_size(environment, process.injection());
        // What a vfork child maps stays behind in its parent.
        char* mapped = size > least_page_size && !in_borrowed_memory() ? map_private(size) : nullptr;
        void* space = mapped != nullptr ? mapped : alloca(size);
        const int result = start(wire::inject(environment, process.injection(), space));
        if (mapped != nullptr) raw_syscall(SYS_munmap, mapped, size);
        return result;
    }

    bool exists() const { return kind_ != ExecutableKind::missing; }

    void announce(ThreadBlock& block, wire::Exec event) const {
        event.kind = kind_;
        block.ring->write(event, path_, std::strlen(path_));
    }

private:
    const char* path_;
    ExecutableKind kind_ = ExecutableKind::missing;
    std::array<char, 1024> found_;
};

// A vfork child writes to its parent's ring, which is safe while the parent's thread is suspended.
template <class Exec>
int replace_program(const char* name, bool search, char* const* environment, Exec exec) {
    const Destination destination(name, search, environment);
    const bool has_ring = this_thread.state == ThreadState::enabled && *process.owns_rings;
    ThreadBlock* block = has_ring ? this_thread.block : nullptr;
    const auto pid = static_cast<int32_t>(raw_syscall(SYS_getpid));
    const bool own_ticks = block != nullptr && pid == process.pid;
    if (own_ticks) hand_over(FULCRUM_SITE, wire::Doing::code);
    if (block != nullptr && explains() && destination.exists())
        note_step(own_ticks ? StepKind::exec : StepKind::spawn, FULCRUM_SITE, 0, pid);
    if (block != nullptr) {
        const InternalScope internal;
        const Nanos kernel = own_ticks ? pause_ticks(*block) : 0;
        if (own_ticks) discard_pending_tick();
        if (destination.exists())
            destination.announce(*block, {now(), own_ticks ? block->accounted_until : 0, kernel, pid, {}});
    }
    trace_leaving(wire::Leaving::execs);
    const int result = destination.start_with(environment, exec);
    trace_leaving(wire::Leaving::cancelled);
    if (block != nullptr) {
        const InternalScope internal;
        if (destination.exists()) block->ring->write(wire::ExecFailed{pid});
        if (own_ticks) resume_ticks(*block);
    }
    return result;
}

template <class Spawn>
int spawn_program(pid_t* pid_for_caller, const char* name, bool search, char* const* environment, Spawn spawn) {
    const Destination destination(name, search, environment);
    const Nanos started = now();
    pid_t pid = 0;
    const auto start = [&] {
        return destination.start_with(environment, [&](char* const* variables) { return spawn(&pid, variables); });
    };
    int error = 0;
    if (explains()) {
        CallStep step(StepKind::spawn, FULCRUM_SITE);
        error = start();
        step.amount = error == 0 ? pid : 0;
        step.end();
    } else {
        error = unblocking(start);
    }
    if (error != 0) return error;
    if (pid_for_caller != nullptr) *pid_for_caller = pid;
    if (ThreadBlock* block = destination.exists() ? enabled_thread() : nullptr) {
        const InternalScope internal;
        destination.announce(*block, {started, 0, 0, pid, {}});
    }
    return 0;
}

// Gathers the arguments of execl and its kin, and leaves `rest` after their closing null.
template <class Exec>
int with_argument_list(const char* first, va_list* rest, Exec exec) {
    size_t count = 0;
    va_list ahead;
    va_copy(ahead, *rest);
    for (const char* word = first; word != nullptr; word = va_arg(ahead, const char*)) ++count;
    va_end(ahead);
    auto** words = static_cast<const char**>(alloca((count + 1) * sizeof(char*)));
    words[0] = first;
    for (size_t i = 1; i <= count; ++i) words[i] = va_arg(*rest, const char*);
    return exec(const_cast<char* const*>(words));
}

}  // namespace

FULCRUM_WRAP(int, execve, (const char* path, char* const* arguments, char* const* environment)) {
    return exec_path(path, arguments, environment);
}

int exec_path(const char* path, char* const* arguments, char* const* environment) {
    return replace_program(path, false, environment,
                           [&](char* const* variables) { return next_execve(path, arguments, variables); });
}

FULCRUM_WRAP(int, execvpe, (const char* name, char* const* arguments, char* const* environment)) {
    return replace_program(name, true, environment,
                           [&](char* const* variables) { return next_execvpe(name, arguments, variables); });
}

FULCRUM_WRAP(int, fexecve, (int file, char* const* arguments, char* const* environment)) {
    return replace_program(path_of_descriptor(file).data(), false, environment,
                           [&](char* const* variables) { return next_fexecve(file, arguments, variables); });
}

FULCRUM_WRAP(int, execveat,
             (int folder, const char* path, char* const* arguments, char* const* environment, int flags)) {
    // A path relative to another folder goes unfollowed, and its process's time is reported as not sampled.
    const DescriptorPath itself = path_of_descriptor(folder);
    if (!is_readable(reinterpret_cast<uint64_t>(path) / least_page_size * least_page_size))
        return next_execveat(folder, path, arguments, environment, flags);
    const char* name = path[0] == '\0' ? itself.data() : path[0] == '/' || folder == AT_FDCWD ? path : nullptr;
    return replace_program(name, false, environment, [&](char* const* variables) {
        return next_execveat(folder, path, arguments, variables, flags);
    });
}

FULCRUM_EXPORT(int, execv, (const char* path, char* const* arguments)) { return exec_path(path, arguments, environ); }

FULCRUM_EXPORT(int, execvp, (const char* name, char* const* arguments)) {
    return fulcrum_wrap_execvpe(name, arguments, environ);
}

FULCRUM_EXPORT(int, execl, (const char* path, const char* first, ...)) {
    va_list rest;
    va_start(rest, first);
    const int result = with_argument_list(first, &rest, [&](auto words) { return exec_path(path, words, environ); });
    va_end(rest);
    return result;
}

FULCRUM_EXPORT(int, execlp, (const char* name, const char* first, ...)) {
    va_list rest;
    va_start(rest, first);
    const int result = with_argument_list(first, &rest, [&](auto words) { return fulcrum_wrap_execvp(name, words); });
    va_end(rest);
    return result;
}

FULCRUM_EXPORT(int, execle, (const char* path, const char* first, ...)) {
    va_list rest;
    va_start(rest, first);
    const int result = with_argument_list(
        first, &rest, [&](auto words) { return exec_path(path, words, va_arg(rest, char* const*)); });
    va_end(rest);
    return result;
}

// These skip the runtime's destructor.
FULCRUM_WRAP(void, _exit, (int status)) {
    if (recording() && !in_borrowed_memory()) finish_plugins();
    if (process.causal != nullptr && recording() && !in_borrowed_memory()) leave_experiments();
    if (explains() && recording() && !in_borrowed_memory()) note_step(StepKind::process_ended, {});
    trace_leaving(wire::Leaving::exits);
    next__exit(status);
}
FULCRUM_EXPORT(void, _Exit, (int status)) { fulcrum_wrap__exit(status); }

FULCRUM_WRAP_VERSION(int, posix_spawn, "GLIBC_2.15",
                     (pid_t * pid, const char* path, const posix_spawn_file_actions_t* actions,
                      const posix_spawnattr_t* attributes, char* const* arguments, char* const* environment)) {
    return spawn_program(pid, path, false, environment, [&](pid_t* child, char* const* variables) {
        return next_posix_spawn(child, path, actions, attributes, arguments, variables);
    });
}

FULCRUM_WRAP_VERSION(int, posix_spawnp, "GLIBC_2.15",
                     (pid_t * pid, const char* name, const posix_spawn_file_actions_t* actions,
                      const posix_spawnattr_t* attributes, char* const* arguments, char* const* environment)) {
    return spawn_program(pid, name, true, environment, [&](pid_t* child, char* const* variables) {
        return next_posix_spawnp(child, name, actions, attributes, arguments, variables);
    });
}

}  // namespace fulcrum::runtime
