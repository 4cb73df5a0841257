/* For smpirun: each rank writes 100 ints to a simulated disk, and reads 25 of them three times. */
#include "ledger.h"
#include <mpi.h>

int main(int argc, char **argv) {
    int rank, data[100] = {0};
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MUST(MPI_File_open(MPI_COMM_WORLD, "/scratch/data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) == 0);
    MUST(MPI_File_write_at(file, 400 * rank, data, 100, MPI_INT, MPI_STATUS_IGNORE) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_seek(file, 0, MPI_SEEK_SET);
    for (int i = 0; i < 3; i++) MUST(MPI_File_read(file, data, 25, MPI_INT, MPI_STATUS_IGNORE) == 0);
    MPI_File_close(&file);
    printf("rank %d is done\n", rank);
    return MPI_Finalize();
}
