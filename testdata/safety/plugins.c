/* Says its pid, and when a byte of input comes, loads each library and calls it once.
 * It prints the sum of what they return: if the byte is w, only when the input has ended.
 * Usage: plugins LIBRARY...
 */
#include "../programs/ledger.h"
#include <dlfcn.h>

int main(int argc, char **argv) {
    char byte = 0;
    fprintf(stderr, "pid %d.\n", getpid());
    MUST(read(0, &byte, 1) >= 0);
    unsigned sum = 0;
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        MUST(library);
        int (*flush)(long) = dlsym(library, "H5Fflush"), (*filler)(void) = dlsym(library, "filler");
        sum += flush(i) + filler();
    }
    while (byte == 'w' && read(0, &byte, 1) > 0) continue;
    printf("sum %u.\n", sum);
    return 0;
}
