/* Writes and reads datasets of 100,000 bytes through the other spellings that this HDF5 has. */
#include "ledger.h"
#include <hdf5.h>

enum { BYTES = 100000 };

static hid_t create(hid_t file, const char *name, hid_t layout) {
    return H5Dcreate2(file, name, H5T_NATIVE_CHAR, H5Screate_simple(1, (hsize_t[]){BYTES}, NULL), H5P_DEFAULT, layout,
                      H5P_DEFAULT);
}

int main(void) {
    static char data[BYTES];
    uint32_t filters;
    hid_t file = H5Fcreate("variants.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT),
          chunks = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(chunks, 1, (hsize_t[]){BYTES});
    hid_t chunked = create(file, "chunk", chunks);
    MUST(H5Dwrite_chunk(chunked, H5P_DEFAULT, 0, (hsize_t[]){0}, BYTES, data) >= 0);
#if H5_VERS_MAJOR >= 2
    MUST(H5Dread_chunk2(chunked, H5P_DEFAULT, (hsize_t[]){0}, &filters, data, (size_t[]){BYTES}) >= 0);
#else
    MUST(H5Dread_chunk(chunked, H5P_DEFAULT, (hsize_t[]){0}, &filters, data) >= 0);
#endif
#if H5_VERSION_GE(1, 14, 0)
    hid_t pair[] = {create(file, "left", H5P_DEFAULT), create(file, "right", H5P_DEFAULT)};
    hid_t types[] = {H5T_NATIVE_CHAR, H5T_NATIVE_CHAR}, all[] = {H5S_ALL, H5S_ALL};
    MUST(H5Dwrite_multi(2, pair, types, all, all, H5P_DEFAULT, (const void *[]){data, data}) >= 0);
    hid_t later = H5Dcreate_async(file, "async", H5T_NATIVE_CHAR, H5Dget_space(chunked), H5P_DEFAULT, H5P_DEFAULT,
                                  H5P_DEFAULT, H5ES_NONE);
    MUST(H5Dwrite_async(later, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, data, H5ES_NONE) >= 0);
#endif
    return 0;
}
