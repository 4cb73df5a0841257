/* Asks for collective writes that HDF5 refuses, run as PROGRAM FAULT [cured].
 *   plain_types: the environment turns off HDF5's MPI datatypes.
 *   null_space:  the last rank has no values, and says so with a null dataspace.
 *   external:    the values lie in a file of their own.
 *   converting:  the values are doubles, and the dataset has floats.
 * With "funnel" there is no refusal, as the first rank opens the file alone and writes for all. */
#include <hdf5.h>

#include "workload.h"

int main(int argc, char **argv) {
    if (IS(plain_types) && !CURED) setenv("HDF5_MPI_OPT_TYPES", "0", 1);
    start_mpi();
    const int is_alone = IS(funnel) && !CURED;
    if (is_alone && rank > 0) return MPI_Finalize();
    hsize_t shape[] = {4, ranks * MIB}, part[] = {4, is_alone ? shape[1] : MIB};
    hid_t fapl = H5Pcreate(H5P_FILE_ACCESS), dcpl = H5Pcreate(H5P_DATASET_CREATE), dxpl = H5Pcreate(H5P_DATASET_XFER);
    if (!is_alone) H5Pset_fapl_mpio(fapl, MPI_COMM_WORLD, MPI_INFO_NULL);
    if (!is_alone) H5Pset_dxpl_mpio(dxpl, H5FD_MPIO_COLLECTIVE);
    if (IS(external) && !CURED) H5Pset_external(dcpl, "out.values", 0, H5F_UNLIMITED);
    hid_t file = H5Fcreate("out.h5", H5F_ACC_TRUNC, H5P_DEFAULT, fapl), disk = H5Screate_simple(2, shape, NULL);
    hid_t dataset = H5Dcreate2(file, "field", H5T_NATIVE_FLOAT, disk, H5P_DEFAULT, dcpl, H5P_DEFAULT);
    hid_t memory = H5Screate_simple(2, part, NULL);
    H5Sselect_hyperslab(disk, H5S_SELECT_SET, (hsize_t[]){0, rank * MIB}, NULL, part, NULL);
    if (IS(null_space) && rank == ranks - 1) {
        H5Sselect_none(disk), H5Sselect_none(memory);
        if (!CURED) memory = disk = H5Screate(H5S_NULL);
    }
    hid_t type = IS(converting) && !CURED ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
    MUST(H5Dwrite(dataset, type, memory, disk, dxpl, zeros(part[0] * part[1] * sizeof(double))) >= 0);
    return H5Dclose(dataset) || H5Fclose(file) || MPI_Finalize();
}
