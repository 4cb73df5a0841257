/* On two ranks: a collective write in which rank 1 selects nothing, then opens and writes that fail. */
#include "ledger.h"
#include <hdf5.h>

int main(int argc, char **argv) {
    static double data[1000];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);

    hsize_t size = 1000;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), mode = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(mode, H5FD_MPIO_COLLECTIVE);
    hid_t file = H5Fcreate("sparse.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access), space = H5Screate_simple(1, &size, NULL);
    hid_t dataset = H5Dcreate2(file, "data", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    if (rank == 1) H5Sselect_none(space);
    MUST(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, space, space, mode, data) >= 0);
    MUST(H5Dread(dataset, H5T_C_S1, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) < 0);
    H5Dclose(dataset), H5Fclose(file);
    MUST(H5Fopen("missing.h5", H5F_ACC_RDONLY, access) < 0);

    MPI_File raw;
    MUST(MPI_File_open(MPI_COMM_WORLD, "missing.dat", MPI_MODE_RDONLY, MPI_INFO_NULL, &raw) != MPI_SUCCESS);
    MPI_File_open(MPI_COMM_WORLD, "sparse.h5", MPI_MODE_RDONLY, MPI_INFO_NULL, &raw);
    MUST(MPI_File_write_at(raw, 0, data, 10, MPI_DOUBLE, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    MPI_File_close(&raw);
    H5Pclose(access);
    return MPI_Finalize();
}
