/* Syncs in every step. Cured, it syncs once. */
#include "workload.h"

enum { RECORD = 4 * KIB, RECORDS = 20 };

int main(int argc, char **argv) {
    int file = create(argv[1]);
    char *data = zeros(RECORD);
    for (int step = 0; step < RECORDS; step++) {
        MUST(write(file, data, RECORD) == RECORD);
        if (!CURED) MUST(fsync(file) == 0);
    }
    MUST(fsync(file) == 0);
    return close(file);
}
