/* Moves a part of a file through a strided view, for which MPI-IO's data sieving moves all of it. Run as
 * PROGRAM FAULT [cured].
 *   reading, writing: one rank moves a sixteenth. Two write halves, which a collective call can join.
 *   locking:          another process holds a lock on the file for a while.
 *   reading_finely:   the gaps are so small that ompio sieves too.
 *   writing_finely:   the same in a collective call, which alone sieves ompio's writes.
 *   writing_together: a collective call leaves gaps. Cured, the pieces can be neighbours. */
#include <mpi.h>

#include "workload.h"

int main(int argc, char **argv) {
    start_mpi();
    const int block = strstr(argv[1], "finely") ? 256 : 128 * KIB,
              blocks = (ranks > 1 && IS(writing) ? 8 : 2) * MIB / block;
    const int stride = CURED_BY("Lay the file out") ? block : (ranks > 1 && IS(writing) ? ranks : 16) * block;
    const int reads = IS(reading) || IS(reading_finely), count = (IS(locking) ? 2 : blocks) * block;
    const int together = IS(writing_finely) || IS(writing_together) || CURED_BY("collective");
    MPI_Info info;
    MPI_Info_create(&info);
    if (IS(writing_together)) MPI_Info_set(info, "romio_cb_write", "enable");
    CURE;
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "out", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
    MPI_File_set_size(file, stride * blocks);
    MPI_Datatype mine;
    MPI_Type_vector(blocks, block, stride, MPI_BYTE, &mine);
    MPI_Type_commit(&mine);
    MPI_File_set_view(file, rank * block, MPI_BYTE, mine, "native", MPI_INFO_NULL);
    char *data = zeros(count);
    if (IS(locking)) hold_lock("out", CURED);
    if (reads) (together ? MPI_File_read_all : MPI_File_read)(file, data, count, MPI_BYTE, MPI_STATUS_IGNORE);
    if (!reads) (together ? MPI_File_write_all : MPI_File_write)(file, data, count, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}
