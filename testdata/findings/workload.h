/* A program with one fault is run as PROGRAM FILE [cured], and one with several as PROGRAM FAULT [cured]. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20 };

#define CURED (argc > 2)
/* Tells apart the cures of a finding that has several. */
#define CURED_BY(words) (CURED && strstr(argv[2], words))
#define IS(fault) (!strcmp(argv[1], #fault))
#define RUN(fault) (IS(fault) ? fault() : (void)0)

/* A test defines this as the code that a finding has printed. */
#ifndef CURE
#define CURE
#endif

#define MUST(condition)                                                                                                \
    do {                                                                                                               \
        if (!(condition)) perror(#condition), exit(1);                                                                 \
    } while (0)

/* The same for a cure that is a flag. */
#ifndef FLAG
#define FLAG 0
#endif

static inline void *zeros(size_t bytes) {
    void *data = calloc(bytes, 1);
    MUST(data);
    return data;
}

/* Where a fault is work in a library, the CPU time shows whether the cure works. */
static inline void print_cpu_time(clock_t since) { printf("%f\n", (double)(clock() - since) / CLOCKS_PER_SEC); }

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static inline int create(const char *name) {
    int file = open(name, O_CREAT | O_TRUNC | O_RDWR, 0644);
    MUST(file >= 0);
    return file;
}

/* The kernel lists a process that waits for a lock behind an arrow. */
static inline int waits_for_lock(pid_t process) {
    char line[256];
    int pid = 0;
    FILE *locks = fopen("/proc/locks", "r");
    MUST(locks);
    while (pid != process && fgets(line, sizeof line, locks)) sscanf(line, "%*d: -> %*s %*s %*s %d", &pid);
    fclose(locks);
    return pid == process;
}

/* Lets a child lock a file, until half a second after this process has begun to wait for it. */
static inline void hold_lock(const char *name, int is_not_awaited) {
    int ready[2];
    char byte = 0;
    MUST(pipe(ready) == 0);
    pid_t parent = getpid();
    if (fork()) {
        MUST(read(ready[0], &byte, 1) == 1);
        return;
    }
    MUST(lockf(open(name, O_RDWR), F_LOCK, 0) == 0 && write(ready[1], &byte, 1) == 1);
    while (!is_not_awaited && getppid() == parent && !waits_for_lock(parent)) usleep(100 * 1000);
    _exit(usleep(500 * 1000));
}

#ifdef MPI_VERSION
static int rank, ranks;

static inline void start_mpi(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
}

static inline MPI_File create_shared(const char *name) {
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    return file;
}
#endif

#endif
