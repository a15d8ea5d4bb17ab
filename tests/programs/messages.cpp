// MPI calls whose counts and sizes are known, for two ranks unless a case says otherwise.
#include <mpi.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <vector>

#include "work.h"

static int rank;
static int ranks;
static int other;
static long rounds;
static std::vector<int> out(1 << 18, 1);
static std::vector<int> in(1 << 18);

// Each way, 11 messages of 1,048,796 bytes in all.
void point_to_point() {
    std::array<MPI_Request, 2> requests = {};
    MPI_Status status;
    int done = 0;
    for (int turn = 0; turn < 2; ++turn) {
        if (turn == rank) MPI_Ssend(out.data(), 1 << 18, MPI_INT, other, 1, MPI_COMM_WORLD);
        if (turn != rank)
            MPI_Recv(in.data(), 1 << 18, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Sendrecv(out.data(), 10, MPI_INT, other, 2, in.data(), 100, MPI_INT, other, 2, MPI_COMM_WORLD, &status);
    MPI_Sendrecv(out.data(), 10, MPI_INT, MPI_PROC_NULL, 2, in.data(), 100, MPI_INT, MPI_PROC_NULL, 2, MPI_COMM_WORLD,
                 &status);

    MPI_Irecv(in.data(), 100, MPI_INT, other, 3, MPI_COMM_WORLD, requests.data());
    MPI_Send(out.data(), 5, MPI_INT, other, 3, MPI_COMM_WORLD);
    while (done == 0) MPI_Test(requests.data(), &done, MPI_STATUS_IGNORE);

    MPI_Recv_init(in.data(), 100, MPI_INT, other, 4, MPI_COMM_WORLD, requests.data());
    MPI_Send_init(out.data(), 5, MPI_INT, other, 4, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 5; ++i) {
        MPI_Startall(2, requests.data());
        for (int index = 0; index != MPI_UNDEFINED;) MPI_Waitany(2, requests.data(), &index, MPI_STATUS_IGNORE);
    }
    for (MPI_Request& request : requests) MPI_Request_free(&request);

    MPI_Irecv(in.data(), 100, MPI_INT, other, 99, MPI_COMM_WORLD, requests.data());
    MPI_Cancel(requests.data());
    MPI_Wait(requests.data(), MPI_STATUS_IGNORE);

    // Its ranks are the other way round.
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, other, &reversed);
    for (int tag = 0; tag < 3; ++tag) MPI_Send(out.data(), 5, MPI_INT, rank, tag, reversed);
    MPI_Probe(rank, 2, reversed, &status);
    MPI_Recv(in.data(), 5, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, reversed, MPI_STATUS_IGNORE);
    MPI_Mprobe(rank, 1, reversed, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in.data(), 5, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Irecv(in.data(), 5, MPI_INT, MPI_ANY_SOURCE, 0, reversed, requests.data());
    MPI_Comm_free(&reversed);
    MPI_Waitsome(1, requests.data(), &done, &status.MPI_TAG, MPI_STATUSES_IGNORE);
    if (rank == 0) std::printf("%d\n", in[0] + done);
}

SEPARATE void dawdle() { WORK_FOR(0.1); }

void collectives() {
    MPI_Request request = MPI_REQUEST_NULL;
    const std::array<int, 2> counts = {3, 5};
    const std::array<int, 2> starts = {0, 3};
    MPI_Bcast(in.data(), 10, MPI_INT, 1, MPI_COMM_WORLD);
    MPI_Gatherv(rank == 0 ? MPI_IN_PLACE : out.data(), rank == 0 ? -1 : 5, MPI_INT, in.data(), counts.data(),
                starts.data(), MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Alltoall(out.data(), 4, MPI_INT, in.data(), 4, MPI_INT, MPI_COMM_WORLD);
    if (rank == 1) dawdle();
    MPI_Allreduce(out.data(), in.data(), 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);  // collective
    if (rank == 0) dawdle();
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 0) return void(MPI_Ssend(out.data(), 1000, MPI_INT, 1, 0, MPI_COMM_WORLD));
    dawdle();
    MPI_Irecv(in.data(), 1000, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// The receiver is late for a send that another call completes.
void late_for_isend() {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Issend(out.data(), 1 << 18, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        dawdle();
        MPI_Recv(in.data(), 1 << 18, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

void waits_by_polling() {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) return dawdle(), void(MPI_Send(out.data(), 1, MPI_INT, 0, 0, MPI_COMM_WORLD));
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(in.data(), 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    for (int done = 0; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

#if MPI_VERSION >= 4
// Each way, 2 messages of 100 bytes in all.
void calls_of_mpi_4() {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isendrecv(out.data(), 10, MPI_INT, other, 1, in.data(), 10, MPI_INT, other, 1, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv_c(out.data(), 15, MPI_INT, other, 2, in.data(), 15, MPI_INT, other, 2, MPI_COMM_WORLD,
                   MPI_STATUS_IGNORE);
}
#endif

void windows_and_files() {
    MPI_Win window = MPI_WIN_NULL;
    int* cells = nullptr;
    MPI_Win_allocate(400, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
    MPI_Win_fence(0, window);
    if (rank == 0) MPI_Put(out.data(), 25, MPI_INT, 1, 0, 25, MPI_INT, window);
    if (rank == 0) MPI_Get(in.data(), 10, MPI_INT, 1, 50, 10, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);

    MPI_File file = MPI_FILE_NULL;
    MPI_File_open(MPI_COMM_WORLD, "cells", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                  &file);
    MPI_File_write_at_all(file, MPI_Offset{400} * rank, out.data(), 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, MPI_Offset{400} * rank, in.data(), 50, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

// Each way, 2,000 messages.
void from_threads() {
    const auto talk = [](int tag) {
        for (int i = 0, got = 0; i < 1000; ++i) {
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Irecv(&got, 1, MPI_INT, other, tag, MPI_COMM_WORLD, &request);
            MPI_Send(&i, 1, MPI_INT, other, tag, MPI_COMM_WORLD);
            for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) std::this_thread::yield();
        }
    };
    const std::jthread second(talk, 1);
    talk(0);
}

// For any number of ranks. Prints the seconds for one call.
void ring() {
    const double start = MPI_Wtime();
    for (long i = 0; i < rounds; ++i) {
        std::array<MPI_Request, 2> requests = {};
        MPI_Irecv(in.data(), 8, MPI_INT, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, requests.data());
        MPI_Isend(out.data(), 8, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
        MPI_Allreduce(out.data(), in.data(), 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) std::printf("%.12f\n", (MPI_Wtime() - start) / 4 / static_cast<double>(rounds));
}

void is_killed() {
    ring();
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(20'000);
    if (rank == 1) static_cast<void>(raise(SIGKILL));
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
    int level = argc > 1 && std::strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    other = 1 - rank;
    rounds = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 0;
    const int status = run_case(argc, argv, {
        {"point_to_point", point_to_point}, {"collectives", collectives}, {"windows_and_files", windows_and_files},
            {"polls", waits_by_polling}, {"late_for_isend", late_for_isend},
#if MPI_VERSION >= 4
            {"mpi_4", calls_of_mpi_4},
#endif
            {"sleeps", [] { usleep(500'000); }}, {"threads", from_threads}, {"ring", ring}, {
            "killed", is_killed
        }
    });
    MPI_Finalize();
    return status;
}
