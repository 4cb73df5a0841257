/* The last rank has all the reading to do. Cured, the ranks share it. */
#include <mpi.h>

#include "workload.h"

enum { SLAB = 4 * MIB };

int main(int argc, char **argv) {
    start_mpi();
    MPI_File file = create_shared(argv[1]);
    char *data = zeros(SLAB);
    MPI_File_set_size(file, SLAB);
    double began = now(), work = CURED ? 0.8 / ranks : rank == ranks - 1 ? 0.8 : 0;
    do MPI_File_read_at(file, 0, data, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
    while (now() - began < work);
    MPI_File_close(&file);
    return MPI_Finalize();
}
