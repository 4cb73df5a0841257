/* Ranks write interleaved 64 KiB blocks one by one. Cured, one collective call writes them all. */
#include <mpi.h>

#include "workload.h"

enum { BLOCK = 64 * KIB, BLOCKS = 256 };

int main(int argc, char **argv) {
    start_mpi();
    MPI_File file = create_shared(argv[1]);
    char *data = zeros(BLOCK * BLOCKS);
    if (CURED) {
        MPI_Datatype mine;
        MPI_Type_vector(BLOCKS, BLOCK, BLOCK * ranks, MPI_BYTE, &mine);
        MPI_Type_commit(&mine);
        MPI_File_set_view(file, rank * BLOCK, MPI_BYTE, mine, "native", MPI_INFO_NULL);
        MPI_File_write_all(file, data, BLOCK * BLOCKS, MPI_BYTE, MPI_STATUS_IGNORE);
    } else {
        for (int i = 0; i < BLOCKS; i++)
            MPI_File_write_at(file, (i * ranks + rank) * BLOCK, data, BLOCK, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
    return MPI_Finalize();
}
