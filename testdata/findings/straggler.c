/* The last rank has all the work to do before each collective write. Cured, the ranks share it. */
#include <mpi.h>

#include "workload.h"

enum { SLAB = MIB, WORK_MICROSECONDS = 400000 };

int main(int argc, char **argv) {
    start_mpi();
    MPI_File file = create_shared(argv[1]);
    char *data = zeros(SLAB);
    for (int step = 0; step < 3; step++) {
        if (CURED)
            usleep(WORK_MICROSECONDS / ranks);
        else if (rank == ranks - 1)
            usleep(WORK_MICROSECONDS);
        MPI_File_write_at_all(file, (step * ranks + rank) * SLAB, data, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
    return MPI_Finalize();
}
