/* Sends round a ring in every way and over every kind of communicator, on four ranks.
 * A message holds its sender's world rank, so that the receiver can note "FROM TO BYTES".
 */
#include "ledger.h"
#include <mpi.h>

static int world_rank, count = 1, out[4096], in[4096];
static MPI_Status status;

static void received(void) {
    int bytes;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    NOTE("%d %d %d\n", in[0], world_rank, bytes);
}

/* No two rings have the same message size, so a message in the wrong cell shows. */
static void ring(MPI_Comm comm) {
    int rank, size;
    count += 7;
    if (comm == MPI_COMM_NULL) return;
    MPI_Comm_rank(comm, &rank), MPI_Comm_size(comm, &size);
    MPI_Sendrecv(out, count + world_rank, MPI_INT, (rank + 1) % size, 0, in, 4096, MPI_INT, MPI_ANY_SOURCE, 0, comm,
                 &status);
    received();
    if (comm != MPI_COMM_WORLD && comm != MPI_COMM_SELF) MPI_Comm_free(&comm);
}

#define DERIVED(constructor, ...)                                                                                      \
    do {                                                                                                               \
        MPI_Comm comm;                                                                                                 \
        constructor(__VA_ARGS__, &comm);                                                                               \
        ring(comm);                                                                                                    \
    } while (0)

static void communicators(void) {
    MPI_Comm reversed, grid;
    MPI_Group everyone, some, others;
    ring(MPI_COMM_WORLD), ring(MPI_COMM_SELF);
    DERIVED(MPI_Comm_dup, MPI_COMM_WORLD);
    DERIVED(MPI_Comm_split, MPI_COMM_WORLD, world_rank % 2, 0);
    DERIVED(MPI_Comm_split, MPI_COMM_WORLD, world_rank / 2, 0);
    DERIVED(MPI_Comm_split, MPI_COMM_WORLD, world_rank ? 0 : MPI_UNDEFINED, -world_rank);
    DERIVED(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -world_rank, MPI_INFO_NULL);

    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &reversed);
    DERIVED(MPI_Comm_dup, reversed);
    DERIVED(MPI_Comm_split, reversed, world_rank == 1, 0);
    MPI_Comm_group(reversed, &everyone);
    MPI_Group_incl(everyone, 3, (int[]){2, 0, 3}, &some);
    MPI_Group_excl(everyone, 1, (int[]){1}, &others);
    DERIVED(MPI_Comm_create, reversed, some);
    DERIVED(MPI_Comm_create, reversed, others);

    MPI_Cart_create(reversed, 2, (int[]){2, 2}, (int[]){0, 0}, 0, &grid);
    DERIVED(MPI_Cart_sub, grid, (int[]){1, 0});
    DERIVED(MPI_Cart_sub, grid, (int[]){0, 1});
    ring(grid), ring(reversed);
}

/* The receive is posted first, as the ready mode demands. */
#define SEND(...)                                                                                                      \
    do {                                                                                                               \
        MPI_Request receive;                                                                                           \
        MPI_Irecv(in, 4096, MPI_INT, previous, 1, MPI_COMM_WORLD, &receive);                                           \
        MPI_Barrier(MPI_COMM_WORLD);                                                                                   \
        __VA_ARGS__;                                                                                                   \
        MPI_Wait(&receive, &status);                                                                                   \
        received();                                                                                                    \
    } while (0)
#define TO_NEXT(count) out, count, MPI_INT, next, 1, MPI_COMM_WORLD

static void modes(void) {
    static char buffer[1 << 16];
    int next = (world_rank + 1) % 4, previous = (world_rank + 3) % 4;
    MPI_Request request;
    MPI_Buffer_attach(buffer, sizeof buffer);
    SEND(MPI_Send(TO_NEXT(1)));
    SEND(MPI_Ssend(TO_NEXT(200)));
    SEND(MPI_Rsend(TO_NEXT(300)));
    SEND(MPI_Bsend(TO_NEXT(400)));
    SEND(MPI_Isend(TO_NEXT(500), &request), MPI_Wait(&request, &status));
    SEND(MPI_Issend(TO_NEXT(4000), &request), MPI_Waitall(1, &request, &status));

    MPI_Send_init(TO_NEXT(700), &request);
    for (int i = 0; i < 3; i++) SEND(MPI_Start(&request), MPI_Wait(&request, &status));
    SEND(MPI_Startall(1, &request), MPI_Wait(&request, &status));
    MPI_Request_free(&request);

    /* A send to MPI_PROC_NULL is no message. It is the largest here, so it would show. */
    MPI_Send(out, 4096, MPI_INT, MPI_PROC_NULL, 1, MPI_COMM_WORLD);

    /* No other call in this program tells a tracer the size of this type. */
    MPI_Datatype strided;
    MPI_Type_vector(10, 3, 5, MPI_INT, &strided), MPI_Type_commit(&strided);
    SEND(MPI_Send(out, 2, strided, next, 1, MPI_COMM_WORLD));
    MPI_Type_free(&strided);
}

static void others(void) {
    int next = (world_rank + 1) % 4, found, *memory;
    MPI_Win window;
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 10, MPI_INT, next, 0, 10, MPI_INT, window);
    MPI_Get(in, 20, MPI_INT, next, 100, 20, MPI_INT, window);
    MPI_Accumulate(out, 30, MPI_INT, next, 200, 30, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_Bcast(in, 50, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Allreduce(out, in, 60, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    int sent[] = {1, 2, 3, 4}, own = world_rank + 1, got[] = {own, own, own, own}, starts[] = {0, 10, 20, 30};
    MPI_Alltoallv(out, sent, starts, MPI_INT, in, got, starts, MPI_INT, MPI_COMM_WORLD);
    MPI_Reduce_scatter(out, in, sent, MPI_SHORT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &found, &status);

    /* Interleaved, so that ROMIO exchanges the data in messages of its own. */
    MPI_File file;
    MPI_Datatype view;
    MPI_Type_vector(100, 1, 4, MPI_INT, &view), MPI_Type_commit(&view);
    MPI_File_open(MPI_COMM_WORLD, "woven.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 4 * world_rank, MPI_INT, view, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, out, 100, MPI_INT, &status);
    MPI_File_close(&file), MPI_Type_free(&view);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    out[0] = world_rank;
    communicators(), modes(), others();
    return MPI_Finalize();
}
