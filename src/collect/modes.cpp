#include "collect/modes.h"

#include "collect/causal/causal_run.h"
#include "collect/coverage/coverage_run.h"
#include "collect/explain/request_probes.h"
#include "collect/explain/step_context.h"
#include "collect/explain/step_reader.h"
#include "collect/flight/crash_watch.h"
#include "collect/flight/flight_saver.h"
#include "collect/metrics/event_sampler.h"
#include "collect/metrics/metrics_poller.h"
#include "collect/sample/code_lister.h"
#include "collect/sample/counter_reader.h"
#include "collect/sample/heap_sampler.h"
#include "collect/sample/kernel_sampler.h"
#include "collect/sample/machine_watch.h"
#include "collect/sample/python_thread_names.h"
#include "collect/sample/tick_sampler.h"
#include "collect/sample/wait_poller.h"
#include "collect/trace/tracer.h"

namespace fulcrum::collect {
namespace {

template <class... Kinds>
Sources list_of(Run& run) {
    Sources sources;
    (sources.push_back(std::make_unique<Kinds>(run)), ...);
    return sources;
}

Sources sources_of_mode(Run& run) {
    const Options& options = run.options;
    if (run.server == nullptr)
        return list_of<WaitPoller, MetricsPoller, MachineWatch, KernelSampler, CounterReader, CodeLister>(run);
    // Pauses would be in the machine's figures.
    if (options.causal) return list_of<WaitPoller, CausalRun, TickSampler>(run);
    if (options.explain)
        return list_of<StepReader, TickSampler, MetricsPoller, WaitPoller, HeapSampler, MachineWatch, KernelSampler,
                       CounterReader, CodeLister, StepContext, RequestProbes>(run);
    if (options.coverage) return list_of<CoverageRun>(run);
    if (options.trace && options.trace->sample) return list_of<Tracer, TickSampler, MetricsPoller, WaitPoller>(run);
    if (options.trace) return list_of<Tracer, MetricsPoller>(run);
    return list_of<TickSampler, MetricsPoller, WaitPoller, HeapSampler, MachineWatch, KernelSampler, CounterReader,
                   CodeLister>(run);
}

}  // namespace

Pace pace_of(const Options& options) {
    const Nanos drain_interval = std::min(10 * millisecond, 20 * options.period);
    if (!options.causal) return {drain_interval, options.period, 50};
    return {3 * drain_interval, std::max(options.period, 2500 * microsecond), 400};
}

Sources sources_of(Run& run, const std::vector<EventCode>& events) {
    Sources sources = sources_of_mode(run);
    recording::Id id = 0;
    for (const EventCode& code : events) sources.push_back(std::make_unique<EventSampler>(run, code, ++id));
    if (!run.options.coverage) sources.push_back(std::make_unique<PythonThreadNames>(run));
    if (run.options.last != 0 && run.options.saves) {
        sources.push_back(std::make_unique<CrashWatch>(run));
        std::vector<Source*> others;
        for (const auto& source : sources) others.push_back(source.get());
        sources.push_back(std::make_unique<FlightSaver>(run, std::move(others)));
    }
    return sources;
}

}  // namespace fulcrum::collect
