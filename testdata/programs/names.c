/* Reaches HDF5 files and datasets by every kind of name. Each dataset gets one write of a size of its own.
 * Notes "FILE DATASET BYTES", with the file relative to the first working folder.
 */
#include "ledger.h"
#include <hdf5.h>
#include <sys/stat.h>

#define DEFAULTS H5P_DEFAULT, H5P_DEFAULT

static char data[1 << 20];
/* Above the size of HDF5's sieve buffer, so that a write reaches the kernel at once. */
static hsize_t size = 100000;

static hid_t next_space(void) { return size += 1000, H5Screate_simple(1, &size, NULL); }

static hid_t create(hid_t where, const char *name) {
    return H5Dcreate2(where, name, H5T_NATIVE_CHAR, next_space(), H5P_DEFAULT, DEFAULTS);
}

static hid_t fill(hid_t dataset, const char *expected) {
    MUST(H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0);
    NOTE("%s %d\n", expected, (int)size);
    return dataset;
}

int main(void) {
    hid_t file = H5Fcreate("first.h5", H5F_ACC_TRUNC, DEFAULTS);
    H5Dclose(fill(create(file, "plain"), "first.h5 /plain"));
    hid_t outer = H5Gcreate2(file, "outer", H5P_DEFAULT, DEFAULTS);
    hid_t inner = H5Gcreate2(outer, "inner", H5P_DEFAULT, DEFAULTS);
    H5Dclose(fill(create(inner, "nested"), "first.h5 /outer/inner/nested"));
    H5Dclose(fill(create(inner, "/absolute"), "first.h5 /absolute"));
    H5Dclose(fill(create(outer, "./inner//untidy"), "first.h5 /outer/inner/untidy"));

    hid_t anonymous = H5Dcreate_anon(file, H5T_NATIVE_CHAR, next_space(), DEFAULTS);
    H5Olink(anonymous, outer, "linked", DEFAULTS);
    H5Idec_ref(fill(anonymous, "first.h5 /outer/linked"));

    H5Dclose(create(inner, "reopened"));
    H5Gclose(inner);
    inner = H5Oopen(outer, "inner", H5P_DEFAULT);
    H5Gclose(outer);
    hid_t reopened = fill(H5Oopen(inner, "reopened", H5P_DEFAULT), "first.h5 /outer/inner/reopened");
    hid_t attribute = H5Acreate2(reopened, "units", H5T_NATIVE_INT, H5Screate(H5S_SCALAR), DEFAULTS);
    H5Awrite(attribute, H5T_NATIVE_INT, data);
    H5Aclose(attribute), H5Oclose(reopened), H5Oclose(inner), H5Idec_ref(file);

    /* The name means the folder at the time of the open, and not at the time of the write. */
    MUST(mkdir("below", 0755) == 0 && chdir("below") == 0);
    file = H5Fcreate("./second.h5", H5F_ACC_TRUNC, DEFAULTS);
    hid_t leaked = H5Fcreate("../leaked.h5", H5F_ACC_TRUNC, DEFAULTS);
    MUST(chdir("..") == 0);
    H5Dclose(fill(create(file, "plain"), "below/second.h5 /plain"));
    H5Fclose(file);
    fill(create(leaked, "plain"), "leaked.h5 /plain");
    return 0;
}
