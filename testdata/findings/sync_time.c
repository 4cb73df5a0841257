/* Syncs in every step, though few steps write. Cured, it syncs once. */
#include "workload.h"

enum { RECORD = 4 * KIB, RECORDS = 20 };

int main(int argc, char **argv) {
    int file = create(argv[1]);
    char *data = zeros(RECORD);
    double began = now();
    for (int step = 0; step < RECORDS || now() - began < 0.1; step++) {
        if (step < RECORDS) MUST(write(file, data, RECORD) == RECORD);
        if (!CURED) MUST(fsync(file) == 0);
    }
    MUST(fsync(file) == 0);
    return close(file);
}
