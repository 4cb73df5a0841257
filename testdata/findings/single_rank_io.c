/* Rank 0 gathers and writes everything. Cured, each rank writes its own part. */
#include <mpi.h>

#include "workload.h"

enum { SLAB = 16 * MIB };

int main(int argc, char **argv) {
    start_mpi();
    MPI_File file = create_shared(argv[1]);
    char *data = zeros(SLAB), *all = zeros(SLAB * ranks);
    if (CURED) {
        MPI_File_write_at_all(file, rank * SLAB, data, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
    } else {
        MPI_Gather(data, SLAB, MPI_BYTE, all, SLAB, MPI_BYTE, 0, MPI_COMM_WORLD);
        if (rank == 0) MPI_File_write_at(file, 0, all, SLAB * ranks, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
    return MPI_Finalize();
}
