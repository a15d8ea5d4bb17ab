// rocprof-sys-run and rocprof-sys-sample.
#include "base/failure.h"
#include "compat/commands/commands.h"

namespace fulcrum::compat {
namespace {

constexpr auto shared_flags = std::to_array<Flag>({
    {"-T --trace", "TRACE"},
    {"-P --profile", "PROFILE"},
    {"-F --flat-profile", "PROFILE FLAT_PROFILE"},
    {"--profile-format"},
    {"-o --output"},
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
    {"--trace-periods"},
    {"-S --sample"},
    {"-f --freq --sampling-freq", "SAMPLING_FREQ"},
    {"--cputime --sample-cputime"},
    {"--realtime --sample-realtime"},
    {"--sample-overflow"},
    {"-l --launcher"},
    {"--fork"},
    {"--monochrome"},
    {"-v --verbose", "VERBOSE"},
    {"--debug", "DEBUG"},
});

// A flag whose values are settings, one after another.
void spread(Settings& settings, const std::string& flag, const Words& names) {
    const Words values = settings.words(flag);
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

void offer_compound_flags(Settings& settings) {
    spread(settings, "--output", {"OUTPUT_PATH", "OUTPUT_PREFIX"});
    spread(settings, "--sample-overflow", {"SAMPLING_OVERFLOW_EVENT", "SAMPLING_OVERFLOW_FREQ", "SAMPLING_TIDS"});
    if (settings.has("--sample-overflow")) settings.offer("SAMPLING_OVERFLOW", {});
    for (const char* timer : {"--sample-cputime", "--sample-realtime"}) {
        spread(settings, timer, {"SAMPLING_FREQ", "SAMPLING_DELAY", "SAMPLING_TIDS"});
        if (settings.has(timer)) settings.offer("USE_SAMPLING", {});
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
    if (const Words periods = settings.peek("--trace-periods");
        periods.size() == 1 && split(periods[0], ":").size() == 2) {
        const Words period = settings.list("--trace-periods", ":");
        settings.offer("TRACE_DELAY", {period[0]}, "--trace-periods");
        settings.offer("TRACE_DURATION", {period[1]}, "--trace-periods");
    }
    offer_backends(settings, "--exclude", "off");
    offer_backends(settings, "--include", "on");
    if (settings.truth("--monochrome")) setenv("NO_COLOR", "1", 0);
    // Every process of a run is followed, and the program is always a child.
    for (const char* flag : {"--launcher", "--fork"}) settings.words(flag);
}

int run_or_sample(Invocation& call, const Words& words, bool samples) {
    call.read_words(words, shared_flags);
    call.require_command();
    offer_compound_flags(call.settings);
    const std::optional<Words> launcher = call.open_launcher();
    if (samples) launcher ? call.settings.offer("USE_SAMPLING", {}) : call.settings.offer("MODE", {"sampling"});
    call.read_variables();
    if (launcher) adopt_launcher(call, *launcher);
    call.read_config_files();
    return profile_program(call, launcher ? Functions::chosen : Functions::none);
}

}  // namespace

int run_command(Invocation& call, const Words& words) { return run_or_sample(call, words, false); }

int sample_command(Invocation& call, const Words& words) { return run_or_sample(call, words, true); }

}  // namespace fulcrum::compat
