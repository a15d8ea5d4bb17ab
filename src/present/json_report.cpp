#include "present/json_report.h"

#include "base/clock.h"
#include "present/causal_json.h"
#include "present/coverage/coverage_json.h"
#include "present/device_report.h"
#include "present/job_json.h"
#include "present/parallel_report.h"
#include "present/trace_json.h"
#include "present/usage_report.h"

namespace fulcrum::present {

Json report_of(const analysis::Profile& profile) {
    Json report = {{"mode", profile.mode},
                   {"command", profile.command},
                   {"exit", profile.exit_status ? Json(*profile.exit_status) : Json()},
                   {"seconds", to_seconds(profile.duration)},
                   {"complete", profile.complete},
                   {"lost_events", profile.lost_events},
                   {"warnings", profile.warnings}};
    report.update(profile.coverage ? coverage_of(*profile.coverage)
                  : profile.trace  ? trace_of(profile, *profile.trace)
                                   : samples_of(profile));
    if (profile.mode == "causal") report.update(experiments_of(profile));
    if (profile.trace) report.update(parallel_of(*profile.trace));
    if (profile.trace) report.update(devices_of(*profile.trace));
    if (profile.job) report.update(job_of(*profile.job));
    report.update(usage_of(profile.usage));
    return report;
}

std::string json_report(const analysis::Profile& profile) { return dump(report_of(profile), 2) + "\n"; }

}  // namespace fulcrum::present
