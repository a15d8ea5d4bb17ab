// Rank 1 works and then sends to the others, who have waited all the while.
#include <mpi.h>

#include <array>

#include "work.h"

SEPARATE void prepare() { WORK_FOR(0.05); }

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    std::array<char, 4096> data = {};
    for (int round = 0; round < 4; ++round) {
        if (rank == 1) {
            prepare();
            for (int other = 0; other < size; ++other) {
                if (other != rank) MPI_Send(data.data(), 1024 * (other + 1), MPI_CHAR, other, 0, MPI_COMM_WORLD);
            }
        } else {
            MPI_Recv(data.data(), data.size(), MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    return MPI_Finalize();
}
