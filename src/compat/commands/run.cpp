// rocprof-sys-run and rocprof-sys-sample.
#include <fmt/format.h>

#include "base/failure.h"
#include "compat/commands/commands.h"
#include "compat/settings/catalogue.h"
#include "compat/settings/presets.h"

namespace fulcrum::compat {
namespace {

constexpr auto shared_flags = std::to_array<Flag>({
    {"-T --trace", "TRACE"},
    {"-P --profile", "PROFILE"},
    {"-F --flat-profile", "PROFILE FLAT_PROFILE"},
    {"--profile-format"},
    {"--output-format"},
    {"-o --output"},
    {"--preset"},
    {"--list-presets"},
    {"--explain"},
    {"--export-config"},
    {"--cpu"},
    {"--gpu"},
    {"--rocm"},
    {"--parallel"},
    {"-c --config", "CONFIG_FILE"},
    {"--trace-file", "PERFETTO_FILE"},
    {"--trace-buffer-size", "PERFETTO_BUFFER_SIZE_KB"},
    {"--trace-fill-policy", "PERFETTO_FILL_POLICY"},
    {"-H --host", "USE_PROCESS_SAMPLING"},
    {"-D --device", "USE_ROCM_SMI"},
    {"--cpus", "SAMPLING_CPUS"},
    {"--gpus", "SAMPLING_GPUS"},
    {"-t --tids", "SAMPLING_TIDS"},
    {"-C --cpu-events", "PAPI_EVENTS"},
    {"-G --gpu-events", "ROCM_EVENTS"},
    {"-i --inlines", "SAMPLING_INCLUDE_INLINES"},
    {"-I --include"},
    {"-E --exclude"},
    {"-w --wait", "TRACE_DELAY SAMPLING_DELAY"},
    {"-d --duration", "TRACE_DURATION SAMPLING_DURATION"},
    {"--trace-wait", "TRACE_DELAY"},
    {"--trace-duration", "TRACE_DURATION"},
    {"--sampling-wait", "SAMPLING_DELAY"},
    {"--sampling-duration", "SAMPLING_DURATION"},
    {"--periods --trace-periods", "TRACE_PERIODS"},
    {"--selected-regions", "SELECTED_REGIONS"},
    {"--rank-filter-output", "RANK_FILTER_OUTPUT"},
    {"--rank-filter-logs", "RANK_FILTER_LOGS"},
    {"--rank-filter-id", "RANK_FILTER_ID"},
    {"-S --sample"},
    {"-f --freq --sampling-freq", "SAMPLING_FREQ"},
    {"--cputime --sampling-cputime --sample-cputime"},
    {"--realtime --sampling-realtime --sample-realtime"},
    {"--sample-overflow"},
    {"-l --launcher"},
    {"--fork"},
    {"--monochrome"},
    {"-v --verbose", "VERBOSE"},
    {"--debug", "DEBUG"},
});

// A flag whose values are settings, one after another.
void spread(Settings& settings, const std::string& flag, const Words& names) {
    const Words values = settings.first_words(flag, names.size());
    if (values.size() > names.size() && !names.back().ends_with("TIDS"))
        throw Failure("{} takes at most {} values. The program goes after --.", settings.origin_of(flag), names.size());
    for (size_t i = 0; i < std::min(values.size(), names.size()); ++i)
        settings.offer(names[i], {values[i]}, fmt::format("the value {} of {}", values[i], settings.origin_of(flag)));
}

void offer_backends(Settings& settings, const std::string& flag, const char* truth) {
    static const std::map<std::string, std::string> backends = {{"kokkosp", "USE_KOKKOSP"},
                                                                {"mpip", "USE_MPIP"},
                                                                {"ompt", "USE_OMPT"},
                                                                {"rcclp", "USE_RCCLP"},
                                                                {"rocm-smi", "USE_ROCM_SMI"},
                                                                {"amd-smi", "USE_ROCM_SMI"},
                                                                {"rocm", "USE_ROCTRACER"},
                                                                {"roctracer", "USE_ROCTRACER"},
                                                                {"roctx", "USE_ROCTX"},
                                                                {"mutex-locks", "TRACE_THREAD_LOCKS"},
                                                                {"spin-locks", "TRACE_THREAD_SPIN_LOCKS"},
                                                                {"rw-locks", "TRACE_THREAD_RW_LOCKS"}};
    for (const std::string& name : settings.list(flag, ",")) {
        const std::string origin = settings.origin_of(flag) + " " + name;
        for (const auto& [backend, setting] : backends) {
            if (name == backend || name == "all") settings.offer(setting, {truth}, origin);
        }
        if (name != "all" && !backends.contains(name)) settings.offer(origin, {}, origin);
    }
}

// The flags that switch on a whole kind of data, of which most is recorded in any case.
void offer_domains(Settings& settings) {
    if (settings.has("--cpu")) {
        settings.offer("USE_SAMPLING", {});
        settings.offer("SAMPLING_FREQ", {settings.text("--cpu").empty() ? "100" : settings.text("--cpu")}, "--cpu");
    }
    for (const std::string flag : {"--gpu", "--rocm", "--parallel"}) {
        for (const std::string& subject : settings.list(flag, ",")) {
            const std::string origin = fmt::format("{} {}", flag, subject);
            if (flag == "--parallel" && (subject == "ucx" || subject == "shmem")) {
                settings.offer("USE_" + upper_case(subject), {}, origin);
            } else if (!is_always_recorded(subject)) {
                settings.offer(origin, {}, origin);
            }
        }
    }
}

// Each preset also has a flag of its own name.
std::string preset_in(Settings& settings) {
    Words chosen = settings.text("--preset").empty() ? Words() : Words{settings.text("--preset")};
    if (settings.has("--preset") && chosen.empty())
        throw Failure("--preset needs a name or a file. See --list-presets.");
    for (const std::string& name : preset_names()) {
        if (settings.truth(setting_name(name))) chosen.push_back(name);
    }
    if (chosen.size() > 1) throw Failure("{} are presets, and a run takes one.", fmt::join(chosen, " and "));
    return chosen.empty() ? "" : chosen[0];
}

int export_config(Invocation& call) {
    const std::string path = call.settings.text("--export-config");
    const std::string text = preset_file_of(call.settings);
    for (const std::string& origin : call.settings.unread_origins())
        call.warn(origin + " has no place in a preset, and is left out.");
    if (path.empty()) return call.host.print(text);
    save(path, text);
    call.announce(path);
    return 0;
}

void offer_compound_flags(Settings& settings) {
    offer_output_formats(settings, "--output-format");
    offer_domains(settings);
    spread(settings, "--output", {"OUTPUT_PATH", "OUTPUT_PREFIX"});
    spread(settings, "--sample-overflow", {"SAMPLING_OVERFLOW_EVENT", "SAMPLING_OVERFLOW_FREQ", "SAMPLING_TIDS"});
    if (settings.has("--sample-overflow")) settings.offer("SAMPLING_OVERFLOW", {});
    for (const std::string timer : {"cputime", "realtime"}) {
        const std::string flag = "--sample-" + timer;
        // What another flag has taken goes under the timer's own name, so that the one which loses gets a warning.
        const auto name_for = [&](const char* end) {
            return "SAMPLING" + (settings.has(std::string("SAMPLING") + end) ? "_" + upper_case(timer) : "") + end;
        };
        spread(settings, flag, {name_for("_FREQ"), name_for("_DELAY"), "SAMPLING_TIDS"});
        if (settings.has(flag)) settings.offer("USE_SAMPLING", {});
    }
    // Both timers are always sampled, so its values choose nothing.
    if (settings.has("--sample"))
        settings.offer("USE_SAMPLING", {truth_in(settings.text("--sample")).value_or(true) ? "on" : "off"});
    if (settings.has("--profile-format")) {
        const Words formats = settings.list("--profile-format", ",");
        for (const std::string& one : formats) {
            if (one != "text" && one != "json" && one != "console")
                throw Failure("--profile-format takes text, json and console, and not {}.", one);
        }
        settings.offer("PROFILE", {});
        for (const auto& [format, name] :
             {std::pair{"text", "TEXT_OUTPUT"}, {"json", "JSON_OUTPUT"}, {"console", "COUT_OUTPUT"}})
            settings.offer(name, {std::ranges::count(formats, format) != 0 ? "on" : "off"});
    }
    offer_only_period(settings);
    offer_backends(settings, "--exclude", "off");
    offer_backends(settings, "--include", "on");
    if (settings.truth("--monochrome")) setenv("NO_COLOR", "1", 0);
    // Every process of a run is followed, and the program is always a child.
    for (const char* flag : {"--launcher", "--fork"}) settings.words(flag);
}

int run_or_sample(Invocation& call, const Words& words, bool samples) {
    call.read_words(words, shared_flags);
    Settings& settings = call.settings;
    if (settings.has("--list-presets") || settings.has("--explain"))
        return call.host.print(describe_presets(settings.text("--explain")));
    if (!settings.has("--export-config")) call.require_command();
    offer_compound_flags(settings);
    const std::optional<Words> launcher = call.command.empty() ? std::nullopt : call.open_launcher();
    if (samples) launcher ? settings.offer("USE_SAMPLING", {}) : settings.offer("MODE", {"sampling"});
    // A profile that was asked for by flag is a tree, whatever the preset has.
    const std::string preset = preset_in(settings);
    const bool wants_tree = settings.has("PROFILE") && !settings.origin_of("PROFILE").empty();
    call.read_variables();
    if (wants_tree && !preset.empty()) settings.offer("FLAT_PROFILE", {"off"});
    if (!preset.empty()) offer_preset(preset, settings);
    if (launcher) adopt_launcher(call, *launcher);
    call.read_config_files();
    if (settings.has("--export-config")) return export_config(call);
    return profile_program(call, launcher ? Functions::chosen : Functions::none);
}

}  // namespace

void offer_output_formats(Settings& settings, const std::string& flag) {
    if (!settings.has(flag)) return;
    const Words formats = settings.list(flag, " ,");
    const Words known = {"pftrace", "proto", "perfetto", "rocpd", "json", "text", "txt"};
    const auto is_known = [&](const std::string& one) { return std::ranges::count(known, one) != 0; };
    if (formats.empty() || !std::ranges::all_of(formats, is_known))
        throw Failure("{} takes one or more of {}.", settings.origin_of(flag), fmt::join(known, ", "));
    for (const char* other : {"TRACE", "PROFILE", "--profile-format"}) {
        if (settings.has(other))
            throw Failure("{} and {} both choose the formats. Give one.", settings.origin_of(flag),
                          settings.origin_of(other));
    }
    const auto offer = [&](const char* name, const Words& names) {
        settings.offer(name, {std::ranges::find_first_of(formats, names) != formats.end() ? "on" : "off"});
    };
    offer("TRACE", {"pftrace", "proto", "perfetto"});
    offer("USE_ROCPD", {"rocpd"});
    offer("PROFILE", {"json", "text", "txt"});
    offer("JSON_OUTPUT", {"json"});
    offer("TEXT_OUTPUT", {"text", "txt"});
    if (std::ranges::count(formats, "pftrace") != 0) settings.offer("--trace-extension", {".pftrace"});
}

int run_command(Invocation& call, const Words& words) { return run_or_sample(call, words, false); }

int sample_command(Invocation& call, const Words& words) { return run_or_sample(call, words, true); }

}  // namespace fulcrum::compat
