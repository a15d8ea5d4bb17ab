// From settings to a run of `fulcrum trace` or `fulcrum coverage`.
#include <fmt/format.h>

#include <set>

#include "collect/launch/program.h"
#include "collect/metrics/event_sampler.h"
#include "collect/metrics/machine_readings.h"
#include "compat/commands/commands.h"
#include "compat/commands/trace_files.h"
#include "compat/results/results.h"
#include "compat/settings/catalogue.h"

namespace fulcrum::compat {
namespace {

// -w and -d stand for both windows, so where there is only one, the other's like values have been acted on too.
void merge_like_windows(Settings& settings) {
    for (const std::string edge : {"_DELAY", "_DURATION"}) {
        if (settings.peek("SAMPLING" + edge) == settings.peek("TRACE" + edge)) settings.words("SAMPLING" + edge);
    }
}

// For a run that only samples.
void set_only_window(Translation& translation, Settings& settings) {
    merge_like_windows(settings);
    const auto edge = [&](const std::string& name) {
        return settings.number((settings.number("TRACE" + name) != 0 ? "TRACE" : "SAMPLING") + name);
    };
    translation.set_delay(edge("_DELAY"));
    translation.set_duration(edge("_DURATION"));
}

// The samples may have a shorter window than the trace, within it.
void set_windows(Translation& translation, Invocation& call, bool samples) {
    Settings& settings = call.settings;
    const double delay = settings.number("TRACE_DELAY");
    translation.set_delay(delay);
    translation.set_duration(settings.number("TRACE_DURATION"));
    if (!samples) return merge_like_windows(settings);
    const double own_delay = settings.number("SAMPLING_DELAY");
    if (own_delay != 0 && own_delay < delay)
        call.warn(settings.origin_of("SAMPLING_DELAY") +
                  " is shorter than the trace's delay, which the samples wait for too.");
    translation.set_sampling_window(std::max(own_delay - delay, 0.0), settings.number("SAMPLING_DURATION"));
}

// There is one rate, for running and waiting alike.
double frequency_in(Settings& settings) {
    const auto given = [&](const char* name) {
        return settings.has(name) && !settings.peek(name).empty() ? number_in(settings.peek(name)[0]) : std::nullopt;
    };
    const double frequency = given("SAMPLING_CPUTIME_FREQ") > 0 ? settings.number("SAMPLING_CPUTIME_FREQ")
                             : !settings.has("SAMPLING_FREQ") && given("SAMPLING_REALTIME_FREQ") > 0
                                 ? settings.number("SAMPLING_REALTIME_FREQ")
                                 : settings.number("SAMPLING_FREQ");
    for (const char* name : {"SAMPLING_FREQ", "SAMPLING_CPUTIME_FREQ", "SAMPLING_REALTIME_FREQ"}) {
        if (given(name) == frequency || given(name) == -1) settings.words(name);
    }
    return frequency;
}

// The replaced tools go on without a counter that the machine lacks.
void set_counters(Translation& translation, Invocation& call) {
    Settings& settings = call.settings;
    Words events;
    std::set<std::string> interfaces;
    const auto add_interface = [&](const std::string& name) {
        try {
            collect::check_interfaces({name});
            interfaces.insert(name);
        } catch (const Failure& failure) {
            call.warn(fmt::format("{} is not counted: {}", name, failure.what()));
        }
    };
    const auto add = [&](const std::string& name, const std::string& suffix) {
        const std::string event = (papi_presets().contains(name) ? papi_presets().at(name) : name) + suffix;
        try {
            collect::usable_events({event});
            events.push_back(event);
        } catch (const Failure& failure) {
            call.warn(fmt::format("{} is not counted: {}", name, failure.what()));
        }
    };
    for (const std::string& name : settings.list("NETWORK_INTERFACE", " \t,;")) add_interface(name);
    for (const std::string& name : settings.list("PAPI_EVENTS", " \t,;")) {
        const Words parts = split(name, ":");
        parts.size() > 1 && name.starts_with("net:::") ? add_interface(parts[1]) : add(name, "");
    }
    if (settings.truth("SAMPLING_OVERFLOW")) {
        const double period = settings.number("SAMPLING_OVERFLOW_FREQ");
        add(settings.text("SAMPLING_OVERFLOW_EVENT"), period >= 1 ? fmt::format(":period={:.0f}", period) : "");
    }
    translation.set("--events", translation.options.events, events);
    translation.set("--interfaces", translation.options.interfaces, Words(interfaces.begin(), interfaces.end()));
}

void set_trace_options(Translation& translation, Invocation& call, Functions functions, bool only_samples,
                       bool samples) {
    Settings& settings = call.settings;
    collect::TraceOptions& trace = translation.options.trace.value();
    collect::TraceOptions chosen = {.code = {.excluded_modules = {"."}}};
    if (functions != Functions::none && !only_samples) chosen = chosen_functions(call, false);
    if (functions == Functions::python)
        chosen.code.excluded_files.push_back(fmt::format("/compat/python/{}/", call.product.key));
    translation.set("--", trace.code, chosen.code);
    if (chosen.min_size != 0) {
        translation.set("--min-size", trace.min_size, chosen.min_size, std::to_string(chosen.min_size));
        translation.set("--keep-function", trace.kept.functions, chosen.kept.functions);
        translation.set("--keep-file", trace.kept.files, chosen.kept.files);
        translation.set("--keep-module", trace.kept.modules, chosen.kept.modules);
        translation.set("--keep-callers-of", trace.kept.callees, chosen.kept.callees);
    }
    Words apis;
    for (const std::string api : {"ucx", "shmem"}) {
        if (settings.truth("USE_" + upper_case(api))) apis.push_back(api);
    }
    translation.set("--api", trace.apis, apis);
    translation.set("--every-call", trace.every_call, chosen.every_call);

    bool has_locks = false;
    for (const std::string kind : {"LOCKS", "RW_LOCKS", "SPIN_LOCKS", "BARRIERS"})
        has_locks = settings.truth("TRACE_THREAD_" + kind) || has_locks;
    translation.set("--locks", trace.locks, has_locks);
    translation.set("--stopped", trace.stopped, functions == Functions::python || !settings.truth("INIT_ENABLED"));
    if (settings.choice("PERFETTO_FILL_POLICY", {"discard", "ring_buffer"}) == "ring_buffer") {
        const auto kibibytes =
            static_cast<uint64_t>(std::clamp(settings.number("PERFETTO_BUFFER_SIZE_KB"), 256.0, 1e15));
        translation.set("--last", translation.options.last, kibibytes * 1024, fmt::format("{}K", kibibytes));
    }
    translation.set("--sample", trace.sample, samples);
}

Translation translate_trace(Invocation& call, Functions functions, bool only_samples) {
    Settings& settings = call.settings;
    offer_only_period(settings);
    const bool attaches = settings.has("--pid");
    // With no functions to trace, nothing need be put into a running process.
    const bool stays_outside = attaches && (functions == Functions::none || only_samples);
    const TraceFiles files(call, functions, !stays_outside);
    Translation translation(call.host, stays_outside ? "sample" : "trace",
                            call.recording_path(files.names(), "profile"));
    const bool samples = settings.truth("USE_SAMPLING") || only_samples || attaches;
    if (!stays_outside) set_trace_options(translation, call, functions, only_samples, samples);
    if (samples) translation.set_frequency(frequency_in(settings));
    stays_outside ? set_only_window(translation, settings) : set_windows(translation, call, samples);
    if (attaches) {
        translation.set_pid(settings.number("--pid"));
        call.command.clear();
    }
    set_counters(translation, call);
    if (functions == Functions::none && !samples)
        call.say(
            fmt::format("no functions are traced, as with {0}-run. {0}-instrument traces them, and -S takes samples.",
                        call.product.command));
    translation.finish = files;
    return translation;
}

Translation translate_coverage(Invocation& call, bool by_block) {
    const FileNames names = call.file_names();
    Translation translation(call.host, "coverage", call.recording_path(names, "coverage"));
    collect::CoverageOptions& coverage = translation.options.coverage.value();
    translation.set("--counts", coverage.counts);
    translation.set("--", coverage.code, chosen_functions(call, true).code);
    translation.finish = [&call, names, by_block](const analysis::Request& request) {
        for (const std::string& line :
             save_coverage(analysis::analyse(request).coverage.value(), call.product, by_block, names))
            call.say(fmt::format("[{}] {}", call.own_id(), line));
        for (const char* name : {"coverage.txt", "coverage.json"}) call.announce(names.path_of(name));
    };
    return translation;
}

}  // namespace

void offer_only_period(Settings& settings) {
    const Words periods = settings.peek("TRACE_PERIODS");
    const Words parts = periods.size() == 1 ? split(periods[0], ":") : Words();
    if ((parts.size() != 2 && (parts.size() != 3 || parts[2] != "1")) || !number_in(parts[1]) ||
        settings.has("TRACE_DELAY") || settings.has("TRACE_DURATION"))
        return;
    settings.words("TRACE_PERIODS");
    settings.offer("TRACE_DELAY", {parts[0]}, settings.origin_of("TRACE_PERIODS"));
    settings.offer("TRACE_DURATION", {parts[1]}, settings.origin_of("TRACE_PERIODS"));
}

Translation translate_by_mode(Invocation& call, Functions functions) {
    Settings& settings = call.settings;
    const std::string mode = settings.choice("MODE", {"trace", "sampling", "causal", "coverage"});
    if (settings.has("--pid") && (mode == "coverage" || mode == "causal"))
        throw Failure(
            "MODE {} needs to start the program. For experiments on a running one, use `fulcrum causal --pid`.", mode);
    if (settings.truth("USE_CAUSAL") || mode == "causal") return translate_causal(call);
    const std::string unit = settings.choice("--coverage", {"none", "function", "basic_block"});
    const bool adds_coverage = settings.truth("USE_CODE_COVERAGE") || unit == "function" || unit == "basic_block";
    if (adds_coverage && mode != "coverage")
        call.warn("coverage takes a run of its own, so this one has no trace and no profile.");
    if (adds_coverage || mode == "coverage") return translate_coverage(call, unit == "basic_block");
    return translate_trace(call, functions, mode == "sampling");
}

int profile_program(Invocation& call, Functions functions) {
    if (call.settings.truth("ENABLED") || call.command.empty()) return call.record(translate_by_mode(call, functions));
    call.say(call.settings.origin_of("ENABLED") + " is off, so the program runs with no profiler.");
    std::vector<char*> words;
    for (std::string& word : call.lead) words.push_back(word.data());
    for (std::string& word : call.command) words.push_back(word.data());
    words.push_back(nullptr);

    execvp(words[0], words.data());
    throw collect::CannotRun(call.command[0], errno);
}

}  // namespace fulcrum::compat
