// What a trace knows of one program image: its modules, threads, files and call sites.
#pragma once

#include "collect/trace/awaits.h"
#include "collect/trace/call_stacks.h"
#include "collect/trace/device_log.h"
#include "collect/trace/mpi_writer.h"
#include "collect/trace/plans.h"

namespace fulcrum::collect {

// Call sites by their frames, each written once.
class CallSites {
public:
    explicit CallSites(recording::Writer& writer) : writer_(writer) {}
    recording::Id id_of(std::vector<recording::Id> frames);
    recording::Id mpi_context(recording::Id call, recording::Id site, recording::Id before);

private:
    recording::Writer& writer_;
    std::map<std::vector<recording::Id>, recording::Id> ids_;
    std::map<std::array<recording::Id, 3>, recording::Id> mpi_contexts_;
};

class TracedThread;

class TracedProcess {
public:
    TracedProcess(Recorder& recorder, CallSites& sites, int pid, uint32_t own_key)
        : key(own_key),
          devices(recorder, pid),
          awaits(recorder.writer(), sites),
          recorder_(recorder),
          sites_(sites),
          pid_(pid) {}

    int pid() const { return pid_; }

    void load(const wire::ModuleLoaded& event, const Module& module, const SharedPlan& plan);
    void unload(uint64_t start);
    const Module* module_at(uint64_t address) const;

    // The function whose probe tells of a return to `address`, or 0.
    uint32_t watcher_of(uint64_t address) const;

    // 0 if there is none, and always in a launched run.
    uint32_t traced_function_at(uint64_t address) const;

    // `addresses` are wire::Frame, innermost first.
    recording::Id call_site(std::string_view addresses);
    // The code object at `address` is this from now on.
    void place_python(uint64_t address, const PythonFunction& function);
    recording::Id python_frame(const PythonFunction& function, uint32_t instruction);
    CallSites& sites() { return sites_; }
    // A region's name, with the place of `code` unless that is 0.
    std::string_view region_name(std::string_view start, uint64_t code);

    // Writes the name of a lock that has been waited for, if it is a variable of a module.
    void name_lock(uint64_t address);

    void name_file(uint64_t object, std::string_view path);
    recording::Id file_named(uint64_t object) const;

    const uint32_t key;
    DeviceLog devices;
    Awaits awaits;
    bool stopped = false;
    std::optional<Nanos> left_at;
    Coroutines coroutines;
    SuspendedCalls suspended_calls;
    bool is_attached = false;
    bool is_replaced = false;
    bool has_recorded = false;
    // Frames, by the numbers that the plugins give them.
    std::unordered_map<uint32_t, recording::Id> mpi_calls;
    struct TracedPython {
        const PythonFunction* function = nullptr;
        recording::Id frame = 0;
    };
    std::unordered_map<uint32_t, TracedPython> python_functions;
    MessageCounts messages;
    recording::Id only_mpi_thread = 0;  // Not a thread's once a second has called.

    struct MpiCaller {
        std::tuple<uint64_t, uint32_t, recording::Id, recording::Id>
            key;  // Its address, the call, what came before, and any Python function.
        recording::Id call = 0;
        recording::Id context = 0;
    };
    std::vector<MpiCaller> recent_mpi_callers;

    // By pthread_t, which a new thread may have as soon as the old one is joined.
    std::unordered_map<uint64_t, TracedThread*> running;
    std::unordered_map<uint64_t, recording::Id> last_ended;

private:
    struct Loaded {
        uint64_t end;
        uint64_t bias;
        const Module* module;
        const SharedPlan* plan;
    };

    const Loaded* loaded_at(uint64_t address) const;

    Recorder& recorder_;
    CallSites& sites_;
    int pid_;
    std::map<uint64_t, Loaded> modules_;
    std::unordered_map<size_t, recording::Id> sites_by_hash_;
    std::unordered_map<uint64_t, const PythonFunction*> python_by_address_;
    std::unordered_map<uint64_t, recording::Id> files_;
    std::unordered_map<uint64_t, recording::Id> older_files_;
    std::set<uint64_t> named_locks_;
    std::unordered_map<uint64_t, std::string> region_names_;
};

}  // namespace fulcrum::collect
