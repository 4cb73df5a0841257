/* Each step iterates a logistic map for some milliseconds, reduces the result and writes 64 KiB.
 * Prints the nanoseconds per step. Usage: compute FILE STEPS
 */
#include "bench.h"

int main(int argc, char **argv) {
    start();
    long steps = atol(argv[2]);
    hid_t file = create_file(argv[1]);
    struct slab slab = create_slab(file, 1 << 16);
    double x = 0.3, began = MPI_Wtime();
    for (long step = 0; step < steps; step++) {
        for (int i = 0; i < 3000000; i++) x = 3.9 * x * (1 - x);
        MPI_Allreduce(&x, slab.data, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        write_slab(&slab);
    }
    print_pace(began, steps);
    H5Dclose(slab.dataset), H5Fclose(file);
    return MPI_Finalize();
}
