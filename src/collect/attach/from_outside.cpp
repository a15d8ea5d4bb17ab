#include "collect/attach/from_outside.h"

#include "base/clock.h"
#include "base/failure.h"
#include "collect/machine.h"

namespace fulcrum::collect {
namespace {

int follow(Collector& collector, int pid) {
    Process& process = collector.registry().begin_process(pid, 0, read_clock());
    process.name = read_line(proc_path(pid, "comm"));
    return collector.remote().follow_process(process, false);
}

std::string why_refused(int error) {
    if (error == EMFILE) return "it has too many threads for `ulimit -n`. Raise that limit.";
    if (probe_ticks().perf_error == 0 && (error == EACCES || error == EPERM))
        return "it belongs to another user, or has raised its privileges. Run fulcrum with sudo.";
    const Refusal refusal = explain_perf_refusal(error);
    return fmt::format("{}. Launch the program under fulcrum instead, or allow it: {}", refusal.cause, refusal.fix);
}

// Each thread takes a descriptor for every processor. Half of them stay for the files that name the code.
bool has_room_for(int pid) {
    const Descriptor next = open_regular_file(proc_path(pid, "stat"));
    const long needed = std::ssize(list_threads(pid)) * sysconf(_SC_NPROCESSORS_CONF);
    return next.get() + needed < sysconf(_SC_OPEN_MAX) / 2;
}

// A generation at a time. A child that is made after its parent was followed has inherited the events already.
void follow_descendants(Collector& collector, Recorder& recorder, int first) {
    for (std::set<int> parents = {first}; !parents.empty();) {
        std::set<int> children = children_of(parents);
        collector.remote().drain(read_clock());
        std::erase_if(children, [&](int pid) { return collector.registry().find(pid) != nullptr; });
        for (const int pid : children) {
            recorder.command(pid, read_clock(), read_command(pid), true);
            if (const int error = has_room_for(pid) ? follow(collector, pid) : EMFILE) {
                recorder.warn("children that were not attached to",
                              fmt::format("The child {} (pid {}) is not sampled: {}", read_line(proc_path(pid, "comm")),
                                          pid, why_refused(error)));
            } else {
                collector.follow(pid, false);
            }
        }
        parents = std::move(children);
    }
}

}  // namespace

void check_attachable(int pid) {
    const auto status = read_status(pid, pid);
    if (!status || status->process_has_ended())
        throw Failure("there is no running process {}. `pgrep NAME` finds a pid.", pid);
    const std::string description = read_file(proc_path(pid, "status")).value_or("");
    if (description.find(fmt::format("Tgid:\t{}\n", pid)) == std::string::npos) {
        throw Failure("{} is a thread. Give its process, which is the Tgid in /proc/{}/status.", pid, pid);
    }
}

void attach_from_outside(Collector& collector, Recorder& recorder, const Options& options) {
    const int error = follow(collector, options.pid);
    if (error != 0 && !options.is_glance)
        throw Failure("cannot attach to process {}: {}", options.pid, why_refused(error));
    if (error != 0) recorder.warn("attaching", "Threads that are running have no stacks: " + why_refused(error));
    if (!options.is_glance) follow_descendants(collector, recorder, options.pid);
    // Last, since its cgroup is the one that is watched.
    collector.follow(options.pid, false);
}

}  // namespace fulcrum::collect
