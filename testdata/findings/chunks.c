/* Run with "cache", reads columns across chunks that are rows. Run with "empty", writes a few values into each of many
 * large chunks. CURE is code that a finding has printed. */
#include <hdf5.h>
#include <string.h>

#ifndef CURE
#define CURE
#endif

enum { ROWS = 16, COLUMNS = 1 << 18, READS = 32, DATASETS = 100 };
static char values[ROWS][COLUMNS];

int main(int argc, char **argv) {
    int is_empty = argc > 1 && !strcmp(argv[1], "empty");
    hsize_t shape[] = {ROWS, is_empty ? 10 : COLUMNS}, strip[] = {ROWS, COLUMNS / READS};
    hid_t file = H5Fcreate("out.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t dcpl = H5Pcreate(H5P_DATASET_CREATE), dapl = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk(dcpl, 2, (hsize_t[]){is_empty ? ROWS : 1, is_empty ? COLUMNS / 8 : COLUMNS});
    H5Pset_chunk_cache(dapl, 521, 1 << 20, 0.75);
    CURE;
    hid_t disk = H5Screate_simple(2, shape, (hsize_t[]){ROWS, H5S_UNLIMITED}),
          memory = H5Screate_simple(2, strip, NULL);
    for (int n = 0; n < (is_empty ? DATASETS : 1); n++) {
        char name[] = {'a' + n / 10, '0' + n % 10, 0};
        hid_t dataset = H5Dcreate2(file, name, H5T_NATIVE_CHAR, disk, H5P_DEFAULT, dcpl, dapl);
        if (H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0) return 1;
        for (hsize_t i = 0; i < READS && !is_empty; i++) {
            H5Sselect_hyperslab(disk, H5S_SELECT_SET, (hsize_t[]){0, i * strip[1]}, NULL, strip, NULL);
            if (H5Dread(dataset, H5T_NATIVE_CHAR, memory, disk, H5P_DEFAULT, values) < 0) return 1;
        }
        H5Dclose(dataset);
    }
    return H5Fclose(file);
}
