/* HDF5 datasets whose bytes or names a call does not show. "write" makes the files, and "read" uses them in
 * a process that has never seen their names. Dataset n holds n times 4,000 bytes. */
#include "ledger.h"
#include <hdf5.h>
#include <string.h>

enum { UNIT = 1000, DEFAULT = 0 };
static int data[9 * UNIT];

static hid_t space_of(hsize_t units) { return H5Screate_simple(1, &(hsize_t){units * UNIT}, NULL); }

/* The values stay in the chunk cache until the dataset or its file is flushed. */
static hid_t write_cached(hid_t location, const char *name, hsize_t units) {
    hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(layout, 1, &(hsize_t){UNIT});
    hid_t dataset = H5Dcreate2(location, name, H5T_NATIVE_INT, space_of(units), DEFAULT, layout, DEFAULT);
    MUST(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, DEFAULT, data) >= 0);
    return dataset;
}

static void write_files(void) {
    hid_t file = H5Fcreate("source.h5", H5F_ACC_TRUNC, DEFAULT, DEFAULT);
    hid_t group = H5Gcreate2(file, "group", DEFAULT, DEFAULT, DEFAULT);
    H5Dclose(write_cached(group, "closed", 1));
    hid_t first = write_cached(group, "flushed", 2), second = write_cached(group, "also flushed", 3);
    H5Fflush(file, H5F_SCOPE_LOCAL);
    H5Dclose(first), H5Dclose(second);
    H5Dclose(write_cached(file, "part", 4));

    hobj_ref_t reference;
    hdset_reg_ref_t region;
    MUST(H5Rcreate(&reference, file, "group/closed", H5R_OBJECT, -1) >= 0);
    MUST(H5Rcreate(&region, file, "group/flushed", H5R_DATASET_REGION, space_of(2)) >= 0);
    hid_t scalar = H5Screate(H5S_SCALAR);
    hid_t object_attribute = H5Acreate2(file, "object", H5T_STD_REF_OBJ, scalar, DEFAULT, DEFAULT);
    hid_t region_attribute = H5Acreate2(file, "region", H5T_STD_REF_DSETREG, scalar, DEFAULT, DEFAULT);
    H5Awrite(object_attribute, H5T_STD_REF_OBJ, &reference), H5Awrite(region_attribute, H5T_STD_REF_DSETREG, &region);
    H5Aclose(object_attribute), H5Aclose(region_attribute), H5Gclose(group), H5Fclose(file);

    file = H5Fcreate("front.h5", H5F_ACC_TRUNC, DEFAULT, DEFAULT);
    hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_virtual(layout, space_of(4), "source.h5", "part", space_of(4));
    H5Dclose(H5Dcreate2(file, "virtual", H5T_NATIVE_INT, space_of(4), DEFAULT, layout, DEFAULT));
    H5Lcreate_external("source.h5", "part", file, "external", DEFAULT, DEFAULT);
    H5Fclose(file);
}

static void read_all(hid_t dataset) {
    MUST(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, DEFAULT, data) >= 0);
    H5Oclose(dataset);
}

static void read_files(void) {
    hid_t file = H5Fopen("front.h5", H5F_ACC_RDONLY, DEFAULT);
    read_all(H5Dopen2(file, "virtual", DEFAULT));
    read_all(H5Dopen2(file, "external", DEFAULT));
    H5Fclose(file);

    hobj_ref_t reference;
    hdset_reg_ref_t region;
    file = H5Fopen("source.h5", H5F_ACC_RDONLY, DEFAULT);
    H5Aread(H5Aopen(file, "object", DEFAULT), H5T_STD_REF_OBJ, &reference);
    H5Aread(H5Aopen(file, "region", DEFAULT), H5T_STD_REF_DSETREG, &region);
    read_all(H5Rdereference2(file, DEFAULT, H5R_OBJECT, &reference));
    read_all(H5Rdereference2(file, DEFAULT, H5R_DATASET_REGION, &region));
    read_all(H5Oopen_by_idx(file, "group", H5_INDEX_NAME, H5_ITER_INC, 0, DEFAULT));
#if H5_VERSION_GE(1, 12, 1)
    H5R_ref_t opaque;
    MUST(H5Rcreate_object(file, "part", DEFAULT, &opaque) >= 0);
    read_all(H5Ropen_object(&opaque, DEFAULT, DEFAULT));
    H5Rdestroy(&opaque);
#else
    H5O_info_t info;
    H5Oget_info_by_name(file, "part", &info, DEFAULT);
    read_all(H5Oopen_by_addr(file, info.addr));
#endif
}

int main(int argc, char **argv) {
    MUST(argc == 2);
    strcmp(argv[1], "write") ? read_files() : write_files();
    return 0;
}
