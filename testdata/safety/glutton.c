/* Makes a tracer need memory, or takes memory from it.
 * Usage: glutton files COUNT   Twice writes and removes so many files, says so, and waits for a byte or the end of its
 *                              input. It then prints its OOM score and ulimit -v, and ends with status 7.
 *        glutton memory        Takes ever more memory, and offers itself to the kernel as the first to be killed.
 *        glutton fill COUNT MIB MICROSECONDS [private]
 *                              Writes so many files, says so and waits as above. It then fills so much memory, with so
 *                              much CPU time for each MiB, and ends as above. A private process refuses ptrace.
 */
#include "../programs/ledger.h"
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

void *volatile taken;

static void take_memory(void) {
    MUST(write(open("/proc/self/oom_score_adj", O_WRONLY), "1000", 4) == 4);
    for (;; usleep(3000)) memset(taken = malloc(1 << 20), 1, 1 << 20);
}

static void fill_memory(int mebibytes, int microseconds) {
    for (int i = 0; i < mebibytes; i++) {
        clock_t start = clock();
        memset(taken = malloc(1 << 20), 1, 1 << 20);
        while (clock() - start < microseconds) continue;
    }
}

static void on_signal(int number) { MUST(write(STDOUT_FILENO, "signalled\n", 10) == 10); }

static void write_files(int round, int count) {
    char name[32];
    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "f%d.%d.%d", getpid(), round, i);
        int fd = open(name, O_WRONLY | O_CREAT, 0644);
        MUST(write(fd, "x", 1) == 1 && close(fd) == 0 && unlink(name) == 0);
    }
    MUST(printf("round %d of %d\n", round, getpid()) > 0 && fflush(stdout) == 0 && read(STDIN_FILENO, name, 1) >= 0);
}

int main(int argc, char **argv) {
    if (!strcmp(argv[1], "memory")) take_memory();
    signal(SIGUSR1, on_signal);
    write_files(1, atoi(argv[2]));
    if (!strcmp(argv[1], "fill")) {
        MUST(prctl(PR_SET_DUMPABLE, argc == 5) == 0);
        fill_memory(atoi(argv[3]), atoi(argv[4]));
    } else {
        write_files(2, atoi(argv[2]));
    }
    int score;
    struct rlimit space;
    MUST(fscanf(fopen("/proc/self/oom_score_adj", "r"), "%d", &score) == 1 && getrlimit(RLIMIT_AS, &space) == 0);
    printf("score %d, address space %ld\n", score, (long)space.rlim_cur);
    return 7;
}
