/* Writes 128 KiB three times to RANK.h5, and then runs its twin, which writes five bytes to RANK.txt without HDF5. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifndef WITHOUT_HDF5
#include <hdf5.h>
#endif

int main(void) {
    char name[32];
    const char *rank = getenv("OMPI_COMM_WORLD_RANK") ?: getenv("PMI_RANK");
#ifdef WITHOUT_HDF5
    snprintf(name, sizeof name, "%s.txt", rank);
    return write(open(name, O_WRONLY | O_CREAT, 0644), "12345", 5) != 5;
#else
    static char values[128 << 10];
    snprintf(name, sizeof name, "%s.h5", rank);
    hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(1, &(hsize_t){sizeof values}, NULL);
    hid_t dataset = H5Dcreate2(file, "values", H5T_NATIVE_CHAR, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    for (int i = 0; i < 3; i++)
        if (H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0) return 1;
    return H5Dclose(dataset) < 0 || H5Fclose(file) < 0 || execl("/bin/on-musl", "on-musl", (char *)NULL);
#endif
}
