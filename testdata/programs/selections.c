/* Reads and writes a dataset for each kind of HDF5 selection. Each has 40 x 50 values of 4 bytes. */
#include <hdf5.h>
#include <stdlib.h>

enum { ROWS = 40, COLUMNS = 50, REPEATS = 10, CACHE_SLOTS = 1009, CACHE_BYTES = 3 << 20 };

static int values[ROWS * COLUMNS];
static hid_t file;

static void check(hid_t result) {
    if (result < 0) exit(1);
}

static hid_t create(const char *name, hid_t type, hid_t creation, hid_t access) {
    hid_t space = H5Screate_simple(2, (hsize_t[]){ROWS, COLUMNS}, NULL);
    hid_t dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, access);
    check(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    H5Sclose(space);
    return dataset;
}

/* Reads the selection into a memory of another shape, and closes both. */
static void read_selection(hid_t dataset, hid_t space) {
    hid_t memory = H5Screate_simple(1, (hsize_t[]){H5Sget_select_npoints(space)}, NULL);
    for (int i = 0; i < REPEATS; i++) check(H5Dread(dataset, H5T_NATIVE_INT, memory, space, H5P_DEFAULT, values));
    H5Sclose(memory), H5Sclose(space), H5Dclose(dataset);
}

static void select_box(hid_t space, H5S_seloper_t operation, hsize_t row, hsize_t column, hsize_t side) {
    check(H5Sselect_hyperslab(space, operation, (hsize_t[]){row, column}, NULL, (hsize_t[]){side, side}, NULL));
}

int main(void) {
    file = H5Fcreate("selections.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t chunked = H5Pcreate(H5P_DATASET_CREATE), cached = H5Pcreate(H5P_DATASET_ACCESS);
    check(H5Pset_chunk(chunked, 2, (hsize_t[]){8, 10}));
    check(H5Pset_chunk_cache(cached, CACHE_SLOTS, CACHE_BYTES, 0.5));

    hid_t dataset = create("box", H5T_NATIVE_INT, H5P_DEFAULT, H5P_DEFAULT), space = H5Dget_space(dataset);
    select_box(space, H5S_SELECT_SET, 3, 4, 5);
    read_selection(dataset, space);

    dataset = create("strided", H5T_NATIVE_INT, chunked, cached), space = H5Dget_space(dataset);
    check(H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){1, 2}, (hsize_t[]){4, 5}, (hsize_t[]){6, 7},
                              (hsize_t[]){2, 3}));
    read_selection(dataset, space);

    /* The two first boxes share 4 values, and make three blocks. */
    dataset = create("irregular", H5T_NATIVE_INT, H5P_DEFAULT, H5P_DEFAULT), space = H5Dget_space(dataset);
    select_box(space, H5S_SELECT_SET, 1, 1, 4);
    select_box(space, H5S_SELECT_OR, 3, 3, 4);
    select_box(space, H5S_SELECT_OR, 20, 30, 3);
    read_selection(dataset, space);

    /* The file has the other byte order, so the values are converted. */
    dataset = create("points", H5T_STD_I32BE, H5P_DEFAULT, H5P_DEFAULT), space = H5Dget_space(dataset);
    check(H5Sselect_elements(space, H5S_SELECT_SET, 3, (hsize_t[]){2, 9, 30, 1, 7, 7}));
    read_selection(dataset, space);

    check(H5Pset_deflate(chunked, 1));
    H5Dclose(create("packed", H5T_NATIVE_INT, chunked, H5P_DEFAULT));
    dataset = H5Oopen(file, "packed", H5P_DEFAULT);
    read_selection(dataset, H5Dget_space(dataset));
    return H5Fclose(file) < 0;
}
