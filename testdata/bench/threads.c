/* Each thread of each rank writes single bytes to a stream of its own. That costs little by itself, so the tracer's
 * part stands out. Rank 0 prints the mean CPU time of a call in nanoseconds. Usage: threads UNUSED CALLS THREADS */
#include "bench.h"

#include <pthread.h>
#include <time.h>

static long calls;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static void *write_bytes(void *seconds) {
    FILE *stream = tmpfile();
    double began = cpu_seconds();
    for (long i = 0; i < calls; i++) fputc('x', stream);
    *(double *)seconds = cpu_seconds() - began;
    fclose(stream);
    return NULL;
}

int main(int argc, char **argv) {
    start();
    calls = atol(argv[2]);
    int count = atoi(argv[3]);
    pthread_t threads[count];
    double seconds[count], own = 0, all;
    for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, write_bytes, &seconds[i]);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL), own += seconds[i];
    MPI_Reduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%.1f\n", all / calls / count / ranks * 1e9);
    return MPI_Finalize();
}
