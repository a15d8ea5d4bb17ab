#pragma once

#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {

// `program` is a build of churn.cpp. The recordings stay in `folder`, named by their modes.
inline void expect_every_mode(const Words& fulcrum, const Path& folder, const Path& program) {
    const auto recorded = [&](const Words& mode) {
        const Path recording = folder / (mode[0] + ".fulcrum");
        const Result result = run(fulcrum + mode + Words{"-o", recording, "--", program, "1", "4"});
        EXPECT_TRUE(result.out.starts_with("steps ")) << result.out << result.err;
        EXPECT_EQ(run(fulcrum + Words{"view", "--no-open", "-o", folder / "page.html", recording}).status, 0);
        return std::pair(fields_of(must(fulcrum + Words{"report", "--json", recording})), last_number(result.out));
    };
    EXPECT_GT(recorded({"sample", "--frequency", "5000"}).first.find("functions", "name", "main")["total_seconds"], 0);
    const auto [traced, traced_steps] = recorded({"trace", "--every-call", "--memory", "--function", "^step$"});
    EXPECT_EQ(traced.find("functions", "name", "step")["calls"], traced_steps);
    const auto [covered, covered_steps] = recorded({"coverage", "--counts"});
    EXPECT_EQ(covered.find("functions", "name", "step")["calls"], covered_steps);
    const auto [tried, tried_steps] = recorded({"causal", "--function", "^step$"});
    EXPECT_EQ(tried.find("progress_points", "name", "step")["visits"], tried_steps);
    EXPECT_TRUE(mentions(run(fulcrum + Words{"report", folder / "absent"}).err, "no recording"));
}

}  // namespace fulcrum::testing
