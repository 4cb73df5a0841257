/* Writes 100 bytes to the file argv[1] for each empty line of input. After any line it
 * says whether its own code or HDF5's has been changed, as by a breakpoint. */
#include <fcntl.h>
#include <hdf5.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SPAN = 32 };

__attribute__((noinline)) void confidential_step(int file) {
    static const char data[100];
    if (write(file, data, sizeof data) != sizeof data) exit(2);
}

static const char *state_of(uintptr_t code) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4200], name[4096], stored[SPAN];
    unsigned long start, end, offset;
    const char *state = "unknown";
    while (fgets(line, sizeof line, maps)) {
        if (sscanf(line, "%lx-%lx %*s %lx %*s %*s %4095s", &start, &end, &offset, name) != 4) continue;
        if (code < start || code >= end) continue;
        int file = open(name, O_RDONLY);
        if (pread(file, stored, SPAN, code - start + offset) == SPAN)
            state = memcmp(stored, (void *)code, SPAN) ? "probed" : "clean";
        close(file);
    }
    fclose(maps);
    return state;
}

int main(int argc, char **argv) {
    int file = argc > 1 ? open(argv[1], O_WRONLY | O_CREAT, 0600) : -1;
    char line[16];
    for (int step = 0;;) {
        printf("step %d: program %s, library %s\n", step, state_of((uintptr_t)confidential_step),
               state_of((uintptr_t)H5Dwrite));
        fflush(stdout);
        if (!fgets(line, sizeof line, stdin)) return 0;
        if (line[0] == '\n') confidential_step(file), step++;
    }
}
