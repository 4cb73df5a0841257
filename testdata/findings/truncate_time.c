/* Grows a shared file before every step. Cured, it sets the final size once. */
#include <mpi.h>

#include "workload.h"

enum { SLAB = KIB, STEPS = 80 };

int main(int argc, char **argv) {
    start_mpi();
    MPI_File file = create_shared(argv[1]);
    char *data = zeros(SLAB);
    if (CURED) MPI_File_set_size(file, STEPS * ranks * SLAB);
    for (int step = 0; step < STEPS; step++) {
        if (!CURED) MPI_File_set_size(file, (step + 1) * ranks * SLAB);
        if (step % 8 == 0)
            MPI_File_write_at(file, (step * ranks + rank) * SLAB, data, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
    return MPI_Finalize();
}
