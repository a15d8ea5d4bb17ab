// The files in /proc that describe another process, as proc(5) lays them out.
#pragma once

#include <set>
#include <vector>

#include "base/files.h"
#include "wire/basics.h"

namespace fulcrum::collect {

std::string proc_path(int pid, std::string_view file);
std::string task_path(int pid, int tid, std::string_view file);

struct TaskStatus {
    std::string name;
    char state = 0;
    size_t threads = 0;
    uint64_t start_time = 0;  // Tells a process from a later one with its pid.
    int parent = 0;
    // For a process, with those of the children that it has waited for.
    uint64_t minor_faults = 0;
    uint64_t major_faults = 0;
    Nanos processor_time = 0;
    uint64_t blocked_signals = 0;
    uint64_t caught_signals = 0;
    int ending = 0;  // Of a zombie, as `wait` gives it.

    bool blocks(int signal) const { return (blocked_signals >> (signal - 1) & 1) != 0; }
    bool catches(int signal) const { return (caught_signals >> (signal - 1) & 1) != 0; }
    bool is_zombie() const { return state == 'Z' || state == 'X'; }
    // A main thread that has exited stays a zombie while others run.
    bool process_has_ended() const { return is_zombie() && threads <= 1; }
};
std::optional<TaskStatus> read_status(int pid, int tid);
// With the totals of all its threads.
std::optional<TaskStatus> read_status(int pid);

struct Schedule {
    Nanos ran = 0;
    Nanos queued = 0;     // Ready, with no processor free.
    uint64_t slices = 0;  // Times put on a processor.
};
std::optional<Schedule> read_schedule(const Descriptor& schedstat);

struct BlockedAt {
    long system_call = -1;  // -1 outside one, as in a page fault.
    uint64_t stack_pointer = 0;
    uint64_t program_counter = 0;
    uint64_t first_argument = 0;
    uint64_t fourth_argument = 0;
};
// Empty for a thread that is running.
std::optional<BlockedAt> parse_blocked_at(const std::string& syscall_file);

struct Mapping {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t offset = 0;
    bool executable = false;
    std::string path;
};
std::vector<Mapping> parse_mappings(const std::string& maps_file);

// Through any of its threads, since /proc/PID/maps is empty once the main one has exited.
std::vector<Mapping> read_mappings(int tid);

// One or two sentences, with the remedy, for when /proc/PID/mem is refused.
std::string why_memory_is_closed();

// Whether a path that the process names is the same file here, and one that its user may read. In a container it may be
// another, and root must not copy for a user what that user could not.
bool is_own_file_of(int pid, const std::string& path);

bool is_traced(int pid);
std::string program_of(int pid);
std::vector<int> list_threads(int pid);
std::vector<int> list_processes();
// Those that are alive, without this process.
std::set<int> children_of(const std::set<int>& parents);
// The rest of the line that begins with `name` and a colon, in a file such as status.
std::string_view field_of(std::string_view text, std::string_view name);
// In a process that has a pid namespace of its own. 0 if there is none.
int thread_known_inside_as(int pid, int tid);
// The id by which a thread knows itself.
int id_inside(int pid, int tid);
std::vector<std::string> read_command(int pid);

}  // namespace fulcrum::collect
