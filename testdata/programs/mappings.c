/* Fills the file "data" through a mapping. Then two children read all of it through another, one after the other, and
 * the kernel reads "source" through a third for a write. Notes how many major faults the children's reading took. */
#include "ledger.h"
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { SIZE = (8 << 20) + 100, PAGE = 4096 };

static char *map(int file, int protection) {
    char *memory = mmap(NULL, SIZE, protection, MAP_SHARED, file, 0);
    MUST(memory != MAP_FAILED);
    return memory;
}

static long major_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_majflt;
}

int main(void) {
    int data = open("data", O_RDWR | O_CREAT, 0644), source = open("source", O_RDWR | O_CREAT, 0644), status;
    MUST(ftruncate(data, SIZE) == 0);
    char *memory = map(data, PROT_READ | PROT_WRITE);
    memset(memory, 1, SIZE);
    MUST(munmap(memory, SIZE) == 0 && fsync(data) == 0 && posix_fadvise(data, 0, 0, POSIX_FADV_DONTNEED) == 0);

    volatile char *values = map(data, PROT_READ);
    MUST(madvise((void *)values, SIZE, MADV_RANDOM) == 0);
    for (int child = 0; child < 2; child++) {
        if (fork() == 0) {
            long before = major_faults();
            for (long at = 0; at < SIZE; at += PAGE) MUST(values[at] == 1);
            NOTE("%ld\n", major_faults() - before);
            return 0;
        }
        MUST(wait(&status) > 0 && status == 0);
    }

    MUST(pwrite(source, calloc(1, SIZE), SIZE, 0) == SIZE);
    MUST(write(open("copy", O_WRONLY | O_CREAT, 0644), map(source, PROT_READ), SIZE) == SIZE);
    return 0;
}
