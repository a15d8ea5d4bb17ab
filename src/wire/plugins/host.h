// What the runtime offers to a plugin. Both come from one build, so this has no versions.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "wire/causal/job_link.h"
#include "wire/explain/kinds.h"
#include "wire/plugins/events.h"
#include "wire/python.h"
#include "wire/trace/events.h"

namespace fulcrum::wire {

// Any address inside a loaded library.
using Library = const void*;

struct Redirection {
    const char* name;
    void* wrapper;
};

struct PluginHost {
    using Bytes = std::span<const std::byte>;

    // With neither, the run is causal.
    bool traces;
    bool explains;
    bool traces_locks;
    const uint32_t* process_key;  // Changes in a forked child, which the collector has been told nothing about.

    // Null if the library does not define it.
    void* (*find)(Library library, const char* name);
    // Leads every use of the library's functions to the wrappers, in modules that are loaded now or later.
    void (*redirect)(Library library, std::span<const Redirection> functions);
    // Of the module that holds `code`, or "" for the program.
    const char* (*path_of)(const void* code);
    const Python* python;
    // The rest of a sentence that begins with the process's name.
    void (*warn)(const char* text);
    void (*tell_rank)(uint32_t rank, uint32_t ranks);
    // Has `work` called at _exit, which skips atexit, unless a signal handler may be running. There is room for one.
    void (*at_sudden_exit)(void (*work)());

    // Regions nest. One with `code` has that place in the source added to its name.
    void (*begin_region)(const char* name, const void* code);
    void (*end_region)();
    // As fulcrum.h calls it. Null if the run has no use for it.
    void (*note)(int kind, const char* name, const void* value);

    // Only when tracing.
    bool (*is_recording)();
    // Null unless fulcrum has attached. The plugin then starts while all threads stand still, so it may only leave work
    // for later, which a thread does that is not recorded.
    void (*run_in_own_thread)(void (*work)());
    bool (*emit)(TraceEvent type, uint64_t stack, std::initializer_list<Bytes> parts);
    // The frames of the calling thread follow `event`.
    void (*emit_with_callers)(TraceEvent type, uint64_t stack, Bytes event);

    // Only when explaining. `end_waiting` ends the call, and an effect belongs to the call or the wait in progress.
    // `earlier` is how long the call has been under way already.
    void (*begin_call)(const void* code, Nanos earlier);
    void (*note_effect)(StepKind kind, uint64_t object);
    // It receives on `launch`, and then announces on `announced`.
    void (*note_device_work)(const DeviceWork& work, std::string_view name, uint64_t launch, uint64_t announced);

    // Not when tracing. Between these two the thread waits for another of the run, perhaps by spinning, and its
    // time counts for no target. `code` is the place in the program that the wait, or the work after it, belongs to.
    void (*begin_waiting)(const void* code);
    void (*end_waiting)(const void* code);
    // While it is set the thread is a part of a device, and so are the threads that it starts: no experiment pauses
    // them, and their steps are not recorded.
    void (*set_exempt)(bool is_exempt);
    // The named regions that the thread is in, and what lets the threads of its team be in them too.
    uint32_t (*open_regions)();
    void (*share_regions)(uint32_t regions, bool enters);

    // Only in a causal run.
    JobLink* job;
    Moment (*moment)();
    // In place of `end_waiting`, for a wait that began at `entered` and that something sent at `cause` ended.
    void (*end_waiting_for)(const void* code, Moment entered, Moment cause);
    // Counts a kernel's time for its target. Returns the percentage that the experiment takes off it.
    unsigned (*count_kernel)(std::string_view name, Nanos duration);
};

// Every plugin exports this. `library` is the one that it is for.
using StartPlugin = void (*)(const PluginHost* host, Library library);
constexpr const char* start_plugin_symbol = "fulcrum_start_plugin";

}  // namespace fulcrum::wire
