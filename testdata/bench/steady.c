/* Writes 4 KiB again and again for a given time. Prints "ready" when all ranks have begun,
 * and at the end the number of writes of all ranks. Usage: steady FILE SECONDS PAUSE_MICROSECONDS
 */
#include <unistd.h>

#include "bench.h"

int main(int argc, char **argv) {
    start();
    long pause = atol(argv[3]), writes = 0, total;
    hid_t file = create_file(argv[1]);
    struct slab slab = create_slab(file, 4096);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) puts("ready"), fflush(stdout);
    for (double end = MPI_Wtime() + atof(argv[2]); MPI_Wtime() < end; writes++) {
        write_slab(&slab);
        if (pause) usleep(pause);
    }
    MPI_Reduce(&writes, &total, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%ld\n", total);
    H5Dclose(slab.dataset), H5Fclose(file);
    return MPI_Finalize();
}
