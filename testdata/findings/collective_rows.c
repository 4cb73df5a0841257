/* Each rank writes its half of every row of an array in a collective call of its own. Cured, a view describes all its
 * pieces, and one call writes them. */
#include <mpi.h>

#include "workload.h"

enum { ROWS = 2000, PIECE = KIB };

int main(int argc, char **argv) {
    start_mpi();
    MPI_File file = create_shared(argv[1]);
    char *data = zeros(ROWS * PIECE);
    if (CURED) {
        MPI_Datatype mine;
        MPI_Type_vector(ROWS, PIECE, PIECE * ranks, MPI_BYTE, &mine);
        MPI_Type_commit(&mine);
        MPI_File_set_view(file, rank * PIECE, MPI_BYTE, mine, "native", MPI_INFO_NULL);
        MPI_File_write_all(file, data, ROWS * PIECE, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    for (int row = 0; row < ROWS && !CURED; row++)
        MPI_File_write_at_all(file, (row * ranks + rank) * PIECE, data, PIECE, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}
