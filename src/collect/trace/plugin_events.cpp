#include "collect/trace/plugin_events.h"

#include "collect/event_bytes.h"

namespace fulcrum::collect {

bool PluginEvents::take(TracedProcess& process, TracedThread& thread, const SlotReader::Event& event) {
    const Origin from = {process, thread, event};
    if (event.type == wire::TraceEvent::mpi_ended || event.type == wire::TraceEvent::mpi_effects) {
        take_effects(from);
        return true;
    }
    return take_as<wire::MpiBegan, wire::PythonStep, wire::DeviceWork, wire::DeviceNamed, wire::TeamEnded,
                   wire::KokkosUse, wire::MpiNamed, wire::PythonNamed>(
        event, [&](const auto& fixed, auto rest) { take(from, fixed, rest); });
}

void PluginEvents::take(const Origin& from, const wire::MpiNamed& named, std::string_view name) {
    from.process.mpi_calls[named.call] =
        recorder_.named_frame(recording::CallableKind::wrapper, name, wire::Category::mpi);
}

void PluginEvents::take(const Origin& from, const wire::MpiBegan& began, std::string_view site) {
    constexpr size_t remembered = 256;
    TracedProcess& process = from.process;
    CallStacks& calls = from.thread.calls();
    if (process.only_mpi_thread != from.thread.id())
        process.only_mpi_thread = process.only_mpi_thread == 0 ? from.thread.id() : UINT32_MAX;
    const uint64_t caller = began.caller != 0 ? began.caller : std::hash<std::string_view>()(site);
    const uint32_t number = began.call;
    const recording::Id before = calls.longest().begin_mpi_call(from.event.time);
    const recording::Id python = calls.innermost_interpreted();
    process.recent_mpi_callers.resize(remembered);
    TracedProcess::MpiCaller& known = process.recent_mpi_callers[(caller + before + python) % remembered];
    if (const auto key = std::tuple(caller, number, before, python); known.key != key) {
        if (began.caller != 0) site = {reinterpret_cast<const char*>(&caller), sizeof caller};
        const recording::Id call = process.mpi_calls[number];
        known = {key, call,
                 process.sites().mpi_context(
                     call, python != 0 ? process.sites().id_of({python}) : process.call_site(site), before)};
    }
    calls.enter_wrapper(known.call, from.event.stack);
    from.thread.mpi().begin(known.context, from.event.time, from.thread.is_on());
}

void PluginEvents::take_effects(const Origin& from) const {
    wire::MpiEffect effect = {};
    for (std::string_view rest = from.event.bytes; rest.size() >= sizeof effect; rest.remove_prefix(sizeof effect)) {
        std::memcpy(&effect, rest.data(), sizeof effect);
        if (effect.kind == wire::MpiKind::started) effect.amount = length_of(effect.amount);
        if (effect.kind == wire::MpiKind::polls)
            effect.communicator = from.process.sites().mpi_context(from.process.mpi_calls[effect.tag], 0, 0);
        from.thread.mpi().add(effect);
    }
    if (from.event.type != wire::TraceEvent::mpi_ended) return;
    from.thread.calls().leave_wrapper(from.event.stack);
    from.thread.calls().longest().end_mpi_call(from.event.time);
    from.thread.mpi().end(from.event.time);
}

void PluginEvents::take(const Origin& from, const wire::TeamEnded& team, std::string_view /*rest*/) {
    if (!from.thread.is_on()) return;
    const recording::Id region = recorder_.named_frame(
        recording::CallableKind::region, from.process.region_name("omp parallel", team.code), wire::Category::openmp);
    recorder_.writer().write(recording::Team{{},
                                             from.thread.id(),
                                             region,
                                             from.event.time,
                                             length_of(team.elapsed),
                                             length_of(team.work),
                                             length_of(team.most_work),
                                             team.threads,
                                             team.busiest});
}

void PluginEvents::take(const Origin& from, const wire::KokkosUse& use, std::string_view names) {
    if (!from.thread.is_on()) return;
    const std::string_view label = names.substr(0, use.label_size);
    recorder_.writer().write(recording::KokkosUse{{},
                                                  from.thread.id(),
                                                  use.kind,
                                                  recorder_.name(label),
                                                  recorder_.name(names.substr(label.size())),
                                                  from.event.time,
                                                  length_of(use.ticks),
                                                  use.bytes});
}

void PluginEvents::take(const Origin& from, const wire::PythonNamed& named, std::string_view code) {
    const PythonFunction* function = recorder_.modules().python_function(std::as_bytes(std::span(code)));
    if (function == nullptr) return;
    from.process.place_python(named.address, *function);
    if (choice_.wants(*function))
        from.process.python_functions[named.number] = {function, from.process.python_frame(*function, 0)};
}

void PluginEvents::take(const Origin& from, const wire::PythonStep& step, std::string_view /*rest*/) {
    from.thread.python_step(step);
}

void PluginEvents::take(const Origin& from, const wire::DeviceNamed& device, std::string_view name) {
    from.process.devices.name_device(device, name);
    has_met_device_ = true;
}

void PluginEvents::take(const Origin& from, const wire::DeviceWork& work, std::string_view name) {
    from.process.devices.finished(work, name, from.thread.is_on());
}

}  // namespace fulcrum::collect
