// What the events that every mode has mean for the registry.
#include <fmt/format.h>

#include "collect/launch/ring_reader.h"
#include "collect/module_code.h"
#include "collect/remote/languages.h"

namespace fulcrum::collect {
namespace {

// For one that `process` has named. 0 if it cannot be told.
int our_pid_for(const Process& process, int pid) {
    if (process.own_pid == process.pid) return pid;
    return pid == process.own_pid ? process.pid : 0;
}

}  // namespace

bool RingReader::take(const RingEvent& event) {
    bool makes_sense =
        take_as<wire::ThreadStart, wire::ThreadRename, wire::ModuleNotice, wire::Exec, wire::ExecFailed,
                wire::PlanFailed, wire::PluginWarning, wire::RankKnown, wire::PythonFound, wire::PythonCodeSeen,
                wire::JitMapAsked>(event, [&](const auto& fixed, auto rest) { return take(event, fixed, rest); });
    for (const auto& source : sources_) makes_sense = source->take(event) || makes_sense;
    // The sources have the last of a thread before it goes.
    return take_as<wire::ThreadEnd>(event,
                                    [&](const wire::ThreadEnd& end, auto /*rest*/) {
                                        if (event.thread() == nullptr) return false;
                                        registry_.end_thread(event.process, std::exchange(event.ring.tid, 0), end.time);
                                        return true;
                                    }) ||
           makes_sense;
}

bool RingReader::take(const RingEvent& from, const wire::ThreadStart& event, std::string_view /*rest*/) {
    release(from.ring);
    const std::string name(wire::to_text(event.name));
    if (from.process.name.empty()) from.process.name = name;
    Thread& thread = Registry::thread_calling_itself(from.process, event.tid);
    from.ring.tid = thread.tid;
    // A trace tells of names too, and may be further on.
    if (thread.track->record.image == 0) thread.track->rename(name);
    thread.sampler = Sampler::runtime;
    thread.is_announced = true;
    return true;
}

bool RingReader::take(const RingEvent& from, const wire::ThreadRename& event, std::string_view /*rest*/) {
    Thread* thread = from.thread();
    if (thread != nullptr && thread->track->record.image == 0)
        thread->track->rename(std::string(wire::to_text(event.name)));
    return thread != nullptr;
}

bool RingReader::take(const RingEvent& from, const wire::ModuleNotice& event, std::string_view path) {
    if (event.slot >= wire::max_modules || event.build_id_size > event.build_id.size() ||
        (event.slot == 0 && !answers_requests()))
        return false;
    ThreadRing& ring = from.ring;
    const Module& module = registry_.module(ring.tid > 0 ? ring.tid : from.process.pid, event, path);
    if (event.slot != 0) {
        ring.modules.resize(std::max<size_t>(ring.modules.size(), event.slot + 1));
        ring.modules[event.slot] = &module;
        from.process.biases[&module] = event.bias;
        meet_jvm(from.process, module, event.bias);
        return true;
    }
    const SharedRings plan = plan_for(module, event.is_program, from.process);
    if (event.wants_plan) answer_about_plan(*ring.memory, plan);
    return true;
}

SharedRings RingReader::plan_for(const Module& module, bool is_program, const Process& first) {
    const auto [plan, is_new] = plans_.try_emplace(&module);
    for (const auto& source : sources_) {
        if (is_new && plan->second.second == 0) plan->second = source->plan_for(module, is_program, first);
    }
    return plan->second;
}

recording::Id RingReader::id_of(const RingEvent& from, wire::Frame frame) {
    if (const Module* module = from.ring.module_of(frame)) return recorder_.frame(*module, frame.address);
    if (frame.module != wire::python_module) return registry_.loose_frame(from.process, frame);
    const auto& functions = from.ring.python_functions;
    const PythonFunction* function = code_of(frame) < functions.size() ? functions[code_of(frame)] : nullptr;
    return function != nullptr ? recorder_.frame(*function, instruction_of(frame)) : 0;
}

std::vector<recording::Id> RingReader::ids_of(const RingEvent& from, std::string_view frames) {
    std::vector<recording::Id> ids;
    for (size_t i = frame_count(frames); i-- > 0;) ids.push_back(id_of(from, frame_in(frames, i)));
    return ids;
}

bool RingReader::take(const RingEvent& from, const wire::Exec& event, std::string_view path) {
    if (event.pid == from.process.own_pid && from.thread() != nullptr) from.ring.is_leaving = true;
    wire::Exec exec = event;
    exec.pid = our_pid_for(from.process, event.pid);
    if (exec.pid > 0) execs_.expect(exec, std::string(path));
    return true;
}

bool RingReader::take(const RingEvent& from, const wire::ExecFailed& event, std::string_view /*rest*/) {
    from.ring.is_leaving = false;
    execs_.cancel(our_pid_for(from.process, event.pid));
    return true;
}

bool RingReader::take(const RingEvent& from, const wire::PlanFailed& event, std::string_view /*rest*/) {
    warn_of_missing_probes(recorder_, from.process.name, static_cast<wire::ModuleProblem::Cause>(event.cause));
    return true;
}

bool RingReader::take(const RingEvent& from, const wire::PluginWarning& /*event*/, std::string_view text) {
    recorder_.warn("limits of plugins", fmt::format("{} {}", from.process.name, text));
    return true;
}

// MPI knows best, and also where the launcher is not one that is known.
bool RingReader::take(const RingEvent& from, const wire::RankKnown& event, std::string_view /*rest*/) {
    if (event.rank >= event.ranks) return false;
    const Process& process = from.process;
    if (process.launched_as.ranks != event.ranks) {
        const std::string job =
            event.ranks == 1 ? fmt::format("{} {}", recorder_.origin(), process.pid) : process.launched_as.job;
        recorder_.writer().write(recording::Rank{{}, static_cast<uint32_t>(process.pid), event.rank, event.ranks, job});
    }
    return true;
}

bool RingReader::take(const RingEvent& from, const wire::PythonFound& event, std::string_view /*rest*/) {
    from.process.python = event.python;
    return true;
}

bool RingReader::take(const RingEvent& from, const wire::JitMapAsked& /*event*/, std::string_view /*rest*/) {
    from.process.jit.names().own_map();
    return true;
}

bool RingReader::take(const RingEvent& from, const wire::PythonCodeSeen& event, std::string_view code) {
    const PythonFunction* function = recorder_.modules().python_function(std::as_bytes(std::span(code)));
    if (function == nullptr || event.number >= wire::max_python_codes) return false;
    auto& functions = from.ring.python_functions;
    functions.resize(std::max<size_t>(functions.size(), event.number + 1));
    functions[event.number] = function;
    return true;
}

}  // namespace fulcrum::collect
