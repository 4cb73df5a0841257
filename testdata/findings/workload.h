/* Each program in this folder has one fault, and is run as PROGRAM FILE [cured]. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20 };

#define CURED (argc > 2)

#define MUST(condition)                                                                                                \
    do {                                                                                                               \
        if (!(condition)) perror(#condition), exit(1);                                                                 \
    } while (0)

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
