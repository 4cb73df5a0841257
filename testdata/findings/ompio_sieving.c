/* Reads a sixteenth of a file in blocks whose gaps are so small that Open MPI's ompio reads them too. Cured, the
 * environment turns that off. */
#include <mpi.h>

#include "workload.h"

enum { BLOCK = 256, BLOCKS = 8192, STRIDE = 16 * BLOCK };

int main(int argc, char **argv) {
    if (CURED) setenv("OMPI_MCA_fbtl_posix_read_datasieving", "0", 1);
    start_mpi();
    MPI_File file = create_shared(argv[1]);
    MPI_File_set_size(file, STRIDE * BLOCKS);
    MPI_Datatype mine;
    MPI_Type_vector(BLOCKS, BLOCK, STRIDE, MPI_BYTE, &mine);
    MPI_Type_commit(&mine);
    MPI_File_set_view(file, 0, MPI_BYTE, mine, "native", MPI_INFO_NULL);
    MPI_File_read(file, zeros(BLOCK * BLOCKS), BLOCK * BLOCKS, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}
