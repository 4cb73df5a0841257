/* Writes 4 MiB through MPI-IO past its limit of 1 MiB on a file's size. Cured, it has no limit. */
#include <mpi.h>
#include <signal.h>
#include <sys/resource.h>

#include "workload.h"

int main(int argc, char **argv) {
    start_mpi();
    MPI_File file = create_shared(argv[1]);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    signal(SIGXFSZ, SIG_IGN);
    if (!CURED) MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, MIB}) == 0);
    if (rank == 0) MPI_File_write_at(file, 0, zeros(4 * MIB), 4 * MIB, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}
