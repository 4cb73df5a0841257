/* Moves a sixteenth of a file through a strided view, for which MPI-IO's data sieving moves all of it. Run as
 * PROGRAM reading|writing|locking [cured]. With "locking", another process holds a lock on the file for a while.
 * With "reading_finely", the gaps are so small that ompio sieves too. */
#include <mpi.h>

#include "workload.h"

int main(int argc, char **argv) {
    const int block = IS(reading_finely) ? 256 : 128 * KIB, blocks = 2 * MIB / block, stride = 16 * block;
    const int reads = IS(reading) || IS(reading_finely);
    start_mpi();
    MPI_Info info;
    MPI_Info_create(&info);
    CURE;
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "out", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
    MPI_File_set_size(file, stride * blocks);
    MPI_Datatype mine;
    MPI_Type_vector(blocks, block, stride, MPI_BYTE, &mine);
    MPI_Type_commit(&mine);
    MPI_File_set_view(file, 0, MPI_BYTE, mine, "native", MPI_INFO_NULL);
    char *data = zeros(block * blocks);
    if (IS(locking)) hold_lock("out", CURED);
    if (reads) MPI_File_read(file, data, block * blocks, MPI_BYTE, MPI_STATUS_IGNORE);
    if (!reads) MPI_File_write(file, data, (IS(locking) ? 2 : blocks) * block, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}
