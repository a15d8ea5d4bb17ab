#include "collect/metrics/pfm/event_codes.h"

#include <perfmon/pfmlib_perf_event.h>

#include "base/failure.h"

namespace fulcrum::collect {

EventCode event_called(const std::string& name) {
    perf_event_attr event = {};
    pfm_perf_encode_arg_t request = {&event, nullptr, sizeof request};
    int result = pfm_initialize();
    if (result == PFM_SUCCESS)
        result = pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &request);
    if (result != PFM_SUCCESS)
        throw Failure("--events {}: {} on this processor. `fulcrum doctor` lists those that work here.", name,
                      pfm_strerror(result));
    return {name,
            event.type,
            event.config,
            event.config1,
            event.config2,
            event.sample_period,
            event.freq != 0,
            event.exclude_user == 0,
            event.exclude_kernel == 0};
}

std::vector<std::string> event_tables() {
    std::vector<std::string> found;
    for (int number = 0; pfm_initialize() == PFM_SUCCESS && number < PFM_PMU_MAX; ++number) {
        pfm_pmu_info_t table = {};
        table.size = sizeof table;
        if (pfm_get_pmu_info(static_cast<pfm_pmu_t>(number), &table) == PFM_SUCCESS && table.is_present != 0 &&
            table.type == PFM_PMU_TYPE_CORE)
            found.push_back(fmt::format("the {} of {}", table.nevents, table.desc));
    }
    return found;
}

}  // namespace fulcrum::collect
