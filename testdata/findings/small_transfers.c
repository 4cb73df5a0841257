/* Writes 64-byte records one by one. Cured, it writes 1 MiB of them at a time. */
#include "workload.h"

int main(int argc, char **argv) {
    int file = create(argv[1]), size = CURED ? MIB : 64;
    char *data = zeros(size);
    for (int done = 0; done < MIB; done += size) MUST(write(file, data, size) == size);
    return close(file);
}
