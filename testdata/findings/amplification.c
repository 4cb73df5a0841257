/* Reads a sixteenth of a file through a strided view, for which ROMIO's data sieving reads all of it.
 * Cured, a hint turns the sieving off. */
#include <mpi.h>

#include "workload.h"

enum { BLOCK = 128 * KIB, BLOCKS = 32, STRIDE = 16 * BLOCK };

int main(int argc, char **argv) {
    start_mpi();
    MPI_File file = create_shared(argv[1]);
    MPI_File_set_size(file, STRIDE * BLOCKS);
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "romio_ds_read", CURED ? "disable" : "enable");
    MPI_Datatype mine;
    MPI_Type_vector(BLOCKS, BLOCK, STRIDE, MPI_BYTE, &mine);
    MPI_Type_commit(&mine);
    MPI_File_set_view(file, rank * BLOCK, MPI_BYTE, mine, "native", hints);
    MPI_File_read(file, zeros(BLOCK * BLOCKS), BLOCK * BLOCKS, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}
