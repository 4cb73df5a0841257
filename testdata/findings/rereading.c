/* Reads an HDF5 dataset by columns, across chunks that are rows. Cured, the cache holds all chunks. */
#include <hdf5.h>

#include "workload.h"

enum { ROWS = 16, COLUMNS = 256 * KIB, READS = 32 };

int main(int argc, char **argv) {
    hsize_t whole[] = {ROWS, COLUMNS}, row[] = {1, COLUMNS}, strip[] = {ROWS, COLUMNS / READS};
    char *data = zeros(ROWS * COLUMNS);
    hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t layout = H5Pcreate(H5P_DATASET_CREATE), access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk(layout, 2, row);
    H5Pset_chunk_cache(access, 521, CURED ? 8 * MIB : MIB, 0.75);
    hid_t disk = H5Screate_simple(2, whole, NULL), memory = H5Screate_simple(2, strip, NULL);
    hid_t dataset = H5Dcreate2(file, "field", H5T_NATIVE_CHAR, disk, H5P_DEFAULT, layout, access);
    MUST(H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0);
    for (hsize_t i = 0; i < READS; i++) {
        H5Sselect_hyperslab(disk, H5S_SELECT_SET, (hsize_t[]){0, i * strip[1]}, NULL, strip, NULL);
        MUST(H5Dread(dataset, H5T_NATIVE_CHAR, memory, disk, H5P_DEFAULT, data) >= 0);
    }
    H5Dclose(dataset);
    return H5Fclose(file);
}
