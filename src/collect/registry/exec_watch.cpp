#include "collect/registry/exec_watch.h"

#include "base/failure.h"
#include "collect/machine.h"

namespace fulcrum::collect {
namespace {

using wire::ExecutableKind;

constexpr const char* without_runtime = "programs that ran without fulcrum's runtime";
// Long enough for an exec to fail, and for a loader to reach the runtime.
constexpr Nanos time_to_fail = 3 * millisecond;
constexpr Nanos time_to_load = 2 * second;

}  // namespace

const char* why_no_runtime(ExecutableKind kind) {
    switch (kind) {
        case ExecutableKind::statically_linked: return "is statically linked, so it ignores preloading";
        case ExecutableKind::privileged: return "is setuid or setgid, so it ignores preloading";
        case ExecutableKind::foreign:
            return "is built for another processor or brings its own libc, so it cannot preload fulcrum's runtime";
        case ExecutableKind::traced: return "ran under a debugger, which would stop at every tick of fulcrum's runtime";
        case ExecutableKind::sandboxed:
            return "installed a seccomp filter that could kill it for what fulcrum's runtime does";
        case ExecutableKind::go: return "is a Go program, which would not survive fulcrum's runtime";
        case ExecutableKind::runtime_unreachable:
            return "was started by a user, or under a root, that cannot read fulcrum's runtime library";
        default:
            return "did not load fulcrum's runtime (file capabilities, a sandbox or a loader error can prevent it)";
    }
}

void ExecWatch::expect(const wire::Exec& exec, std::string path) {
    const auto arrival = recent_arrivals_.find(exec.pid);
    if (arrival == recent_arrivals_.end() || arrival->second < exec.time) expected_[exec.pid] = {exec, std::move(path)};
}

Nanos ExecWatch::arrived(int pid, Nanos now) {
    recent_arrivals_[pid] = now;
    const auto expected = expected_.extract(pid);
    return expected ? expected.mapped().exec.processor_time : 0;
}

void ExecWatch::check(Nanos now) {
    std::erase_if(recent_arrivals_, [&](const auto& arrival) { return arrival.second + time_to_load < now; });
    std::erase_if(expected_, [&](const auto& entry) {
        const Expected& program = entry.second;
        const wire::Exec& exec = program.exec;
        const auto status = read_status(exec.pid, exec.pid);
        const bool ended = !status || status->process_has_ended();
        if (!ended && now < exec.time + (exec.kind == ExecutableKind::preloadable ? time_to_load : time_to_fail))
            return false;
        if (exec.kind == ExecutableKind::other_profiler) {
            recorder_.warn(
                without_runtime,
                fmt::format("{} is not in this recording: another fulcrum inside the run profiled it.", program.path));
        } else if (ended) {
            recorder_.command(exec.pid, exec.time, {program.path}, true);
            recorder_.warn(without_runtime,
                           fmt::format("{} {}, and {}.", program.path, why_no_runtime(exec.kind),
                                       options_.trace      ? "was not traced"
                                       : options_.coverage ? "was not covered"
                                                           : "ended before it could be sampled from outside"));
        } else {
            sample_remotely(program, false, now);
        }
        return true;
    });
}

void ExecWatch::follow_from_exec(int pid, ExecutableKind kind, const std::string& path, Nanos now) {
    sample_remotely({{now, 0, 0, pid, kind}, path}, true, now);
}

void ExecWatch::sample_remotely(const Expected& program, bool from_exec, Nanos now) {
    const int pid = program.exec.pid;
    // The rings stay claimed, in case the exec has not replaced the old program after all.
    const Process* before = registry_.find(pid);
    Process& process = registry_.begin_process(pid, before != nullptr ? before->key : 0, now);
    process.name = file_name(program.path);
    // One that is yet to be released still has fulcrum's own arguments.
    recorder_.command(pid, program.exec.time, from_exec ? options_.command : read_command(pid), true);
    const bool gains_privilege = program.exec.kind == ExecutableKind::privileged;
    // The kernel takes our events away from a program that gains privilege.
    const int error = !options_.samples()            ? 0
                      : gains_privilege && from_exec ? EACCES
                                                     : remote_.follow_process(process, from_exec);
    std::string outcome;
    if (options_.trace) {
        outcome = "It and its children are not traced from there on; `fulcrum sample` can profile most such programs.";
    } else if (options_.coverage) {
        outcome =
            program.exec.kind == ExecutableKind::sandboxed
                ? "Its probes stay in place, which slows it, and what it loads or starts from there on is not covered."
                : "It and its children are not covered.";
    } else if (error == 0) {
        outcome = options_.causal
                      ? "It was sampled from outside, but no experiment can run in it or in its children."
                      : "It was sampled from outside, where stacks stop at 64 KiB and short threads are missed.";
    } else if (gains_privilege) {
        outcome = "The kernel does not let it be sampled. Profile a copy without that bit, as the user it needs.";
    } else {
        const Refusal refusal = explain_perf_refusal(error);
        outcome = fmt::format("It cannot be sampled from outside either, because {}. To allow it: {}", refusal.cause,
                              refusal.fix);
    }
    recorder_.warn(without_runtime, fmt::format("{} {}. {}", program.path, why_no_runtime(program.exec.kind), outcome),
                   from_exec && (options_.causal || options_.trace || options_.coverage || error != 0));
}

std::vector<int> ExecWatch::expected_pids() const {
    std::vector<int> pids;
    pids.reserve(expected_.size());
    for (const auto& [pid, program] : expected_) pids.push_back(pid);
    return pids;
}

}  // namespace fulcrum::collect
