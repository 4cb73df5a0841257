/* Saves each of 2,000 records of 1 KiB to a file of its own. Cured, they go to one file in one write. */
#include <sys/stat.h>

#include "workload.h"

enum { RECORDS = 2000, FOLDERS = 4 };

int main(int argc, char **argv) {
    char *data = zeros(RECORDS * KIB);
    if (CURED) {
        MUST(write(create(argv[1]), data, RECORDS * KIB) == RECORDS * KIB);
        return 0;
    }
    MUST(mkdir(argv[1], 0755) == 0 && chdir(argv[1]) == 0);
    for (int i = 0; i < RECORDS; i++) {
        char name[64];
        snprintf(name, sizeof name, "%d", i % FOLDERS);
        mkdir(name, 0755);
        snprintf(name, sizeof name, "%d/%d.dat", i % FOLDERS, i);
        int file = create(name);
        MUST(write(file, data + i * KIB, KIB) == KIB && close(file) == 0);
    }
    return 0;
}
