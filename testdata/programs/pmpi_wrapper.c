/* A profiling library of the usual kind: it defines MPI_ names and calls the PMPI_ ones. */
#include "ledger.h"
#include <mpi.h>

int MPI_File_write_at_all(MPI_File file, MPI_Offset offset, const void *data, int count, MPI_Datatype type,
                          MPI_Status *status) {
    int result = PMPI_File_write_at_all(file, offset, data, count, type, status);
    NOTE("wrapped\n");
    return result;
}

/* Optimised, this is a tail call. */
int MPI_File_sync(MPI_File file) { return PMPI_File_sync(file); }
