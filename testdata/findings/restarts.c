/* Writes a restart file anew at each step. Cured, it does so at every tenth. */
#include <hdf5.h>

#include "workload.h"

static char state[256 * KIB];

static void hdf5(void) {
    hid_t file = H5Fcreate("out", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(1, &(hsize_t){sizeof state}, NULL);
    hid_t dataset = H5Dcreate2(file, "state", H5T_NATIVE_CHAR, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    MUST(H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, state) >= 0);
    MUST(H5Dclose(dataset) >= 0 && H5Sclose(space) >= 0 && H5Fclose(file) >= 0);
}

static void stream(void) {
    FILE *file = fopen("out", "w");
    MUST(file && fwrite(state, sizeof state, 1, file) == 1 && fclose(file) == 0);
}

int main(int argc, char **argv) {
    for (int step = 0; step < 100; step += CURED ? 10 : 1) RUN(hdf5), RUN(stream);
    return 0;
}
