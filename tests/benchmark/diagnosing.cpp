// Whether the time at stake is what the cure gains, and what the heap profile costs.
#include <fmt/core.h>

#include <cmath>

#include "benchmark/parts.h"
#include "support/ailments.h"

namespace fulcrum::testing {

void stakes() {
    for (const std::vector<Ailment>* list : {&ailments, &ailments_of_some_machines}) {
        for (const Ailment& ailment : *list) {
            const Fields found = trace_report({profile({"sample"}, ailing(ailment.name)).recording});
            // In shares of the run, since a virtual machine's pace changes from one run to the next.
            std::vector<double> gains(5);
            for (double& gain : gains)
                gain = 100 * (1 - run(ailing(ailment.name, true)).seconds / run(ailing(ailment.name)).seconds);
            fmt::print("{:<16} the cure gains {:5.1f}%, ", ailment.name, median(gains));
            if (!found.has_item("findings", "cause", ailment.cause)) {
                fmt::print("and there is no finding\n");
            } else if (const Fields finding = found.find("findings", "cause", ailment.cause);
                       finding.text("seconds") == "null") {
                fmt::print("and the finding claims no time\n");
            } else {
                const double claimed = 100 * finding["seconds"] / found["seconds"];
                fmt::print("at stake {:5.1f}%, off by {}\n", claimed,
                           at_most(100 * std::abs(claimed / median(gains) - 1), 33, "%"));
            }
        }
    }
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
