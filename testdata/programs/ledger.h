/* A program's own record of what it did, for tests to compare with iotrace's. */
#pragma once
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (fprintf(stderr, "%s:%d failed\n", __FILE__, __LINE__), exit(1)))

/* Appends to the file "ledger", which all ranks share. */
#define NOTE(...)                                                                                                      \
    do {                                                                                                               \
        int ledger = open("ledger", O_WRONLY | O_CREAT | O_APPEND, 0644);                                              \
        MUST(dprintf(ledger, __VA_ARGS__) > 0);                                                                        \
        close(ledger);                                                                                                 \
    } while (0)

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}
