#include <gtest/gtest.h>
#include <unistd.h>

#include "collect/launch/session_server.h"
#include "support/expect.h"
#include "wire/environment.h"

namespace fulcrum::testing {
namespace {

// With thousands of threads on a few processors, the collector may not run for seconds.
TEST(Session, NewProgramWaitsForACollectorThatIsBehind) {
    collect::SessionServer server(wire::TickSource::timer, millisecond, false, wire::SecondRing::none);
    Command program({"env", "LD_PRELOAD=" + (build_folder() / "lib/fulcrum/libfulcrum-runtime.so").string(),
                     std::string(wire::session_variable) + "=" + server.ticket(), "true"});
    usleep(2'500'000);
    std::optional<collect::Arrival> found;
    ASSERT_TRUE(eventually([&] {
        server.admit([&](const collect::Arrival& arrival) { found = arrival; });
        return found.has_value();
    }));
    EXPECT_EQ(program.finish().status, 0);
    EXPECT_EQ(server.rings_used(), 1);
}

}  // namespace
}  // namespace fulcrum::testing
