/* Loads the two HDF5 libraries that it is given, which then give out equal identifiers, and uses them in turn. */
#include "ledger.h"
#include <dlfcn.h>
#include <stdint.h>

enum { UNIT = 100000, TRUNCATE = 2 };
typedef int64_t (*function)(int64_t, ...);
#define CALL(copy, name, first, ...) ((function)dlsym(copies[copy], #name))((int64_t)(first), ##__VA_ARGS__)

int main(int argc, char **argv) {
    static char data[2 * UNIT];
    const char *file_names[] = {"first.h5", "second.h5"}, *dataset_names[] = {"one", "two"};
    void *copies[2];
    int64_t types[2], files[2], datasets[2];
    MUST(argc == 3);
    for (int i = 0; i < 2; i++) {
        MUST(copies[i] = dlopen(argv[i + 1], RTLD_NOW | RTLD_LOCAL));
        CALL(i, H5open, 0);
        types[i] = *(int64_t *)dlsym(copies[i], "H5T_NATIVE_UCHAR_g");
        files[i] = CALL(i, H5Fcreate, file_names[i], TRUNCATE, 0L, 0L);
        int64_t space = CALL(i, H5Screate_simple, 1, &(uint64_t){(i + 1) * UNIT}, 0L);
        datasets[i] = CALL(i, H5Dcreate2, files[i], dataset_names[i], types[i], space, 0L, 0L, 0L);
    }
    MUST(datasets[0] == datasets[1]);
    for (int i = 0; i < 2; i++) {
        MUST((int)CALL(i, H5Dwrite, datasets[i], types[i], 0L, 0L, 0L, data) >= 0);
        CALL(i, H5Dclose, datasets[i]), CALL(i, H5Fclose, files[i]);
    }
    return 0;
}
