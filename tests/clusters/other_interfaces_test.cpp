// OpenSHMEM, UCX and OpenMP's offloading, and what an export says of MPI's calls.
#include "support/clusters.h"
#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

std::string categories_in(const Path& recording, const std::string& names) {
    const Path database = fresh_path("categories.db");
    must({fulcrum_path(), "export", recording, "--format", "rocpd", "-o", database});
    return must(
        {"sqlite3", database, "SELECT DISTINCT category FROM regions WHERE name IN (" + names + ") ORDER BY 1"});
}

TEST(Apis, CallsOfOpenShmemAndUcxAreTraced) {
    const Path program = build_text("puts.c", R"(#include <shmem.h>
long cell;
int main(void) {
    shmem_init();
    for (long i = 0; i < 10; ++i) {
        shmem_long_put(&cell, &i, 1, 1 - shmem_my_pe());
        shmem_barrier_all();
    }
    shmem_finalize();
    return cell != 9;
}
)",
                                    {"oshcc", "-O1", "-g"});
    // With that component, Debian's OpenSHMEM crashes as it ends.
    const Traced run = trace({"--api", "shmem,ucx"}, Words{"env", "UCX_TLS=self,sm"} + mpirun("openmpi") +
                                                         Words{"--mca", "osc", "^rdma", program});
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run.function("shmem_long_put")["calls"], 20);
    EXPECT_EQ(run.function("ucp_put_nbx")["calls"], 20);
    EXPECT_FALSE(run.has_function("ucp_worker_progress"));
    EXPECT_EQ(categories_in(run.recording, "'shmem_long_put', 'ucp_put_nbx'"), "shmem\nucx\n");
}

// Debian's usual LLVM is too old to tell of offloading, so the program plays the runtime.
TEST(Apis, TargetRegionsAndTheirCopiesAreRegions) {
    const Path program = build_text("target.c", R"(#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp-tools.h>
static ompt_callback_t callbacks[64];
static int set(int event, ompt_callback_t callback) { callbacks[event] = callback; return ompt_set_always; }
static ompt_interface_fn_t look_up(const char* name) { return (ompt_interface_fn_t)set; }
int main(void) {
    ompt_start_tool_result_t* (*start)(unsigned, const char*) = dlsym(RTLD_DEFAULT, "ompt_start_tool");
    start(201811, "mock")->initialize(look_up, 0, 0);
    ompt_callback_target_emi_t target = (void*)callbacks[ompt_callback_target_emi];
    ompt_callback_target_data_op_emi_t data = (void*)callbacks[ompt_callback_target_data_op_emi];
    for (int round = 0; round < 3; ++round) {
        ompt_target_t kind = round == 0 ? ompt_target_enter_data : round == 1 ? ompt_target : ompt_target_nowait;
        target(kind, ompt_scope_begin, 0, 0, 0, 0, 0);
        data(ompt_scope_beginend, 0, 0, 0, ompt_target_data_alloc, 0, 0, 0, 0, 64, 0);
        data(ompt_scope_begin, 0, 0, 0, ompt_target_data_transfer_to_device_async, 0, 0, 0, 0, 64, 0);
        data(ompt_scope_end, 0, 0, 0, ompt_target_data_transfer_to_device_async, 0, 0, 0, 0, 64, 0);
        target(kind, ompt_scope_end, 0, 0, 0, 0, 0);
    }
}
)",
                                    {"clang", "-O1", "-g"});
    const Traced run = trace({}, {program});
    EXPECT_EQ(run.list("regions").size(), 3);
    EXPECT_EQ(run.region("omp target")["calls"], 2);
    EXPECT_EQ(run.region("omp target enter data")["calls"], 1);
    EXPECT_EQ(run.region("omp copy to device")["slowest/0/annotations/bytes"], 64);
    EXPECT_EQ(categories_in(run.recording, "'omp target'"), "rocm_ompt_api\n");
}

TEST(Apis, ExportsGiveMpiCallsTheirPeersAndSizes) {
    const Path program = build_text("peers.c", R"(#include <mpi.h>
int main(void) {
    int rank, cells[30];
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int count = 1; count <= 2; ++count)
        rank == 0 ? MPI_Send(cells, count, MPI_INT, 1, 0, MPI_COMM_WORLD)
                  : MPI_Recv(cells, 30, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(cells, 30, MPI_INT, 1, MPI_COMM_WORLD);
    MPI_Finalize();
}
)",
                                    {"mpicc.mpich", "-O1", "-g"});
    Path recording;
    launch_ranks(mpirun("mpich"), {"trace"}, {program}, recording);
    const Path database = fresh_path("peers.db");
    must({fulcrum_path(), "export", recording, "--format", "rocpd", "-o", database});
    EXPECT_EQ(must({"sqlite3", database,
                    "SELECT r.name, a.name, group_concat(value) FROM regions r JOIN region_args a USING (id) "
                    "WHERE category = 'mpi' AND r.name IN ('MPI_Send', 'MPI_Recv') GROUP BY 1, 2"}),
              "MPI_Recv|bytes|4,8\nMPI_Recv|source|0,0\nMPI_Send|bytes|4,8\nMPI_Send|dest|1,1\n");
    const std::string script =
        R"("$0" export "$1" --format perfetto -o - | protoc --decode_raw | grep -A1 '10: "root"')";
    EXPECT_EQ(must({"sh", "-c", script + " | grep -c ' 4: 1$'", fulcrum_path(), recording}), "2\n");
}

}  // namespace
}  // namespace fulcrum::testing
