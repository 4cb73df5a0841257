/* Faults of parallel HDF5 programs, run as PROGRAM FAULT [cured]. CURE is code that a finding has printed.
 *   flushing:      flushes the file after each dataset. Cured, it leaves that to closing.
 *   filling:       HDF5 fills the chunks of a new dataset, of which the ranks then write every value.
 *   shared_chunks: the ranks write one level at a time into compressed chunks that hold all levels of all ranks.
 *   converting:    writes doubles into a dataset of floats, in calls that exceed the buffer for conversions.
 *   transforming:  lets HDF5 scale the values. Cured, it does not.
 *   many_groups:   also makes 1,000 groups.
 *   independent:   writes small pieces without asking for collective I/O. Cured, they also go in one call. */
#include <hdf5.h>

#include "workload.h"

int main(int argc, char **argv) {
    start_mpi();
    hsize_t levels = IS(flushing)      ? 1
                     : IS(independent) ? 256
                                       : 16,
            width = IS(filling)                          ? 512 * KIB
                    : IS(converting) || IS(transforming) ? MIB / 2
                                                         : 32 * KIB;
    hsize_t shape[] = {levels, ranks * width}, part[] = {1, width};
    hid_t fapl = H5Pcreate(H5P_FILE_ACCESS), dcpl = H5Pcreate(H5P_DATASET_CREATE), dxpl = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(fapl, MPI_COMM_WORLD, MPI_INFO_NULL);
    if (!IS(independent)) H5Pset_dxpl_mpio(dxpl, H5FD_MPIO_COLLECTIVE);
    if (IS(transforming) && !CURED) H5Pset_data_transform(dxpl, "2 * x");
    if (IS(independent) && CURED) part[0] = levels;
    if (IS(filling)) H5Pset_chunk(dcpl, 2, part);
    if (IS(shared_chunks)) H5Pset_chunk(dcpl, 2, CURED_BY("the shape of") ? part : shape);
    if (IS(shared_chunks)) H5Pset_deflate(dcpl, 1);
    CURE;
    hid_t file = H5Fcreate("out.h5", H5F_ACC_TRUNC, H5P_DEFAULT, fapl), disk = H5Screate_simple(2, shape, NULL);
    hid_t type = IS(converting) ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT, memory = H5Screate_simple(2, part, NULL);
    float *values = zeros(part[0] * width * sizeof(double));
    for (int i = 0; i < width && !IS(converting); i++) values[i] = rand() % 16;
    for (int i = 0; i < (IS(flushing) ? 40 : 1); i++) {
        char name[16];
        snprintf(name, sizeof name, "field%d", i);
        hid_t dataset = H5Dcreate2(file, name, H5T_NATIVE_FLOAT, disk, H5P_DEFAULT, dcpl, H5P_DEFAULT);
        for (hsize_t level = 0; level < levels; level += part[0]) {
            H5Sselect_hyperslab(disk, H5S_SELECT_SET, (hsize_t[]){level, rank * width}, NULL, part, NULL);
            MUST(H5Dwrite(dataset, type, memory, disk, dxpl, values) >= 0);
        }
        if (IS(flushing) && !CURED) H5Fflush(file, H5F_SCOPE_GLOBAL);
        H5Dclose(dataset);
    }
    for (int i = 0; i < 1000 && IS(many_groups); i++) {
        char name[16];
        snprintf(name, sizeof name, "g%d", i);
        H5Gclose(H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    }
    return H5Fclose(file) || MPI_Finalize();
}
