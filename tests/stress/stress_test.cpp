#include "support/stress.h"

#include <unistd.h>

#include "support/expect.h"

namespace fulcrum::testing {
namespace {

TEST(Stress, NothingIsLostAmongManyThreadsAndForks) {
    for (const Words& mode : stressed_modes()) {
        const Soaked soaked = soak(mode, 2, 300);
        EXPECT_EQ(soaked.report.text("complete"), "true") << mode[0];
        EXPECT_EQ(soaked.report.text("lost_events"), "0") << mode[0];
        EXPECT_GT(soaked.steps, 0);
        EXPECT_TRUE(mode[0] == "sample" || soaked.counted == soaked.steps)
            << mode[0] << ": " << soaked.counted << " of " << soaked.steps;
    }
}

TEST(Stress, KillingEitherSideLosesNoRecording) {
    EXPECT_EQ(kill_at_random(false, 8), Words());
    EXPECT_EQ(kill_at_random(true, 8), Words());
}

TEST(Privacy, AnotherUserCanNeitherReadNorFeed) {
    const Path recording = fresh_path("private.fulcrum");
    Command command(
        {"sh", "-c", R"(umask 0; exec "$0" trace -o "$1" -- sh -c 'echo ready; sleep 2')", fulcrum_path(), recording});
    ASSERT_TRUE(command.wait_for_output("ready"));
    using std::filesystem::perms;
    EXPECT_EQ(std::filesystem::status(recording).permissions(), perms::owner_read | perms::owner_write);

    // The stranger finds the socket's name, which anyone can, and sends what a process of the run would.
    const std::string folder = "/proc/" + std::to_string(command.pid());
    const std::string name = must(
        {"sh", "-c",
         R"(for n in $(readlink "$0"/fd/* | sed -n 's/socket:.\(.*\)./\1/p'); do grep " $n @" /proc/net/unix; done | sed 's/.*@//;q')",
         folder});
    ASSERT_EQ(name.size(), 25);
    const std::string knock =
        "import socket, sys\ns = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)\ns.connect('\\0' + "
        "sys.argv[1])\ns.send(b'0' * 32 + bytes(8))\nprint(socket.recv_fds(s, 64, 1)[:2])";
    EXPECT_EQ(must(as_ordinary_user() + Words{"/usr/bin/python3", "-c", knock, name.substr(0, 24)}), "(b'', [])\n");
    if (geteuid() == 0) {
        for (const std::string& path : {recording.string(), folder + "/environ", folder + "/fd", folder + "/map_files"})
            EXPECT_TRUE(mentions(run(as_ordinary_user() + Words{"env", "LC_ALL=C", "head", "-c1", path}).err,
                                 "Permission denied"))
                << path;
    }
    EXPECT_EQ(command.finish().status, 0);
    EXPECT_FALSE(mentions(must({fulcrum_path(), "report", "--json", recording}), "python"));
}

}  // namespace
}  // namespace fulcrum::testing
