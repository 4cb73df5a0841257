/* Opens an HDF5 file on which it holds a lock through another descriptor. Cured, it closes that first, or the
 * environment tells it to take no lock. */
#include <hdf5.h>
#include <sys/file.h>

#include "workload.h"

int main(int argc, char **argv) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    H5Fclose(H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    int holder = open(argv[1], O_RDWR);
    MUST(flock(holder, LOCK_EX) == 0);
    if (CURED_BY("close")) close(holder);
    MUST((H5Fopen(argv[1], H5F_ACC_RDONLY, H5P_DEFAULT) >= 0) == CURED);
    return 0;
}
