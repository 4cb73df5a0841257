/* Access patterns whose cost depends on a file's stripes. It is run as PROGRAM FILE PATTERN [SIZE]. */
#include <mpi.h>
#include <pthread.h>
#include <string.h>

#include "workload.h"

static char data[4 * MIB];
static int file;
/* From this list the test works out which writes were aligned. */
static FILE *offsets;

static void put(long offset, long size) {
    MUST(pwrite(file, data, size, offset) == size);
    if (offsets) fprintf(offsets, "%ld\n", offset);
}

static void *scatter(void *seed) {
    unsigned state = (long)seed;
    for (int i = 0; i < 40; i++) put(rand_r(&state) % 384 * 32L * KIB, rand_r(&state) % (300 * KIB));
    return NULL;
}

/* Regular steps forwards and backwards, random places from two threads, and reads at the file's own position. */
static void mixed(void) {
    MUST(offsets = fopen("offsets", "a"));
    for (long i = 0; i < 30; i++) put((i * ranks + rank) * 96 * KIB, 96 * KIB);
    for (long i = 20; i > 0; i--) put(i * 512 * KIB, 100 * KIB);
    pthread_t thread;
    MUST(!pthread_create(&thread, NULL, scatter, (void *)(long)(ranks + rank)));
    scatter((void *)(long)rank);
    pthread_join(thread, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    while (read(file, data, 700 * KIB) > 0) continue;
}

static void interleave(long start, long size, long count) {
    for (long i = 0; i < count; i++) put(start + (i * ranks + rank) * size, size);
}

/* The same pieces through MPI-IO: one by one or, with a hint, in one call. Both ranks are aggregators. */
static void through_mpi(const char *name, const char *striping_unit) {
    enum { PIECE = 128 * KIB, PIECES = 31 };
    MPI_File shared;
    MPI_Info info;
    MPI_Datatype mine;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_config_list", "*:*");
    if (striping_unit) MPI_Info_set(info, "striping_unit", striping_unit);
    MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDWR, info, &shared);
    MPI_Type_vector(PIECES, PIECE, ranks * PIECE, MPI_BYTE, &mine);
    MPI_Type_commit(&mine);
    MPI_File_set_view(shared, rank * PIECE, MPI_BYTE, mine, "native", MPI_INFO_NULL);
    if (striping_unit) MPI_File_write_all(shared, data, PIECES * PIECE, MPI_BYTE, MPI_STATUS_IGNORE);
    for (int i = 0; i < PIECES && !striping_unit; i++) MPI_File_write(shared, data, PIECE, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&shared);
}

static void small_files(const char *prefix, int reads) {
    for (int i = 0; i < 100; i++) {
        char name[4096];
        snprintf(name, sizeof name, "%s.%d.%d", prefix, rank, i);
        int small = reads ? open(name, O_RDONLY) : create(name);
        MUST((reads ? read(small, data, MIB) : write(small, data, 20 * KIB)) == 20 * KIB);
        close(small);
    }
}

int main(int argc, char **argv) {
    start_mpi();
    MUST((file = open(argv[1], O_CREAT | O_RDWR, 0644)) >= 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (!strcmp(argv[2], "mixed")) mixed();
    if (!strcmp(argv[2], "large")) interleave(0, 4 * MIB, 5);
    if (!strcmp(argv[2], "pieces")) interleave(0, 128 * KIB, 32);
    if (!strcmp(argv[2], "shifted")) interleave(4 * KIB, 128 * KIB, 64);
    if (!strcmp(argv[2], "small")) small_files(argv[1], 0);
    if (!strcmp(argv[2], "small_reads")) small_files(argv[1], 1);
    for (long i = 0; i < 5 && !strcmp(argv[2], "large_reads"); i++)
        MUST(pread(file, data, 4 * MIB, (i * ranks + rank) * 4 * MIB) == 4 * MIB);
    if (!strcmp(argv[2], "sized")) interleave(0, atol(argv[3]), 4);
    if (!strcmp(argv[2], "mpi_pieces")) through_mpi(argv[1], argv[3]);
    close(file);
    return MPI_Finalize();
}
