/* Syncs after every record. Cured, it syncs once. */
#include "workload.h"

enum { RECORD = 4 * KIB, RECORDS = 100 };

int main(int argc, char **argv) {
    int file = create(argv[1]);
    char *data = zeros(RECORD);
    for (int i = 1; i <= RECORDS; i++) {
        MUST(write(file, data, RECORD) == RECORD);
        if (!CURED || i == RECORDS) MUST(fsync(file) == 0);
    }
    return close(file);
}
