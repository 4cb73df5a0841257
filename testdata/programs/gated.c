/* Opens two HDF5 files, an MPI file and a plain file, and then does what the lines on rank 0's input say:
 *   write N   N times: 4 KiB from each rank to a.h5:/fields/density, b.h5:/other, raw.dat and its plain.R
 *   hang      all but rank 0 enter a collective H5Dwrite; rank 0 follows after the next line
 *   barrier   the same with MPI_Barrier
 *   spin      writes to a.h5 until the file "stop" exists
 * Rank 0 prints "done K" after the Kth line. Between lines, the others sleep outside any traced call. */
#include <fcntl.h>
#include <hdf5.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BYTES = 4096 };

static int rank, size;
static char data[BYTES];
static hid_t memory, space, collective;

static void require(int ok) {
    if (!ok) MPI_Abort(MPI_COMM_WORLD, 1);
}

static hid_t create_file(const char *name) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    return H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access);
}

static hid_t create_dataset(hid_t place, const char *name) {
    return H5Dcreate2(place, name, H5T_NATIVE_CHAR, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
}

static void write_dataset(hid_t dataset, hid_t transfer) {
    require(H5Dwrite(dataset, H5T_NATIVE_CHAR, memory, space, transfer, data) >= 0);
}

static void say(const char *word, int number) {
    if (rank == 0) printf("%s %d\n", word, number), fflush(stdout);
}

static void share_line(char line[32]) {
    if (rank == 0 && !fgets(line, 32, stdin)) line[0] = 0;
    MPI_Request request;
    MPI_Ibcast(line, 32, MPI_CHAR, 0, MPI_COMM_WORLD, &request);
    for (int arrived = 0; MPI_Test(&request, &arrived, MPI_STATUS_IGNORE), !arrived;) usleep(5000);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    hsize_t mine = BYTES, all = (hsize_t)BYTES * size, start = (hsize_t)BYTES * rank;
    memory = H5Screate_simple(1, &mine, NULL), space = H5Screate_simple(1, &all, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &mine, NULL);
    collective = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_dxpl_mpio(collective, H5FD_MPIO_COLLECTIVE);

    hid_t a = create_file("a.h5"), b = create_file("b.h5");
    hid_t fields = H5Gcreate2(a, "fields", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    hid_t density = create_dataset(fields, "density"), other = create_dataset(b, "other");
    MPI_File raw;
    require(!MPI_File_open(MPI_COMM_WORLD, "raw.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &raw));
    char line[32];
    snprintf(line, sizeof line, "plain.%d", rank);
    int plain = open(line, O_CREAT | O_WRONLY, 0644);
    MPI_Barrier(MPI_COMM_WORLD);
    say("done", 0);

    for (int count = 1; share_line(line), line[0]; count++) {
        for (int i = strncmp(line, "write", 5) ? 0 : atoi(line + 5); i > 0; i--) {
            write_dataset(density, collective);
            write_dataset(other, H5P_DEFAULT);
            require(!MPI_File_write_at_all(raw, start, data, BYTES, MPI_CHAR, MPI_STATUS_IGNORE));
            require(pwrite(plain, data, BYTES, 0) == BYTES);
        }
        int hangs = !strcmp(line, "hang\n"), spins = !strcmp(line, "spin\n");
        if (hangs || spins || !strcmp(line, "barrier\n")) {
            /* Every rank has its orders once this is printed. A barrier here could be taken for the one below. */
            MPI_Allreduce(MPI_IN_PLACE, &hangs, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
            say("begun", count);
            if (rank == 0 && !spins) require(fgets(line, sizeof line, stdin) != NULL);
        }
        if (hangs) write_dataset(density, collective);
        while (spins && access("stop", F_OK)) write_dataset(density, H5P_DEFAULT);
        MPI_Barrier(MPI_COMM_WORLD);
        say("done", count);
    }
    H5Dclose(create_dataset(fields, "late"));
    H5Dclose(density), H5Dclose(other), H5Gclose(fields), H5Fclose(a), H5Fclose(b);
    MPI_File_close(&raw);
    return MPI_Finalize();
}
