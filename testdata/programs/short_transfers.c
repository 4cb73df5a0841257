/* On two ranks: transfers that move less than they ask for. Each case has a file of its own, and each rank of
 * a case on MPI_COMM_SELF too. */
#include "ledger.h"
#include <mpi.h>
#include <signal.h>
#include <sys/resource.h>

enum { FILE_SIZE = 1000, ASKED = 1 << 20, ROOM = 1 << 19 };
static char data[ASKED];
static int rank;

static MPI_File open_file(const char *name, MPI_Comm group, int size) {
    char path[64];
    MPI_File file;
    snprintf(path, sizeof path, "%s.%d", name, group == MPI_COMM_SELF ? rank : 0);
    int descriptor = open(path, O_WRONLY | O_CREAT, 0644);
    MUST(!ftruncate(descriptor, size) && !close(descriptor));
    MPI_Barrier(group);
    MUST(!MPI_File_open(group, path, MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    return file;
}

/* The file shows 100 bytes of every 200. */
static MPI_File strided(MPI_File file) {
    MPI_Datatype block, spaced;
    MPI_Type_contiguous(100, MPI_BYTE, &block);
    MPI_Type_create_resized(block, 0, 200, &spaced);
    MPI_Type_commit(&spaced);
    MUST(!MPI_File_set_view(file, 0, MPI_BYTE, spaced, "native", MPI_INFO_NULL));
    MPI_Type_free(&spaced), MPI_Type_free(&block);
    return file;
}

static void read_past_the_end(int nonblocking_size) {
    MPI_Status status;
    MPI_Request request;
    MPI_File file = open_file("ignored", MPI_COMM_SELF, FILE_SIZE);
    MPI_File_read_at(file, 0, data, ASKED, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);

    file = open_file("status", MPI_COMM_SELF, FILE_SIZE);
    MPI_File_read(file, data, ASKED, MPI_BYTE, &status);
    MPI_File_close(&file);

    file = open_file("nonblocking", MPI_COMM_SELF, nonblocking_size);
    MPI_File_iread_at(file, 0, data, ASKED, MPI_BYTE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);

    file = strided(open_file("strided", MPI_COMM_SELF, FILE_SIZE));
    MPI_File_read_at(file, 0, data, 600, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);

    /* The ranks' ranges overlap, so that one reads for both. */
    file = open_file("collective", MPI_COMM_WORLD, FILE_SIZE);
    MPI_File_read_at_all(file, rank * 400, data, ASKED, MPI_BYTE, &status);
    MPI_File_close(&file);
}

/* Data sieving reads past the end of the file before it writes, and reads the holes too. */
static void sieve(void) {
    MPI_File file = strided(open_file("sieved", MPI_COMM_SELF, 0));
    MPI_File_write_at(file, 0, data, 5000, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, data, 5000, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

/* A limit on the size of files cuts a write short as a full disk does. */
static void write_without_room(void) {
    struct rlimit old, limit;
    MPI_File file = open_file("full", MPI_COMM_SELF, 0);
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &old);
    limit = (struct rlimit){ROOM, old.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
    MPI_File_write_at(file, 0, data, ASKED, MPI_BYTE, MPI_STATUS_IGNORE);
    setrlimit(RLIMIT_FSIZE, &old);
    MPI_File_close(&file);
}

/* Rank 1 receives messages of 8 bytes: two blocking ones and six nonblocking ones, each kind once without status. */
static void receive_into_large_buffers(void) {
    enum { MESSAGES = 8, SLICE = ASKED / 4 };
    MPI_Status statuses[2];
    MPI_Request requests[2];
    int index;
    for (int i = 0; rank == 0 && i < MESSAGES; i++) MPI_Send(data, 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    if (rank == 0) return;
    MPI_Recv(data, SLICE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, statuses);
    MPI_Recv(data, SLICE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 2; i++) MPI_Irecv(data + i * SLICE, SLICE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
        if (round == 0) MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_Wait(&requests[1], statuses);
        if (round == 1) MPI_Waitall(2, requests, statuses);
        if (round == 2) MPI_Waitany(2, requests, &index, statuses), MPI_Waitany(2, requests, &index, statuses);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* Open MPI's own MPI-IO never finishes a nonblocking read past the end, so any argument makes that file long. */
    read_past_the_end(argc > 1 ? ASKED : FILE_SIZE);
    sieve();
    write_without_room();
    receive_into_large_buffers();
    return MPI_Finalize();
}
