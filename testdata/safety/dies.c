/* On two ranks: ten collective writes, then rank 0 waits in another while rank 1 ends badly.
 * Usage: dies kill|segv|abort|exit|hang
 */
#include "../programs/ledger.h"
#include <mpi.h>
#include <signal.h>
#include <string.h>
#include <time.h>

static double seconds(clockid_t clock) {
    struct timespec now;
    MUST(clock_gettime(clock, &now) == 0);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    static char data[1000];
    int rank;
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_File_open(MPI_COMM_WORLD, "out.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    for (int i = 0; i < 10; i++)
        MPI_File_write_at_all(file, (2 * i + rank) * sizeof data, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE);
    int first = getpid();
    MPI_Bcast(&first, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        NOTE("waiting\n");
        return MPI_File_write_at_all(file, 0, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    while (access("ledger", F_OK)) usleep(1000);
    /* Rank 0 has nothing else left to compute, and MPI polls while it waits. */
    clockid_t clock;
    MUST(clock_getcpuclockid(first, &clock) == 0);
    for (double began = seconds(clock); seconds(clock) < began + 0.15;) usleep(1000);
    if (!strcmp(argv[1], "kill")) raise(SIGKILL);
    if (!strcmp(argv[1], "segv")) raise(SIGSEGV);
    if (!strcmp(argv[1], "abort")) MPI_Abort(MPI_COMM_WORLD, 7);
    if (!strcmp(argv[1], "exit")) _exit(3);
    puts("hanging"), fflush(stdout);
    for (;;) pause();
}
