/* The last rank has all the work to do before a collective write. Cured, the ranks share it.
 * The others wait inside HDF5, before they reach MPI-IO. */
#include <hdf5.h>

#include "workload.h"

static const double work_seconds = 1.2;

int main(int argc, char **argv) {
    start_mpi();
    hsize_t slab = 64 * KIB, whole = slab * ranks, start = slab * rank;
    char *data = zeros(slab);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), mode = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(mode, H5FD_MPIO_COLLECTIVE);
    hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t disk = H5Screate_simple(1, &whole, NULL), memory = H5Screate_simple(1, &slab, NULL);
    H5Sselect_hyperslab(disk, H5S_SELECT_SET, &start, NULL, &slab, NULL);
    hid_t dataset = H5Dcreate2(file, "field", H5T_NATIVE_CHAR, disk, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    /* The work ends by a common clock, so that a busy machine makes no rank late. */
    double end = now();
    MPI_Bcast(&end, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    end += CURED ? work_seconds / ranks : rank == ranks - 1 ? work_seconds : 0;
    while (now() < end) usleep(10 * 1000);
    MUST(H5Dwrite(dataset, H5T_NATIVE_CHAR, memory, disk, mode, data) >= 0);
    H5Dclose(dataset);
    H5Fclose(file);
    return MPI_Finalize();
}
