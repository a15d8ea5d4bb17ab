#include "compat/settings/presets.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/failure.h"
#include "compat/settings/catalogue.h"
#include "compat/settings/config_files.h"
#include "present/formats/json.h"

namespace fulcrum::compat {
namespace {

using present::Json;
using Pairs = std::pair<const char*, const char*>;

// MPI, OpenMP, Kokkos and the GPUs are always followed, so a preset's settings for those are not here.
constexpr auto built_in_presets = std::to_array<Pairs>({
    {"balanced", "TRACE=on PROFILE=on USE_SAMPLING=on SAMPLING_FREQ=50"},
    {"detailed", "TRACE=on PROFILE=on USE_SAMPLING=on SAMPLING_FREQ=100"},
    {"profile-only", "TRACE=off USE_ROCPD=off PROFILE=on FLAT_PROFILE=on"},
    {"profile-mpi", "TRACE=off USE_ROCPD=off PROFILE=on FLAT_PROFILE=on"},
    {"trace-hpc", "TRACE=on PROFILE=on FLAT_PROFILE=on PAPI_EVENTS=PAPI_TOT_INS,PAPI_TOT_CYC,PAPI_L3_TCM"},
    {"workload-trace", "TRACE=on PROFILE=on"},
    {"sys-trace", "TRACE=on PROFILE=on ROCM_DOMAINS=hsa_api"},
    {"runtime-trace", "TRACE=on PROFILE=on"},
    {"trace-gpu", "TRACE=on PROFILE=off"},
    {"trace-openmp", "TRACE=on PROFILE=off"},
    {"trace-hw-counters", "PROFILE=on ROCM_EVENTS=VALUUtilization,Occupancy"},
});

// Where a file has each setting. A value may also stand alone, without its last key.
constexpr auto places_of_settings = std::to_array<Pairs>({
    {"/tracing/enabled", "TRACE"},
    {"/tracing/buffer_size_kb/value", "PERFETTO_BUFFER_SIZE_KB"},
    {"/tracing/fill_policy/value", "PERFETTO_FILL_POLICY"},
    {"/tracing/backend/value", "PERFETTO_BACKEND"},
    {"/tracing/region/value", "SELECTED_REGIONS"},
    {"/profiling/enabled", "PROFILE"},
    {"/profiling/flat_profile/enabled", "FLAT_PROFILE"},
    {"/sampling/enabled", "USE_SAMPLING"},
    {"/sampling/frequency_hz/value", "SAMPLING_FREQ"},
    {"/sampling/delay_sec/value", "SAMPLING_DELAY"},
    {"/sampling/duration_sec/value", "SAMPLING_DURATION"},
    {"/sampling/cpus/value", "SAMPLING_CPUS"},
    {"/sampling/gpus/value", "SAMPLING_GPUS"},
    {"/sampling/overflow_event/value", "SAMPLING_OVERFLOW_EVENT"},
    {"/domains/gpu/enabled", "USE_ROCM_SMI"},
    {"/domains/cpu/enabled", "USE_PROCESS_SAMPLING"},
    {"/domains/rocm/enabled", "USE_ROCTRACER"},
    {"/domains/parallel/runtimes/mpi/enabled", "USE_MPIP"},
    {"/domains/parallel/runtimes/openmp/enabled", "USE_OMPT"},
    {"/domains/parallel/runtimes/kokkos/enabled", "USE_KOKKOSP"},
    {"/domains/parallel/runtimes/rccl/enabled", "USE_RCCLP"},
    {"/domains/parallel/runtimes/shmem/enabled", "USE_SHMEM"},
    {"/domains/parallel/runtimes/ucx/enabled", "USE_UCX"},
    {"/output/path/value", "OUTPUT_PATH"},
    {"/output/time_output/enabled", "TIME_OUTPUT"},
    {"/output/file_output/enabled", "FILE_OUTPUT"},
    {"/output/rocpd_output/enabled", "USE_ROCPD"},
    {"/output/use_pid/enabled", "USE_PID"},
    {"/causal/enabled", "USE_CAUSAL"},
    {"/causal/mode/value", "CAUSAL_MODE"},
    {"/causal/backend/value", "CAUSAL_BACKEND"},
    {"/causal/binary_scope/value", "CAUSAL_BINARY_SCOPE"},
    {"/causal/binary_exclude/value", "CAUSAL_BINARY_EXCLUDE"},
    {"/causal/function_scope/value", "CAUSAL_FUNCTION_SCOPE"},
    {"/causal/function_exclude/value", "CAUSAL_FUNCTION_EXCLUDE"},
    {"/causal/source_scope/value", "CAUSAL_SOURCE_SCOPE"},
    {"/causal/source_exclude/value", "CAUSAL_SOURCE_EXCLUDE"},
    {"/causal/end_to_end/enabled", "CAUSAL_END_TO_END"},
    {"/causal/delay_sec/value", "CAUSAL_DELAY"},
    {"/causal/duration_sec/value", "CAUSAL_DURATION"},
    {"/hardware_counters/papi_events/value", "PAPI_EVENTS"},
    {"/advanced/collapse_threads/enabled", "COLLAPSE_THREADS"},
    {"/advanced/trace_delay_sec/value", "TRACE_DELAY"},
    {"/advanced/trace_duration_sec/value", "TRACE_DURATION"},
    {"/advanced/verbose/value", "VERBOSE"},
    {"/advanced/timemory_components/value", "TIMEMORY_COMPONENTS"},
    {"/advanced/network_interface/value", "NETWORK_INTERFACE"},
});

const Pairs& preset_named(const std::string& name) {
    const auto* found = std::ranges::find(built_in_presets, name, &Pairs::first);
    if (found == built_in_presets.end())
        throw Failure("there is no preset {}. Name a .json file, or one of {}.", name, fmt::join(preset_names(), ", "));
    return *found;
}

std::string text_of_leaf(const Json& leaf) {
    Words parts;
    for (const Json& one : leaf) parts.push_back(one.is_string() ? one.get<std::string>() : one.dump());
    return fmt::to_string(fmt::join(parts, ","));
}

void offer_leaves(const Json& node, const std::string& place, const std::string& path, Settings& settings) {
    if (node.is_object()) {
        // Counters that are listed but switched off are not asked for.
        if (place == "/metadata" || (place == "/hardware_counters" && node.value("enabled", Json()) != true)) return;
        for (const auto& [key, value] : node.items()) {
            if (key != "description" && key != "$schema")
                offer_leaves(value, fmt::format("{}/{}", place, key), path, settings);
        }
        return;
    }
    if (node.is_null() || place == "/hardware_counters/enabled" || place == "/domains/parallel/enabled") return;
    const std::string origin = fmt::format("{} ({})", place, path);
    for (const auto& [known, name] : places_of_settings) {
        if (known == place || known == place + "/value" || known == place + "/enabled")
            return settings.offer(name, {text_of_leaf(node)}, origin);
    }
    const Words keys = split(place, "/");
    if (keys.size() != 5 || (keys[2] != "metrics" && keys[2] != "api_domains"))
        return settings.offer(origin, {}, origin);
    if (node == true && !is_always_recorded(keys[3])) settings.offer(origin, {}, origin);
}

}  // namespace

Words preset_names() {
    Words names;
    for (const auto& [name, settings] : built_in_presets) names.emplace_back(name);
    return names;
}

std::string describe_presets(const std::string& only) {
    std::string text;
    for (const std::string& name : only.empty() ? preset_names() : Words{only})
        text += fmt::format("{:19} {}\n", name, preset_named(name).second);
    return text;
}

void offer_preset(const std::string& name, Settings& settings) {
    const bool is_path = name.find('/') != std::string::npos || name.ends_with(".json");
    const std::string folder = is_path ? "" : settings.text("PRESET_DIR");
    const std::string path = is_path ? name : fmt::format("{}/{}.json", folder, name);
    if (is_path || (!folder.empty() && access(path.c_str(), F_OK) == 0))
        return offer_preset_file(read_text(path, largest_config_file), path, settings);
    for (const std::string& one : split(preset_named(name).second, " ")) {
        const Words sides = split(one, "=");
        // A preset covers many kinds of run, so only what never has an effect is worth a word.
        settings.offer(sides[0], {sides[1]},
                       find_known(sides[0]) != nullptr ? "" : fmt::format("{} of the preset {}", one, name));
    }
}

void offer_preset_file(std::string_view text, const std::string& path, Settings& settings) {
    constexpr int deepest = 8;
    const auto check_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
        if (depth > deepest) throw Failure("{} is nested too deeply to be a preset.", path);
        return true;
    };
    Json document;
    try {
        document = Json::parse(text, check_depth, true, true);
    } catch (const Json::exception& error) {
        throw Failure("{} is not JSON: {}", path, error.what());
    }
    if (!document.is_object()) throw Failure("{} is no preset. --export-config shows the form of one.", path);
    offer_leaves(document, "", path, settings);
}

std::string preset_file_of(Settings& settings) {
    Json document = Json::object();
    for (const auto& [place, name] : places_of_settings) {
        if (!settings.has(name)) continue;
        const bool is_switch = std::string_view(place).ends_with("/enabled");
        const Json parsed = Json::parse(settings.text(name), nullptr, false);
        const bool is_number = find_known(name) != nullptr && number_in(find_known(name)->usual) && parsed.is_number();
        document[Json::json_pointer(place)] = is_switch   ? Json(settings.truth(name))
                                              : is_number ? parsed
                                                          : Json(settings.text(name));
    }
    if (document.contains("hardware_counters")) document["hardware_counters"]["enabled"] = true;
    return present::dump(document, 2) + "\n";
}

}  // namespace fulcrum::compat
