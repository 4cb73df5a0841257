/* Every kind of communication that a replay must survive, on 4 ranks. Each pattern has its own tag. */
#include <mpi.h>

enum { RANKS = 4, SMALL = 1000, LARGE = 100000 };
enum { BLOCKING = 1, NONBLOCKING, EXCHANGE, EDGE, WILDCARD, ANY, POLLED, REVERSED, PERSISTENT };

static int rank, next, previous;
static char out[RANKS * LARGE], in[RANKS * LARGE];
static MPI_Request requests[RANKS];

static void rings(void) {
    if (rank == 0) MPI_Send(out, LARGE, MPI_BYTE, next, BLOCKING, MPI_COMM_WORLD);
    MPI_Recv(in, LARGE, MPI_BYTE, previous, BLOCKING, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank != 0) MPI_Send(out, LARGE, MPI_BYTE, next, BLOCKING, MPI_COMM_WORLD);

    MPI_Irecv(in, LARGE, MPI_BYTE, previous, NONBLOCKING, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, LARGE, MPI_BYTE, next, NONBLOCKING, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

    MPI_Sendrecv(out, LARGE, MPI_BYTE, next, EXCHANGE, in, LARGE, MPI_BYTE, previous, EXCHANGE, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, SMALL, MPI_BYTE, next ? next : MPI_PROC_NULL, EDGE, in, SMALL, MPI_BYTE,
                 rank ? previous : MPI_PROC_NULL, EDGE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void wildcards(void) {
    if (rank != 0) {
        MPI_Send(out, rank * SMALL, MPI_BYTE, 0, WILDCARD, MPI_COMM_WORLD);
        MPI_Isend(out, LARGE, MPI_BYTE, 0, ANY, MPI_COMM_WORLD, &requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        return;
    }
    for (int i = 1; i < RANKS; i++)
        MPI_Recv(in, LARGE, MPI_BYTE, MPI_ANY_SOURCE, WILDCARD, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 1; i < RANKS; i++)
        MPI_Irecv(in + i * LARGE, LARGE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[i - 1]);
    for (int i = 1, index; i < RANKS; i++) MPI_Waitany(RANKS - 1, requests, &index, MPI_STATUS_IGNORE);
}

static void collectives(void) {
    int counts[RANKS] = {10, 20, 30, 40}, starts[RANKS] = {0, 40, 80, 120}, ones[RANKS] = {1, 1, 1, 1};
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Bcast(out, SMALL, MPI_BYTE, 1, MPI_COMM_WORLD);
    MPI_Reduce(out, in, 10, MPI_BYTE, MPI_BOR, 2, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, in, 20, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    MPI_Scan(out, in, 30, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    MPI_Gather(rank == 3 ? MPI_IN_PLACE : out, 40, MPI_BYTE, in, 40, MPI_BYTE, 3, MPI_COMM_WORLD);
    MPI_Scatter(out, 50, MPI_BYTE, in, 50, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Allgather(out, 60, MPI_BYTE, in, 60, MPI_BYTE, MPI_COMM_WORLD);
    MPI_Alltoall(out, 70, MPI_BYTE, in, 70, MPI_BYTE, MPI_COMM_WORLD);
    MPI_Gatherv(out, counts[rank], MPI_BYTE, in, counts, starts, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Scatterv(out, counts, starts, MPI_BYTE, in, counts[rank], MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Alltoallv(out, ones, starts, MPI_BYTE, in, ones, starts, MPI_BYTE, MPI_COMM_WORLD);
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

/* Rank 0 of a half is its higher world rank. */
static void halves(void) {
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    if (rank >= 2) MPI_Send(out, LARGE, MPI_BYTE, 1, REVERSED, half);
    if (rank < 2) MPI_Recv(in, LARGE, MPI_BYTE, 0, REVERSED, half, MPI_STATUS_IGNORE);
    for (int i = 0; i <= rank % 2; i++) MPI_Barrier(half);
    MPI_Comm_free(&half);
}

static void unrecorded(void) {
    MPI_Irecv(in, SMALL, MPI_BYTE, previous, POLLED, MPI_COMM_WORLD, &requests[0]);
    MPI_Send(out, SMALL, MPI_BYTE, next, POLLED, MPI_COMM_WORLD);
    for (int done = 0; !done;) MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);

    MPI_Send_init(out, LARGE, MPI_BYTE, next, PERSISTENT, MPI_COMM_WORLD, &requests[0]);
    MPI_Start(&requests[0]);
    MPI_Recv(in, LARGE, MPI_BYTE, previous, PERSISTENT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[0]);
}

static void output(void) {
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "replay.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, (MPI_Offset)rank * LARGE, out, LARGE, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    next = (rank + 1) % RANKS, previous = (rank + RANKS - 1) % RANKS;
    rings();
    wildcards();
    collectives();
    halves();
    unrecorded();
    output();
    return MPI_Finalize();
}
