// Rounds of an imbalanced stage, a halo exchange, an even stage and a reduction.
//
//   stages_mpi ROUNDS [UNEVEN_SHARE EVEN_SHARE SETUP_SHARE]
//
// The shares really scale the work. Rank 0 prints the seconds that the rounds took.
#include <fulcrum.h>
#include <mpi.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "work.h"

static std::array<double, 3> shares = {1, 1, 1};
static int rank;
static int ranks;

// Only rank 0 does this, while the last rank is still busy.
SEPARATE void prepare() { WORK(2 * shares[2]); }

SEPARATE void uneven() { WORK((rank == ranks - 1 ? 7 : 2) * shares[0]); }

SEPARATE void even() { WORK(3 * shares[1]); }

SEPARATE void exchange(std::vector<double>& cells) {
    constexpr int halo = 128;
    std::array<MPI_Request, 4> requests = {};
    const std::array<int, 2> neighbours = {(rank + 1) % ranks, (rank + ranks - 1) % ranks};
    for (size_t side = 0; side < 2; ++side) {
        MPI_Irecv(&cells[side * halo], halo, MPI_DOUBLE, neighbours[side], static_cast<int>(side), MPI_COMM_WORLD,
                  &requests[side]);
        MPI_Isend(&cells[(2 + side) * halo], halo, MPI_DOUBLE, neighbours[side], static_cast<int>(1 - side),
                  MPI_COMM_WORLD, &requests[2 + side]);
    }
    MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);  // waits
    KEEP_FRAME();
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 2; i < argc; ++i) shares.at(i - 2) = std::strtod(argv[i], nullptr);
    std::vector<double> cells(1024);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (long left = std::strtol(argv[1], nullptr, 10); left > 0; --left) {
        if (rank == 0) prepare();
        uneven();
        exchange(cells);
        even();
        MPI_Allreduce(MPI_IN_PLACE, cells.data(), 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        if (rank == 0) FULCRUM_PROGRESS_NAMED("round");
    }
    if (rank == 0) std::printf("%f\n", MPI_Wtime() - start);
    MPI_Finalize();
}
