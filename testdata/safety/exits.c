/* A program that passes for HDF5. Its functions end in many ways, and it notes how often each has failed. */
#include "../programs/ledger.h"

#define FUNCTION __attribute__((noipa)) int

static volatile int sink;

FUNCTION H5_init_library(void) { return 0; }

FUNCTION work(int n) { return sink = n; }

FUNCTION H5Fflush(long n) {
    int result = work(n) % 3 ? 0 : -1;
    if (work(n) & 1) work(n);
    return result;
}

FUNCTION H5Dflush(long n) {
    if (work(n) < 20) return -1;
    if (work(n) > 90) return work(1);
    return 0;
}

FUNCTION H5Dset_extent(long n) {
    volatile char room[n + 1];
    volatile int result = n % 5 ? 1 : -1;
    room[n] = work(n);
    if (room[n] > 50) work(0);
    return result;
}

FUNCTION H5Gflush(long n) {
    switch (n % 7) {
    case 0:
        return -1;
    case 1:
        return work(1);
    case 2:
        return work(2) + 1;
    case 3:
        return -work(3);
    case 4:
        return work(4) * 5;
    case 5:
        return work(-5) - 1;
    }
    return 0;
}

static int (*volatile hidden)(int) = work;

/* With optimization, this ends in a jump through a pointer. */
FUNCTION H5Dclose(long n) { return hidden(n % 4 - 1); }

/* And this in a jump into the C library. */
__attribute__((noipa)) void nap(void) { usleep(20000); }

int main(void) {
#define RUN(function)                                                                                                  \
    do {                                                                                                               \
        int failures = 0;                                                                                              \
        for (long n = 0; n < 100; n++) failures += function(n) < 0;                                                    \
        NOTE(#function " %d\n", failures);                                                                             \
    } while (0)
    RUN(H5Fflush);
    RUN(H5Dflush);
    RUN(H5Dset_extent);
    RUN(H5Gflush);
    RUN(H5Dclose);
    nap();
    return sink * 0;
}
