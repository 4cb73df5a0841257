/* Flushes a log after each of its 20,000 lines. Cured, it leaves that to the stream. */
#include "workload.h"

int main(int argc, char **argv) {
    FILE *log = fopen(argv[1], "w");
    MUST(log);
    for (int step = 0; step < 20000; step++) {
        fprintf(log, "step %010d\n", step);
        if (!CURED) fflush(log);
    }
    return fclose(log);
}
