// From settings to a run of `fulcrum trace` or `fulcrum coverage`, and from its recording to their files.
#include <fmt/format.h>

#include "collect/launch/program.h"
#include "collect/metrics/event_sampler.h"
#include "compat/commands/commands.h"
#include "compat/results/results.h"
#include "compat/settings/catalogue.h"
#include "present/export/export.h"

namespace fulcrum::compat {
namespace {

// A run has one window, for calls and samples alike.
double edge_of_window(Settings& settings, const std::string& name, bool is_for_samples) {
    const std::string leader =
        is_for_samples && settings.number("TRACE" + name) == 0 ? "SAMPLING" + name : "TRACE" + name;
    if (settings.peek("SAMPLING" + name) == settings.peek(leader)) settings.words("SAMPLING" + name);
    return settings.number(leader);
}

// There is one rate, for running and waiting alike.
double frequency_in(Settings& settings) {
    for (const char* name : {"SAMPLING_CPUTIME_FREQ", "SAMPLING_REALTIME_FREQ"}) {
        if (settings.has(name) && number_in(settings.peek(name).empty() ? "" : settings.peek(name)[0]) > 0)
            return settings.number(name);
    }
    return settings.number("SAMPLING_FREQ");
}

// The replaced tools go on without a counter that the machine lacks.
Words events_for(Invocation& call) {
    Settings& settings = call.settings;
    Words events;
    const auto add = [&](const std::string& name, const std::string& suffix) {
        const std::string event = (papi_presets().contains(name) ? papi_presets().at(name) : name) + suffix;
        try {
            collect::usable_events({event});
            events.push_back(event);
        } catch (const Failure& failure) {
            call.warn(fmt::format("{} is not counted: {}", name, failure.what()));
        }
    };
    for (const std::string& name : settings.list("PAPI_EVENTS", " \t,;")) add(name, "");
    if (!settings.truth("SAMPLING_OVERFLOW")) return events;
    const double period = settings.number("SAMPLING_OVERFLOW_FREQ");
    add(settings.text("SAMPLING_OVERFLOW_EVENT"), period >= 1 ? fmt::format(":period={:.0f}", period) : "");
    return events;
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
    if (chosen.min_size != 0)
        translation.set("--min-size", trace.min_size, chosen.min_size, std::to_string(chosen.min_size));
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

class TraceFiles {
public:
    explicit TraceFiles(Invocation& call) : call_(call), names_(call.file_names()) {
        Settings& settings = call.settings;
        const bool has_trace = settings.has("TRACE") ? settings.truth("TRACE") : !settings.truth("PROFILE");
        has_profile_ = settings.has("PROFILE") ? settings.truth("PROFILE") : !has_trace;
        if (has_trace) trace_name_ = call.placeholders().fill(settings.text("PERFETTO_FILE"), settings);
        if (!trace_name_.empty() && !trace_name_.has_extension()) trace_name_ += ".proto";
        if (!has_profile_) return;
        style_ = {settings.truth("FLAT_PROFILE"), settings.truth("COLLAPSE_THREADS")};
        const bool in_files = settings.truth("FILE_OUTPUT");
        has_text_ = settings.truth("TEXT_OUTPUT") && in_files;
        has_json_ = settings.truth("JSON_OUTPUT") && in_files;
        is_printed_ = settings.truth("COUT_OUTPUT");
    }

    const FileNames& names() const { return names_; }

    void operator()(const analysis::Request& request) const {
        const analysis::Profile profile = analysis::analyse(request);
        if (call_.rank || !profile.job || names_.id.empty())
            return save_all(request, profile, names_, call_.rank ? call_.rank->record.rank : 0);
        for (const auto& [rank, use] : profile.job->ranks) {
            analysis::Request own = request;
            own.filter.ranks = {rank};
            save_all(own, profile, {names_.folder, names_.prefix, std::to_string(rank)}, rank);
        }
    }

private:
    void save_all(const analysis::Request& request, const analysis::Profile& profile, const FileNames& names,
                  uint32_t rank) const {
        if (!trace_name_.empty()) {
            Output output(trace_name_.has_parent_path() ? names.path_at(trace_name_) : names.path_of(trace_name_));
            present::export_perfetto({request, std::nullopt, output});
            output.finish();
            call_.say("wrote " + output.path());
        }
        for (const TextProfile& one :
             has_profile_ ? text_profiles(request, style_, rank) : std::vector<TextProfile>()) {
            if (has_text_) {
                save(names.path_of(one.metric + ".txt"), one.text);
                call_.say("wrote " + names.path_of(one.metric + ".txt"));
            }
            if (has_json_) save(names.path_of(one.metric + ".json"), present::dump(one.json, 2) + "\n");
            if (is_printed_) call_.host.print(one.text);
        }
        present::Json metadata = {
            {"info",
             {{"COMMAND", profile.command}, {"FULCRUM_VERSION", FULCRUM_VERSION}, {"RECORDING", request.paths[0]}}}};
        for (const KnownSetting& known : known_settings()) {
            const Words words = call_.settings.peek(known.name);
            metadata["settings"][call_.product.prefix + std::string(known.name)]["value"] =
                words.empty() && call_.settings.has(known.name) ? "true" : fmt::format("{}", fmt::join(words, " "));
        }
        save(names.path_of("metadata.json"),
             present::dump({{call_.product.project, {{"metadata", metadata}}}}, 2) + "\n");
    }

    const Invocation& call_;
    FileNames names_;
    std::filesystem::path trace_name_;
    ProfileStyle style_;
    bool has_profile_ = false;
    bool has_text_ = false;
    bool has_json_ = false;
    bool is_printed_ = false;
};

Translation translate_trace(Invocation& call, Functions functions, bool only_samples) {
    Settings& settings = call.settings;
    const TraceFiles files(call);
    const bool attaches = settings.has("--pid");
    Translation translation(call.host, attaches ? "sample" : "trace", call.recording_path(files.names(), "profile"));
    const bool samples = settings.truth("USE_SAMPLING") || only_samples || attaches;
    if (attaches) {
        call.warn("a running process is sampled, and its calls are not traced.");
        translation.set_pid(settings.number("--pid"));
        call.command.clear();
    } else {
        set_trace_options(translation, call, functions, only_samples, samples);
    }
    if (samples) translation.set_frequency(frequency_in(settings));
    translation.set_delay(edge_of_window(settings, "_DELAY", only_samples || attaches));
    translation.set_duration(edge_of_window(settings, "_DURATION", only_samples || attaches));
    translation.set("--events", translation.options.events, events_for(call));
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
        save_coverage(analysis::analyse(request).coverage.value(), call.product, by_block, names);
        call.say("wrote " + names.path_of("coverage.txt"));
    };
    return translation;
}

}  // namespace

Translation translate_by_mode(Invocation& call, Functions functions) {
    Settings& settings = call.settings;
    const std::string mode = settings.choice("MODE", {"trace", "sampling", "causal", "coverage"});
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
