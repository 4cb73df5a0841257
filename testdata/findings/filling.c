/* HDF5 fills a dataset of which the program then writes every value. Cured, it does not fill. */
#include <hdf5.h>

#include "workload.h"

int main(int argc, char **argv) {
    hsize_t bytes = 128 * MIB;
    hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(layout, CURED ? H5D_FILL_TIME_NEVER : H5D_FILL_TIME_ALLOC);
    hid_t space = H5Screate_simple(1, &bytes, NULL);
    hid_t dataset = H5Dcreate2(file, "field", H5T_NATIVE_CHAR, space, H5P_DEFAULT, layout, H5P_DEFAULT);
    MUST(H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, zeros(bytes)) >= 0);
    H5Dclose(dataset);
    return H5Fclose(file);
}
