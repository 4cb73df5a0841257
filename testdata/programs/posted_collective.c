/* Each rank writes 1,000,000 bytes, interleaved with the others', in a nonblocking collective call. One rank carries it
 * out for all, in a thread or during the wait. */
#include <mpi.h>

enum { PIECES = 100, PIECE = 10000 };
static char values[PIECES * PIECE];

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_File file;
    MPI_Datatype pieces;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_File_open(MPI_COMM_WORLD, "out", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_Type_vector(PIECES, PIECE, ranks * PIECE, MPI_BYTE, &pieces);
    MPI_Type_commit(&pieces);
    MPI_File_set_view(file, rank * PIECE, MPI_BYTE, pieces, "native", MPI_INFO_NULL);
    MPI_File_iwrite_at_all(file, 0, values, sizeof values, MPI_BYTE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Type_free(&pieces);
    return MPI_Finalize();
}
