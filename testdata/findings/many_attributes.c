/* Gives one group 6,000 attributes in HDF5's oldest format, which keeps them in a list. Cured, the format is the
 * latest. */
#include <hdf5.h>

#include "workload.h"

int main(int argc, char **argv) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), scalar = H5Screate(H5S_SCALAR);
    if (CURED) H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST);
    hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t group = H5Gcreate2(file, "notes", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    for (int i = 0; i < 6000; i++) {
        char name[32];
        snprintf(name, sizeof name, "note%06d", i);
        hid_t attribute = H5Acreate2(group, name, H5T_NATIVE_INT, scalar, H5P_DEFAULT, H5P_DEFAULT);
        MUST(H5Awrite(attribute, H5T_NATIVE_INT, &i) >= 0);
        H5Aclose(attribute);
    }
    print_cpu_time(0);
    H5Gclose(group);
    return H5Fclose(file);
}
