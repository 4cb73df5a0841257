/* Waits for a lock that another process holds while it computes. Cured, that one holds it only while it writes,
 * or has a file of its own. */
#include <sys/file.h>
#include <sys/wait.h>

#include "workload.h"

int main(int argc, char **argv) {
    int ready[2];
    char byte = 0;
    MUST(pipe(ready) == 0);
    pid_t other = fork();
    int file = create(!other && CURED_BY("its own") ? "out.other" : argv[1]);
    if (other) MUST(read(ready[0], &byte, 1) == 1);
    MUST(flock(file, LOCK_EX) == 0 && write(file, &byte, 1) == 1);
    if (other) return wait(NULL) != other;

    if (CURED && !CURED_BY("its own")) MUST(flock(file, LOCK_UN) == 0);
    MUST(write(ready[1], &byte, 1) == 1);
    while (!CURED && !waits_for_lock(getppid())) usleep(100 * 1000);
    return usleep(500 * 1000);
}
