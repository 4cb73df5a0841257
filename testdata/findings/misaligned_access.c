/* Updates every other 32 KiB record behind a 100-byte header. Cured, the header fills a record. */
#include "workload.h"

enum { RECORD = 32 * KIB };

int main(int argc, char **argv) {
    int file = create(argv[1]), header = CURED ? RECORD : 100;
    char *data = zeros(RECORD);
    for (int i = 0; i < 2000; i += 2) MUST(pwrite(file, data, RECORD, header + i * RECORD) == RECORD);
    return close(file);
}
