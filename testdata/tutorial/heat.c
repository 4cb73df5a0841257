/* Heat spreads over a plate, of which each rank holds some columns and saves them after every step.
 * docs/tutorial.md finds out why that is slow. Compile with -DFIXED for the version that it ends with.
 */
#include <hdf5.h>
#include <stdio.h>

enum { ROWS = 16384, COLUMNS = 16, STEPS = 8, SWEEPS = 5 };

static double plate[ROWS][COLUMNS];
static int rank, ranks;

static void sweep(void) {
    static double edge[ROWS];
    for (int row = 0; row < ROWS; row++) edge[row] = plate[row][COLUMNS - 1];
    MPI_Sendrecv_replace(edge, ROWS, MPI_DOUBLE, (rank + 1) % ranks, 0, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    for (int i = 0; i < SWEEPS; i++)
        for (int row = 1; row < ROWS; row++) {
            plate[row][0] = (edge[row] + 1) / 2;
            for (int column = 1; column < COLUMNS; column++)
                plate[row][column] = (plate[row - 1][column] + plate[row - 1][column - 1]) / 2;
        }
}

static void save(hid_t file, int step) {
    char name[16];
    snprintf(name, sizeof name, "step%d", step);
    hsize_t whole[] = {ROWS, COLUMNS * ranks}, mine[] = {ROWS, COLUMNS}, start[] = {0, COLUMNS * rank};
    hid_t disk = H5Screate_simple(2, whole, NULL), memory = H5Screate_simple(2, mine, NULL);
    H5Sselect_hyperslab(disk, H5S_SELECT_SET, start, NULL, mine, NULL);
    hid_t mode = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_dxpl_mpio(mode, H5FD_MPIO_COLLECTIVE);

    hid_t dataset = H5Dcreate2(file, name, H5T_NATIVE_FLOAT, disk, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
#ifndef FIXED
    H5Dwrite(dataset, H5T_NATIVE_DOUBLE, memory, disk, mode, plate);
#else
    static float narrow[ROWS][COLUMNS];
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++) narrow[row][column] = plate[row][column];
    H5Dwrite(dataset, H5T_NATIVE_FLOAT, memory, disk, mode, narrow);
#endif
    H5Dclose(dataset), H5Pclose(mode), H5Sclose(memory), H5Sclose(disk);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    hid_t file = H5Fcreate("heat.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    for (int step = 0; step < STEPS; step++) {
        sweep();
        save(file, step);
    }
    H5Fclose(file);
    return MPI_Finalize();
}
