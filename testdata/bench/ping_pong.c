/* Two ranks pass 8 bytes back and forth. Prints the nanoseconds per round trip. Usage: ping_pong UNUSED TRIPS */
#include "bench.h"

int main(int argc, char **argv) {
    start();
    long trips = atol(argv[2]), ball = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    for (long trip = 0; trip < trips; trip++) {
        if (rank == 0) MPI_Send(&ball, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&ball, 1, MPI_LONG, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(&ball, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
    }
    print_pace(began, trips);
    return MPI_Finalize();
}
