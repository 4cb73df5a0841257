/* Reads 64 KiB blocks in a shuffled order. Cured, it reads them in file order. */
#include "workload.h"

enum { BLOCK = 64 * KIB, BLOCKS = 1024 };

int main(int argc, char **argv) {
    int file = create(argv[1]);
    char *data = zeros(BLOCK);
    MUST(ftruncate(file, BLOCK * BLOCKS) == 0);
    for (int i = 0; i < BLOCKS; i++) {
        int block = CURED ? i : i * 513 % BLOCKS;
        MUST(pread(file, data, BLOCK, block * BLOCK) == BLOCK);
    }
    return close(file);
}
