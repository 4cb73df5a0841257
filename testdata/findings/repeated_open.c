/* Reopens an HDF5 file to add each dataset. Cured, it keeps the file open. */
#include <hdf5.h>

#include "workload.h"

int main(int argc, char **argv) {
    hsize_t bytes = 64 * KIB;
    char name[16], *data = zeros(bytes);
    hid_t space = H5Screate_simple(1, &bytes, NULL);
    hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    for (int step = 0; step < 100; step++) {
        if (!CURED) {
            H5Fclose(file);
            file = H5Fopen(argv[1], H5F_ACC_RDWR, H5P_DEFAULT);
        }
        snprintf(name, sizeof name, "step%d", step);
        hid_t dataset = H5Dcreate2(file, name, H5T_NATIVE_CHAR, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        MUST(H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0);
        H5Dclose(dataset);
    }
    return H5Fclose(file);
}
