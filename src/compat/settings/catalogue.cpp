#include "compat/settings/catalogue.h"

#include <algorithm>

#include "base/text.h"
#include "compat/settings/product.h"

namespace fulcrum::compat {
namespace {

constexpr auto catalogue = std::to_array<KnownSetting>({
    {"CONFIG_FILE", "", "core", "Config files, parted by : or ;"},
    {"SUPPRESS_CONFIG", "false", "core", "Read no config file"},
    {"PRESET_DIR", "", "core", "Where --preset NAME looks first for NAME.json"},
    {"ENABLED", "true", "core", "Off runs the program with no profiler"},
    {"INIT_ENABLED", "true", "core", "Off is --stopped"},
    {"MODE", "trace", "core", "trace, sampling, causal or coverage"},
    {"TRACE", "true", "core", "Write a Perfetto trace"},
    {"USE_ROCPD", "true", "core", "Write a rocpd database"},
    {"VERBOSE", "0", "core", "1 also names each fork, and 2 each function that --caller-include adds"},
    {"STRICT_CONFIG", "false", "core", "Refuse a config file that has a key which is no setting"},
    {"CI", "false", "core", "The same"},
    {"PROFILE", "false", "core", "Write the text profile"},
    {"USE_CAUSAL", "false", "core", "fulcrum causal"},
    {"USE_CODE_COVERAGE", "false", "core", "fulcrum coverage --counts"},
    {"TRACE_DELAY", "0", "trace", "--delay"},
    {"TRACE_DURATION", "0", "trace", "--duration"},
    {"TRACE_PERIODS", "", "trace", "Those two, as one DELAY:DURATION"},
    {"SELECTED_REGIONS", "", "trace", "The files have only what a process does while it is in these regions"},
    {"ENABLE_CATEGORIES", "", "trace", "The files have only these categories"},
    {"DISABLE_CATEGORIES", "", "trace", "The files have all categories but these"},
    {"TRACE_THREAD_LOCKS", "false", "trace", "--locks"},
    {"TRACE_THREAD_RW_LOCKS", "false", "trace", "--locks"},
    {"TRACE_THREAD_SPIN_LOCKS", "false", "trace", "--locks"},
    {"TRACE_THREAD_BARRIERS", "false", "trace", "--locks"},
    {"USE_UCX", "false", "trace", "--api ucx"},
    {"USE_SHMEM", "false", "trace", "--api shmem"},
    {"DEFAULT_MIN_INSTRUCTIONS", "0", "trace", "--min-size, at 4 bytes each, unless -i is given"},
    {"PERFETTO_FILE", "perfetto-trace.proto", "trace", "The name of the Perfetto trace"},
    {"PERFETTO_FILL_POLICY", "discard", "trace", "ring_buffer is --last. Otherwise nothing is dropped"},
    {"PERFETTO_BUFFER_SIZE_KB", "1024000", "trace", "--last, with ring_buffer"},
    {"USE_SAMPLING", "false", "sampling", "--sample"},
    {"SAMPLING_FREQ", "300", "sampling", "--frequency"},
    {"SAMPLING_DELAY", "0", "sampling", "--sample-delay"},
    {"SAMPLING_DURATION", "0", "sampling", "--sample-duration"},
    {"SAMPLING_OVERFLOW", "false", "sampling", "--events, with the next two"},
    {"SAMPLING_OVERFLOW_EVENT", "perf::PERF_COUNT_HW_CACHE_REFERENCES", "sampling", "The event to sample"},
    {"SAMPLING_OVERFLOW_FREQ", "0", "sampling", "Events between its samples"},
    {"PAPI_EVENTS", "", "sampling", "--events, and --interfaces for those of net:::"},
    {"NETWORK_INTERFACE", "", "sampling", "--interfaces"},
    {"OUTPUT_PATH", "", "output", "The folder for the results"},
    {"OUTPUT_PREFIX", "", "output", "What their names begin with"},
    {"TIME_OUTPUT", "true", "output", "Put them in a dated folder"},
    {"TIME_FORMAT", "%F_%H.%M", "output", "Its name, for strftime"},
    {"USE_PID", "true", "output", "End their names with the process id or the rank"},
    {"RANK_FILTER_OUTPUT", "", "output", "The ranks that write files, as in 0-3,8"},
    {"RANK_FILTER_LOGS", "", "output", "The ranks that print messages, in place of the first"},
    {"RANK_FILTER_ID", "", "output", "A variable that holds the rank for those two"},
    {"TIMEMORY_COMPONENTS", "wall_clock", "output", "trip_count adds that profile to wall_clock"},
    {"FLAT_PROFILE", "false", "output", "One row for each function"},
    {"COLLAPSE_THREADS", "false", "output", "Sum the threads"},
    {"TEXT_OUTPUT", "true", "output", "The profile as text"},
    {"JSON_OUTPUT", "true", "output", "The profile as JSON"},
    {"FILE_OUTPUT", "true", "output", "The profile in files"},
    {"COUT_OUTPUT", "false", "output", "The profile on standard output"},
    {"CAUSAL_MODE", "function", "causal", "--by"},
    {"CAUSAL_BACKEND", "auto", "causal", "--ticks"},
    {"CAUSAL_DELAY", "0", "causal", "--delay"},
    {"CAUSAL_DURATION", "0", "causal", "--duration"},
    {"CAUSAL_END_TO_END", "false", "causal", "--runs, with one run for each speed-up"},
    {"CAUSAL_FILE", "experiments", "causal", "The name of the results"},
    {"CAUSAL_FILE_RESET", "false", "causal", "Replace them, and do not add to them"},
    {"CAUSAL_FIXED_SPEEDUP", "", "causal", "--speedups"},
    {"CAUSAL_BINARY_SCOPE", "%MAIN%", "causal", "--scope-module"},
    {"CAUSAL_SOURCE_SCOPE", "", "causal", "--scope-file, or --line"},
    {"CAUSAL_FUNCTION_SCOPE", "", "causal", "--scope-function"},
    {"CAUSAL_BINARY_EXCLUDE", "", "causal", "--exclude-module"},
    {"CAUSAL_SOURCE_EXCLUDE", "", "causal", "--exclude-file"},
    {"CAUSAL_FUNCTION_EXCLUDE", "", "causal", "--exclude-function"},
    {"USE_MPIP", "true", "backend", "MPI is always followed", true},
    {"USE_OMPT", "true", "backend", "OpenMP is always followed", true},
    {"USE_KOKKOSP", "true", "backend", "Kokkos is always followed", true},
    {"KOKKOSP_DEEP_COPY", "true", "backend", "deep copies are always recorded", true},
    {"USE_ROCTRACER", "true", "backend", "HIP is always followed", true},
    {"USE_ROCTX", "true", "backend", "ROCTx ranges are always recorded", true},
    {"USE_RCCLP", "true", "backend", "RCCL is always followed", true},
    {"USE_ROCM_SMI", "true", "backend", "the GPUs' gauges are always read", true},
    {"USE_PROCESS_SAMPLING", "true", "backend", "the process's metrics are always read", true},
    {"SAMPLING_CPUS", "all", "backend", "all processors are read", true},
    {"SAMPLING_GPUS", "all", "backend", "all GPUs in use are read", true},
    {"TRACE_THREAD_JOIN", "true", "trace", "joins are always recorded", true},
    {"PERFETTO_BACKEND", "inprocess", "trace", "the trace is always a file", true},
    {"SAMPLING_CPUTIME", "true", "sampling", "running time is always sampled", true},
    {"SAMPLING_REALTIME", "true", "sampling", "waiting time is always sampled", true},
    {"SAMPLING_INCLUDE_INLINES", "true", "sampling", "inlined frames are always shown", true},
    {"SAMPLING_TIDS", "", "sampling", "all threads are sampled, and `fulcrum report --thread` chooses", true},
    {"TIMELINE_PROFILE", "false", "output", "calls are summed, and the trace has each one", true},
    {"COLLAPSE_PROCESSES", "false", "output", "each rank has its files, and `fulcrum report` sums them", true},
    {"TREE_OUTPUT", "false", "output", "`fulcrum report --json` has the nested form", true},
    {"DEBUG", "false", "core", "there is no log", true},
});

// By the former ones.
const std::map<std::string, std::string>& present_names() {
    static const std::map<std::string, std::string> names = {
        {"USE_PERFETTO", "TRACE"},       {"USE_TIMEMORY", "PROFILE"},    {"OUTPUT_FILE", "PERFETTO_FILE"},
        {"USE_AMD_SMI", "USE_ROCM_SMI"}, {"USE_OPENSHMEM", "USE_SHMEM"}, {"USE_ROCM", "USE_ROCTRACER"}};
    return names;
}

std::string bare_name(std::string_view key) {
    std::string name = replaced(upper_case(key.starts_with("--") ? key.substr(2) : key), "-", "_");
    for (const Product& product : products) {
        if (name.starts_with(product.prefix)) name.erase(0, std::string_view(product.prefix).size());
    }
    return name;
}

}  // namespace

std::span<const KnownSetting> known_settings() { return catalogue; }

const KnownSetting* find_known(std::string_view name) {
    const auto* found = std::ranges::find(catalogue, name, &KnownSetting::name);
    return found != catalogue.end() ? found : nullptr;
}

std::string setting_name(std::string_view key) {
    const std::string name = bare_name(key);
    return present_names().contains(name) ? present_names().at(name) : name;
}

bool is_former_name(std::string_view key) { return present_names().contains(bare_name(key)); }

bool is_always_recorded(std::string_view subject) {
    static const Words recorded = split(
        "busy usage utilization temp temperature power mem_usage freq hip hip_api hip_runtime_api kernel "
        "kernel_dispatch memory memory_copy marker marker_api roctx rccl rccl_api mpi openmp ompt kokkos",
        " ");
    return std::ranges::count(recorded, lower_case(subject)) != 0;
}

const std::map<std::string, std::string>& papi_presets() {
    static const std::map<std::string, std::string> presets = {{"PAPI_TOT_CYC", "cycles"},
                                                               {"PAPI_TOT_INS", "instructions"},
                                                               {"PAPI_REF_CYC", "ref-cycles"},
                                                               {"PAPI_BR_INS", "branches"},
                                                               {"PAPI_BR_MSP", "branch-misses"},
                                                               {"PAPI_L3_TCA", "cache-references"},
                                                               {"PAPI_L3_TCM", "cache-misses"},
                                                               {"PAPI_L1_LDM", "L1-dcache-load-misses"},
                                                               {"PAPI_L1_ICM", "L1-icache-load-misses"}};
    return presets;
}

}  // namespace fulcrum::compat
