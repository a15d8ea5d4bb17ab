// Who waited for whom in an MPI job.
#include "collect/trace/mpi_writer.h"
#include "made_up/builder.h"

namespace fulcrum::testing {
namespace {

using wire::MpiKind;

// Each of two ranks makes its calls in order of time.
class TwoRanks {
public:
    TwoRanks() {
        for (uint32_t rank = 0; rank < 2; ++rank) {
            run_.writer().write(recording::Rank{{}, 101 + rank, rank, 2, "job"});
            lanes_.at(rank).emplace(run_.writer(), run_.thread("rank", 101 + rank), counts_.at(rank));
        }
    }

    void call(uint32_t rank, const std::string& name, MpiKind kind, const std::string& after, Nanos from, Nanos to) {
        constexpr uint64_t world = 2;
        const Id wrapper = run_.callable(name, recording::CallableKind::wrapper);
        run_.writer().write(recording::MpiContext{{}, ++contexts_, wrapper, run_.site("step"), run_.frame(after)});
        collect::MpiWriter& lane = lanes_.at(rank).value();
        lane.begin(contexts_, from, true);
        lane.add({80, kind, world, wire::is_collective(kind) ? 0 : 1 - rank, 1});
        lane.end(to);
    }

    TraceReport report() {
        for (auto& lane : lanes_) lane.value().flush();
        return trace_report({run_.finish(100 * ms)});
    }

private:
    Builder run_{"trace"};
    std::array<collect::MessageCounts, 2> counts_;
    std::array<std::optional<collect::MpiWriter>, 2> lanes_;
    Id contexts_ = 0;
};

TEST(Job, EachWaitGoesToTheRankAndTheCodeThatWereLate) {
    TwoRanks job;
    job.call(0, "MPI_Recv", MpiKind::receive, "prepare", 0, 31 * ms);
    job.call(1, "MPI_Send", MpiKind::send, "solve", 30 * ms, 31 * ms);
    job.call(1, "MPI_Ssend", MpiKind::send, "pack", 35 * ms, 46 * ms);
    job.call(0, "MPI_Recv", MpiKind::receive, "unpack", 45 * ms, 46 * ms);
    job.call(0, "MPI_Barrier", MpiKind::synchronising, "tidy", 50 * ms, 71 * ms);
    job.call(1, "MPI_Barrier", MpiKind::synchronising, "write", 70 * ms, 71 * ms);
    const TraceReport found = job.report();
    EXPECT_EQ(found["mpi/matched_messages"], 2);
    EXPECT_EQ(found.find("mpi/matrix", "from", "1")["bytes"], 160);
    for (const auto& [kind, seconds, rank, code] : {std::tuple("late_sender", 0.03, 1, "solve"),
                                                    {"collective", 0.02, 1, "write"},
                                                    {"late_receiver", 0.01, 0, "unpack"}}) {
        const Fields wait = found.find("mpi/waits", "kind", kind);
        EXPECT_EQ(wait["seconds"], seconds) << kind;
        EXPECT_EQ(wait["late_rank"], rank) << kind;
        EXPECT_EQ(wait.text("late_function"), code);
    }
    EXPECT_EQ(found.text("mpi/waits/0/kind"), "late_sender");
    EXPECT_EQ(found["ranks/1/caused_wait_seconds"], 0.05);
    EXPECT_EQ(found["ranks/0/mpi_seconds"], 0.053);
    EXPECT_EQ(found["ranks/0/working_seconds"], 0.018);
    EXPECT_EQ(found["ranks/1/working_seconds"], 0.028);
    EXPECT_NEAR(found["imbalance"], 100 * (1 - 23.0 / 28), 0.01);
}

}  // namespace
}  // namespace fulcrum::testing
