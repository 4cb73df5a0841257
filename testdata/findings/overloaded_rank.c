/* The last rank has all the reading to do. Cured, the ranks share it. */
#include <mpi.h>

#include "workload.h"

enum { SLAB = 4 * MIB, READS = 200 };

int main(int argc, char **argv) {
    start_mpi();
    MPI_File file = create_shared(argv[1]);
    char *data = zeros(SLAB);
    MPI_File_set_size(file, SLAB);
    int reads = CURED ? READS / ranks : rank == ranks - 1 ? READS : 1;
    for (int i = 0; i < reads; i++) MPI_File_read_at(file, 0, data, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}
