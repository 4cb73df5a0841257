/* Writes 1 + N % 7 bytes to each of the files f0, f1, ... fN, and removes it.
 * Usage: many_files COUNT
 */
#include "ledger.h"

int main(int argc, char **argv) {
    for (int i = 0, count = atoi(argv[1]); i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        int fd = open(name, O_WRONLY | O_CREAT, 0644);
        MUST(write(fd, "1234567", 1 + i % 7) > 0 && close(fd) == 0 && unlink(name) == 0);
    }
    return 0;
}
