/* Writes to /dev/null, a system call that the tracer watches. Prints the nanoseconds per call. Usage: bystander CALLS
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int argc, char **argv) {
    long calls = atol(argv[1]);
    int null = open("/dev/null", O_WRONLY);
    double began = now();
    for (long i = 0; i < calls; i++)
        if (write(null, "", 1) != 1) return 1;
    printf("%.1f\n", (now() - began) / calls);
    return 0;
}
