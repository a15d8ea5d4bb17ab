// Two ranks that share their work unevenly, or with an argument evenly.
#include <mpi.h>

#define STEADY
#include "work.h"

SEPARATE void share(double units) { WORK(units) }

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 4; ++round) {
        share(argc > 1 ? 150 : rank == 0 ? 270 : 30);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
