/* Rank 1 of 2 comes a second late to a collective write. Rank 0 notes how long its own call took.
 * Given a name, rank 1 waits for that file instead. */
#include "ledger.h"
#include <mpi.h>

int main(int argc, char **argv) {
    static char data[4096];
    int rank;
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_File_open(MPI_COMM_WORLD, "late.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    if (argc < 2) sleep(rank);
    while (argc > 1 && rank == 1 && access(argv[1], F_OK)) usleep(1000);
    double began = now();
    MPI_File_write_at_all(file, rank * sizeof data, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE);
    if (rank == 0) NOTE("%f\n", now() - began);
    MPI_File_close(&file);
    return MPI_Finalize();
}
