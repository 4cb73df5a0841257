/* Spends known times in computing, in one fsync, and in waiting for the last rank.
 * Notes "RANK NAME SECONDS" by its own clock. Link with -rdynamic.
 */
#include "ledger.h"
#include <hdf5.h>
#include <sys/syscall.h>

static double in_calls, in_delay;

#define TIMED(call)                                                                                                    \
    ({                                                                                                                 \
        double began = now();                                                                                          \
        call;                                                                                                          \
        double took = now() - began;                                                                                   \
        in_calls += took;                                                                                              \
        took;                                                                                                          \
    })

/* Stands in for the C library's, as a slow disk would. */
int fsync(int fd) {
    double began = now();
    if (!in_delay) usleep(500000);
    in_delay += now() - began;
    return syscall(SYS_fsync, fd);
}

static double process_start(void) {
    long long ticks;
    FILE *stat = fopen("/proc/self/stat", "r");
    MUST(fscanf(stat, "%*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lld",
                &ticks) == 1);
    fclose(stat);
    return (ticks + 0.5) / sysconf(_SC_CLK_TCK);
}

__attribute__((noipa)) void solve_by_sleeping(int rank) { usleep(1500000 + 600000 * rank); }

__attribute__((noipa)) void solve_by_spinning(void) {
    for (double began = now(); now() - began < 0.2;) continue;
}

__attribute__((noipa)) double write_checkpoint(MPI_File file, int rank) {
    static char data[4096];
    return TIMED(MPI_File_write_at_all(file, rank * sizeof data, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE));
}

static int rank;
static double flush, delay, slept, write_time;

/* Runs after MPI's own exit handlers, and before the libraries' destructors, which would follow the last look at the
 * clock. */
static void note_times(void) {
    double wall = now() - process_start();
    NOTE("%1$d flush %2$f\n%1$d delay %3$f\n%1$d slept %4$f\n%1$d write %5$f\n%1$d wall %6$f\n%1$d compute %7$f\n",
         rank, flush, delay, slept, write_time, wall, wall - in_calls);
    _exit(0);
}

int main(int argc, char **argv) {
    atexit(note_times);
    TIMED(MPI_Init(&argc, &argv));
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    hid_t access, hdf5;
    TIMED(access = H5Pcreate(H5P_FILE_ACCESS); H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
          hdf5 = H5Fcreate("flushed.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    flush = TIMED(H5Fflush(hdf5, H5F_SCOPE_GLOBAL)), delay = in_delay;
    TIMED(H5Fclose(hdf5); H5Pclose(access));

    MPI_File file;
    TIMED(MPI_File_open(MPI_COMM_WORLD, "late.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    double began = now();
    solve_by_sleeping(rank);
    slept = now() - began;
    solve_by_spinning();
    write_time = write_checkpoint(file, rank);
    TIMED(MPI_File_close(&file));
    TIMED(MPI_Finalize());
    return 0;
}
