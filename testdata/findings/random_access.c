/* Reads 64 KiB blocks in a shuffled order. Cured, it reads them in file order, and joins neighbours, or reads
 * all at once. */
#include "workload.h"

enum { BLOCK = 64 * KIB, BLOCKS = 1024, JOINED = 16 };

int main(int argc, char **argv) {
    int file = create(argv[1]);
    int joined = CURED_BY("whole range") ? BLOCKS : CURED ? JOINED : 1;
    char *data = zeros(joined * BLOCK);
    MUST(ftruncate(file, BLOCK * BLOCKS) == 0);
    for (int i = 0; i < BLOCKS; i += joined) {
        int block = CURED ? i : i * 513 % BLOCKS;
        MUST(pread(file, data, joined * BLOCK, block * BLOCK) == joined * BLOCK);
    }
    return close(file);
}
