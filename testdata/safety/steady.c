/* Writes 8 bytes COUNT times, to scattered offsets, says so, and waits for its input to end.
 * Usage: steady FILE COUNT [wait], where "wait" makes it wait for a byte of input first.
 */
#include "../programs/ledger.h"

int main(int argc, char **argv) {
    int fd = open(argv[1], O_WRONLY | O_CREAT, 0644);
    char byte;
    puts("started"), fflush(stdout);
    if (argc > 3) MUST(read(0, &byte, 1) == 1);
    for (int i = 0, count = atoi(argv[2]); i < count; i++) MUST(pwrite(fd, "12345678", 8, random() % 4088) == 8);
    puts("written"), fflush(stdout);
    while (read(0, &byte, 1) > 0) continue;
    return 0;
}
