// Reads the sizes of derived datatypes from MPICH's pool, as the probes do, and
// prints how many agree with MPI_Type_size.
// Usage: datatypes INIT POOL BLOCKS SIZE_OFFSET, the first three as addresses in the library.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { TYPES = 3000 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    char *base = (char *)PMPI_Init - atol(argv[1]);
    char *kind = base + atol(argv[2]);
    char ***blocks = (char ***)(base + atol(argv[3]));
    long object_size = *(int *)(kind + 4);
    char *direct = *(char **)(((unsigned long)kind + 15) & ~7UL);
    int agreed = 0;
    for (int count = 1; count <= TYPES; count++) {
        MPI_Datatype type;
        int size;
        MPI_Type_contiguous(count, MPI_DOUBLE, &type);
        MPI_Type_size(type, &size);
        unsigned handle = (unsigned)type;
        char *object = handle >> 30 == 2 ? direct + (handle & 0x3ffffff) * object_size
                                         : (*blocks)[handle >> 12 & 0x3fff] + (handle & 0xfff) * object_size;
        agreed += *(unsigned *)object == handle && *(long *)(object + atol(argv[4])) == size;
    }
    printf("%d of %d\n", agreed, TYPES);
    return MPI_Finalize();
}
