#include "runtime/plugins/host.h"

#include <dlfcn.h>

#include "runtime/attach/own_thread.h"
#include "runtime/causal/library_waits.h"
#include "runtime/causal/zones.h"
#include "runtime/explain/steps.h"
#include "runtime/plugins/dynamic_tables.h"
#include "runtime/plugins/redirection.h"
#include "runtime/process.h"
#include "runtime/program_signal.h"
#include "runtime/python_frames.h"
#include "runtime/thread.h"
#include "runtime/trace/call_site.h"
#include "runtime/trace/notes.h"
#include "runtime/trace/spans.h"

namespace fulcrum::runtime {
namespace {

using wire::NoteKind;

constinit wire::PluginHost host = {};
// Two threads that start plugins at once may both fill it in, with the same values.
constinit std::atomic<bool> is_host_filled_in = false;
constinit std::atomic<void (*)()> last_work = nullptr;

// Returns the length, which leaves room for the closing null.
size_t join(std::span<char> into, size_t length, std::initializer_list<const char*> parts) {
    for (const char* part : parts) {
        while (*part != '\0' && length + 1 < into.size()) into[length++] = *part++;
    }
    into[length] = '\0';
    return length;
}

template <class Event>
void tell(const Event& event, const void* tail = nullptr, size_t size = 0) {
    ThreadBlock* block = recording() ? enabled_thread() : nullptr;
    const InternalScope internal;
    if (block != nullptr) block->ring->write(event, tail, size);
}

const char* path_of(const void* code) {
    dl_find_object found;
    return _dl_find_object(const_cast<void*>(code), &found) == 0 ? found.dlfo_link_map->l_name : "";
}

void begin_region(const char* name, const void* code) {
    if (traces()) return push(wire::OperationKind::guarded_region, name, as_object(code));
    if (process.points->probes.regions == 0) return;
    note_for_experiment(static_cast<int>(NoteKind::push_guarded), code != nullptr ? region_at(name, code) : name,
                        nullptr);
}

void end_region() {
    if (host.note != nullptr) host.note(static_cast<int>(NoteKind::pop_guarded), nullptr, nullptr);
}

void emit_with_callers(wire::TraceEvent type, uint64_t stack, EventPart event) {
    if (!has_room()) return;
    const uint64_t began = wire::read_ticks();
    const CallSite site;
    emit_pause_since(began);
    emit_parts(type, stack, {event, site.part()});
}

void begin_team_wait(const void* code) { begin_library_step(StepKind::team_wait, {code, __builtin_dwarf_cfa()}); }

// A handler's signal is blocked while it runs, unless it asked otherwise.
bool may_be_in_handler() {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    for (int number = 1; number < NSIG; ++number) {
        struct sigaction action = {};
        if (sigaction(number, nullptr, &action) != 0) continue;
        const bool had_one =
            action.sa_handler != SIG_IGN && (action.sa_handler != SIG_DFL || (action.sa_flags & SA_RESETHAND) != 0);
        if (had_one && ((mask_word(blocked) >> (number - 1) & 1) != 0 || (action.sa_flags & SA_NODEFER) != 0))
            return true;
    }
    return false;
}

void fill_in_host() {
    host = {.traces = traces(),
            .explains = explains(),
            .traces_locks = traces_locks(),
            .process_key = &process.key,
            .find = find_symbol,
            .redirect = redirect,
            .path_of = path_of,
            .python = &adopted_python(),
            .warn = [](const char* text) { warn({text}); },
            .tell_rank =
                [](uint32_t rank, uint32_t ranks) {
                    tell(wire::RankKnown{rank, ranks});
                },
            .at_sudden_exit = [](void (*work)()) { last_work = work; },
            .begin_region = begin_region,
            .end_region = end_region,
            .note = taker_of_notes(),
            .is_recording = recording,
            .run_in_own_thread = process.is_injected ? ask_for_own_thread : nullptr,
            .emit = emit_parts,
            .emit_with_callers = emit_with_callers,
            .begin_call =
                [](const void* code, Nanos earlier) {
                    begin_library_step(StepKind::library_call, {code, __builtin_dwarf_cfa()}, earlier);
                },
            .note_effect = note_effect,
            .note_device_work = note_device_work,
            .begin_waiting = explains() ? begin_team_wait : begin_library_wait,
            .end_waiting = explains() ? [](const void*) { end_library_step(); } : end_library_wait,
            .set_exempt = [](bool is_exempt) { this_thread.is_exempt = is_exempt; },
            .open_regions = open_regions,
            .share_regions = share_regions,
            .job = process.causal != nullptr ? &process.causal->job : nullptr,
            .moment = job_moment,
            .end_waiting_for = end_wait_for,
            .count_kernel = count_kernel};
    is_host_filled_in.store(true, std::memory_order_release);
}

}  // namespace

void finish_plugins() {
    if (const auto work = last_work.load(); work != nullptr && !may_be_in_handler()) work();
}

bool wants_plugins() { return recording() && !process.is_injected && (traces() || process.points != nullptr); }

void* start_plugin(const char* name, const char* subject, wire::Library library, PluginPath& path) {
    join(path, join(path, 0, {process.control().plugin_folder.data()}), {"/libfulcrum-", name, ".so"});
    void* plugin = dlopen(path.data(), RTLD_NOW | RTLD_LOCAL);
    void* start = plugin != nullptr ? dlsym(plugin, wire::start_plugin_symbol) : nullptr;
    if (start == nullptr) {
        const char* why = dlerror();
        warn({"uses ", subject, ", but the plugin for that did not load (", why != nullptr ? why : "no reason given",
              "), so it is seen only as ordinary code. `fulcrum doctor` has the remedy."});
        return nullptr;
    }
    start_loaded_plugin(start, library);
    return plugin;
}

void start_loaded_plugin(void* start, wire::Library library) {
    if (!is_host_filled_in.load(std::memory_order_acquire)) fill_in_host();
    reinterpret_cast<wire::StartPlugin>(start)(&host, library);
}

void warn(std::initializer_list<const char*> parts) {
    std::array<char, wire::longest_text> text;
    tell(wire::PluginWarning{}, text.data(), join(text, 0, parts));
}

}  // namespace fulcrum::runtime
