/* Calls every form of MPI_File read and write, each with a size of its own.
 * Notes "RANK FUNCTION BYTES" for each call.
 * Any argument leaves out the nonblocking collectives, on which the ROMIO in Open MPI 4 crashes.
 */
#include "ledger.h"
#include <mpi.h>

static int rank, count = 10, data[4096];
static MPI_File file;
static MPI_Status status;
static MPI_Request request;

#define NOTED(function, bytes, ...)                                                                                    \
    do {                                                                                                               \
        MUST(MPI_File_##function(__VA_ARGS__) == MPI_SUCCESS);                                                         \
        NOTE("%d MPI_File_" #function " %d\n", rank, bytes);                                                           \
    } while (0)
#define BUFFER data, count + rank, MPI_INT
#define MOVE(function, ...)                                                                                            \
    count++;                                                                                                           \
    NOTED(function, 4 * (count + rank), file, __VA_ARGS__)
#define AWAIT(function, ...)                                                                                           \
    MOVE(function, __VA_ARGS__, &request);                                                                             \
    MPI_Wait(&request, &status)
#define SPLIT(function, suffix, ...)                                                                                   \
    MOVE(function##_begin##suffix, __VA_ARGS__);                                                                       \
    NOTED(function##_end, 0, file, data, &status)

#define FORMS(verb, suffix)                                                                                            \
    MOVE(verb##suffix, BUFFER, &status);                                                                               \
    MOVE(verb##_all##suffix, BUFFER, &status);                                                                         \
    MOVE(verb##_at##suffix, 1024 * rank, BUFFER, &status);                                                             \
    MOVE(verb##_at_all##suffix, 1024 * rank, BUFFER, &status);                                                         \
    MOVE(verb##_shared##suffix, BUFFER, &status);                                                                      \
    MOVE(verb##_ordered##suffix, BUFFER, &status);                                                                     \
    AWAIT(i##verb##suffix, BUFFER);                                                                                    \
    AWAIT(i##verb##_at##suffix, 1024 * rank, BUFFER);                                                                  \
    if (argc == 1) {                                                                                                   \
        AWAIT(i##verb##_all##suffix, BUFFER);                                                                          \
        AWAIT(i##verb##_at_all##suffix, 1024 * rank, BUFFER);                                                          \
    }                                                                                                                  \
    AWAIT(i##verb##_shared##suffix, BUFFER);                                                                           \
    SPLIT(verb##_all, suffix, BUFFER);                                                                                 \
    SPLIT(verb##_at_all, suffix, 1024 * rank, BUFFER);                                                                 \
    SPLIT(verb##_ordered, suffix, BUFFER)

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    NOTED(open, 0, MPI_COMM_WORLD, "forms.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    NOTED(preallocate, 0, file, 1 << 10);
    NOTED(set_size, 0, file, 1 << 20);
    NOTED(set_view, 0, file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    FORMS(write, );
    NOTED(sync, 0, file);
    NOTED(seek, 0, file, 0, MPI_SEEK_SET);
    NOTED(seek_shared, 0, file, 0, MPI_SEEK_SET);
    FORMS(read, );
#if MPI_VERSION >= 4 && defined(MPICH)
    FORMS(write, _c);
    FORMS(read, _c);
#endif
    NOTED(close, 0, &file);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) NOTED(delete, 0, "forms.dat", MPI_INFO_NULL);
    return MPI_Finalize();
}
