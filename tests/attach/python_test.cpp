// trace, causal and explain, attached to Python.
#include "support/clusters.h"
#include "support/expect.h"
#include "support/service.h"

namespace fulcrum::testing {
namespace {

TEST(AttachedToPython, TracesCallsAgainAndAgainAndTakesItsHooksOut) {
    for (const Path& python : pythons()) {
        SCOPED_TRACE(python);
        Service service({python, source_path("service.py")});
        for (int round = 0; round < 2; ++round) {
            const TraceReport found = trace_report({service.record({"trace"}, "0.2")});
            EXPECT_GT(found.function("turn")["calls"], 2);
            EXPECT_NEAR(found.function("step")["calls"], 2 * found.function("turn")["calls"], 4);
            EXPECT_EQ(found.function("turn").text("callers/0/name"), "work");
            EXPECT_EQ(found.list("threads").size(), 2);
            EXPECT_EQ(found.warnings(), "");
        }
        EXPECT_EQ(service.end(), "ready\nNone\n");
    }
}

TEST(AttachedToPython, ExplainHasItsFrames) {
    Service service({pythons().front(), source_path("service.py")});
    EXPECT_TRUE(trace_report({service.record({"explain"}, "0.3")}).has_item("critical_path", "name", "work"));
    EXPECT_EQ(service.end(), "ready\nNone\n");
}

}  // namespace
}  // namespace fulcrum::testing
