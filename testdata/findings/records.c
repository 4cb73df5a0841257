/* Faults of programs that keep records in a plain file, run as PROGRAM FAULT [cured].
 *   seeking: reads every 16th record through a stream with the buffer of a parallel file system. Cured, it uses pread.
 *   growing: lengthens the file before every record. Cured, it sets the final size once. */
#include "workload.h"

enum { RECORD = 64 * KIB, RECORDS = 64 };

static char record[RECORD];

int main(int argc, char **argv) {
    int file = create("out");
    if (IS(seeking) || CURED) MUST(ftruncate(file, 16 * RECORDS * RECORD) == 0);
    FILE *stream = fdopen(file, "r");
    MUST(stream && setvbuf(stream, malloc(MIB), _IOFBF, MIB) == 0);
    for (long i = 0; i < RECORDS && IS(seeking); i++) {
        if (CURED) MUST(pread(file, record, RECORD, 16 * i * RECORD) == RECORD);
        if (!CURED) MUST(fseek(stream, 16 * i * RECORD, SEEK_SET) == 0 && fread(record, RECORD, 1, stream) == 1);
    }
    for (long i = 0; i < RECORDS && IS(growing); i++) {
        if (!CURED) MUST(ftruncate(file, (i + 1) * RECORD) == 0);
        MUST(write(file, record, RECORD) == RECORD);
    }
    return fclose(stream);
}
