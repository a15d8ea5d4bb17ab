// Whether the time at stake is what the cure gains, and what the heap profile costs.
#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "benchmark/parts.h"
#include "support/ailments.h"

namespace fulcrum::testing {

namespace {

void compare(const std::string& name, const char* cause, const Words& ill, const Words& cured) {
    const Fields found = trace_report({profile({"sample"}, ill).recording});
    // In shares of the run, since a virtual machine's pace changes from one run to the next.
    std::vector<double> gains(5);
    for (double& gain : gains) gain = 100 * (1 - run(cured).seconds / run(ill).seconds);
    fmt::print("{:<16} the cure gains {:5.1f}%, ", name, median(gains));
    if (trace_report({profile({"sample"}, cured).recording}).has_item("findings", "cause", cause))
        fmt::print("WHICH HAS THE FINDING TOO, ");
    if (!found.has_item("findings", "cause", cause)) {
        fmt::print("and there is no finding\n");
    } else if (const Fields finding = found.find("findings", "cause", cause); finding.text("seconds") == "null") {
        fmt::print("and the finding claims no time\n");
    } else {
        const double claimed = 100 * finding["seconds"] / found["seconds"];
        fmt::print("at stake {:5.1f}%, off by {}\n", claimed,
                   at_most(100 * std::abs(claimed / median(gains) - 1), 33, "%"));
    }
}

void compare_throttled() {
    const bool is_version_1 = std::filesystem::exists("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
    const Path group = fmt::format("/sys/fs/cgroup{}/fulcrum-benchmark-{}", is_version_1 ? "/cpu" : "", getpid());
    const Path limit = group / (is_version_1 ? "cpu.cfs_quota_us" : "cpu.max");
    // In microseconds of every 100,000.
    const auto with_quota = [&](const char* quota) {
        return Words{"sh",  "-c", R"(echo $1 > "$2" && echo $$ > "$0" && shift 2 && exec "$@")", group / "cgroup.procs",
                     quota, limit} +
               ailing("serial_threads", true);
    };
    std::error_code ignored;
    if (std::filesystem::create_directory(group, ignored) && std::filesystem::exists(limit)) {
        compare("throttled", "throttling", with_quota("50000"), with_quota(is_version_1 ? "-1" : "max"));
    } else {
        fmt::print("throttled        needs to make a cgroup with the cpu controller, as root can\n");
    }
    std::filesystem::remove(group, ignored);
}

}  // namespace

void stakes() {
    for (const std::vector<Ailment>* list : {&ailments, &ailments_of_some_machines}) {
        for (const Ailment& one : *list) compare(one.name, one.cause, ailing(one.name), ailing(one.name, true));
    }
    compare("uneven_ranks", "imbalance", uneven_ranks(false), uneven_ranks(true));
    compare_throttled();
}

void heap_cost() {
    const std::string words = "for (1..12) { my %h; $h{$_ x 3} = [$_, \"x\" x ($_ % 90)] for 1..40000 }";
    for (const auto& [title, program] : {std::pair<const char*, Words>("Perl filling hashes", {"perl", "-e", words}),
                                         {"Only malloc and free", ailing("churn")}}) {
        const auto seconds_with = [&, command = program](const char* heap) {
            return [=] { return profile({"sample", "--heap", heap}, command).report.seconds; };
        };
        fmt::print("{}: the heap profile adds {}, heaptrack {:.0f}%\n", title,
                   at_most(median_slowdown(seconds_with("off"), seconds_with("on"), 21), 3, "%"),
                   slowdown_by({"heaptrack", "-o", scratch() / "tracked"}, program, 1));
    }
}

}  // namespace fulcrum::testing
