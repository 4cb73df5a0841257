/* Writes an HDF5 dataset by rows, across chunks that are columns. Cured, the chunks are rows. */
#include <hdf5.h>

#include "workload.h"

enum { ROWS = 16, COLUMNS = 512 * KIB };

int main(int argc, char **argv) {
    hsize_t whole[] = {ROWS, COLUMNS}, row[] = {1, COLUMNS}, columns[] = {ROWS, COLUMNS / ROWS};
    char *data = zeros(COLUMNS);
    hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t layout = H5Pcreate(H5P_DATASET_CREATE), access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk(layout, 2, CURED ? row : columns);
    H5Pset_chunk_cache(access, 521, MIB, 0.75);
    hid_t disk = H5Screate_simple(2, whole, NULL), memory = H5Screate_simple(2, row, NULL);
    hid_t dataset = H5Dcreate2(file, "field", H5T_NATIVE_CHAR, disk, H5P_DEFAULT, layout, access);
    for (hsize_t i = 0; i < ROWS; i++) {
        H5Sselect_hyperslab(disk, H5S_SELECT_SET, (hsize_t[]){i, 0}, NULL, row, NULL);
        MUST(H5Dwrite(dataset, H5T_NATIVE_CHAR, memory, disk, H5P_DEFAULT, data) >= 0);
    }
    H5Dclose(dataset);
    return H5Fclose(file);
}
