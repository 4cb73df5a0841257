/* Loads a program that was built as a shared library, and with it HDF5 and MPI, only at run time.
 * Usage: load LIBRARY [ARG...]
 */
#include "ledger.h"
#include <dlfcn.h>

int main(int argc, char **argv) {
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    MUST(library);
    int (*run)(int, char **) = dlsym(library, "main");
    MUST(run && run != main);
    return run(argc - 1, argv + 1);
}
