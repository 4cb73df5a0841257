// Throws from an HDF5 callback that it registers through dlsym, so that no symbol shows the danger.
#include "../programs/ledger.h"
#include <dlfcn.h>
#include <hdf5.h>

static herr_t on_error(hid_t, void *) { throw 1; }

int main() {
    reinterpret_cast<decltype(&H5Eset_auto2)>(dlsym(RTLD_DEFAULT, "H5Eset_auto2"))(H5E_DEFAULT, on_error, nullptr);
    try {
        H5Fopen("missing.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    } catch (int) {
        puts("caught"), fflush(stdout);
    }
    _exit(0);
}
