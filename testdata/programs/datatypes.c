/* Writes three elements of each datatype to a file of its own, whose size is then the byte count.
 * Each derived type is freed and each file closed before the next, so their handles are reused.
 */
#include "ledger.h"
#include <mpi.h>

static void write_three(const char *name, MPI_Datatype type) {
    static char data[1 << 16];
    MPI_File file;
    MUST(MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MUST(MPI_File_write_at(file, 0, data, 3, type, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    MPI_File_close(&file);
}

#define BUILT_IN(type) write_three(#type ".dat", type)
#define DERIVED(constructor, ...)                                                                                      \
    do {                                                                                                               \
        MPI_Datatype type;                                                                                             \
        MPI_Type_##constructor(__VA_ARGS__, &type);                                                                    \
        MPI_Type_commit(&type);                                                                                        \
        write_three(#constructor ".dat", type);                                                                        \
        MPI_Type_free(&type);                                                                                          \
    } while (0)

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    BUILT_IN(MPI_CHAR), BUILT_IN(MPI_SHORT), BUILT_IN(MPI_LONG_DOUBLE), BUILT_IN(MPI_C_DOUBLE_COMPLEX);
    BUILT_IN(MPI_INT64_T), BUILT_IN(MPI_2INT), BUILT_IN(MPI_FLOAT_INT);

    int lengths[] = {2, 5}, places[] = {0, 9}, sizes[] = {10, 12}, starts[] = {1, 1};
    int spread[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_BLOCK}, grid[] = {2, 3};
    int defaults[] = {MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG};
    MPI_Aint offsets[] = {0, 128};
    MPI_Datatype triple, members[] = {MPI_CHAR, MPI_DOUBLE};
    MPI_Type_contiguous(3, MPI_SHORT, &triple);
    DERIVED(contiguous, 7, MPI_INT);
    DERIVED(vector, 4, 2, 5, triple);
    DERIVED(create_hvector, 3, 3, 64, MPI_FLOAT);
    DERIVED(indexed, 2, lengths, places, MPI_DOUBLE);
    DERIVED(create_hindexed, 2, lengths, offsets, MPI_SHORT);
    DERIVED(create_indexed_block, 2, 4, places, MPI_INT);
    DERIVED(create_struct, 2, lengths, offsets, members);
    DERIVED(create_subarray, 2, sizes, lengths, starts, MPI_ORDER_C, MPI_DOUBLE);
    DERIVED(create_darray, 6, 1, 2, sizes, spread, defaults, grid, MPI_ORDER_C, MPI_CHAR);
    DERIVED(create_resized, triple, 0, 100);
    DERIVED(dup, MPI_DOUBLE);

    /* MPICH keeps its first few types in one place and the rest in blocks elsewhere. */
    static MPI_Datatype many[3000];
    for (int i = 0; i < 3000; i++) MPI_Type_contiguous(i + 1, MPI_CHAR, &many[i]);
    MPI_Type_commit(&many[2999]);
    write_three("last_of_many.dat", many[2999]);
    for (int i = 0; i < 3000; i++) MPI_Type_free(&many[i]);
    MPI_Type_free(&triple);
    return MPI_Finalize();
}
