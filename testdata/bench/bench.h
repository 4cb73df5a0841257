/* What the benchmark's MPI workloads share. */
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, ranks;

static inline void start(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

static inline hid_t must(hid_t result) {
    if (result < 0) MPI_Abort(MPI_COMM_WORLD, 1);
    return result;
}

static inline hid_t create_file(const char *name) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    hid_t file = must(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    H5Pclose(access);
    return file;
}

/* One rank's share of a dataset. */
struct slab {
    hid_t dataset, memory, disk;
    void *data;
};

static inline struct slab create_slab(hid_t file, hsize_t bytes) {
    hsize_t whole = bytes * ranks, first = bytes * rank;
    struct slab slab = {.data = calloc(bytes, 1)};
    slab.memory = H5Screate_simple(1, &bytes, NULL);
    slab.disk = H5Screate_simple(1, &whole, NULL);
    slab.dataset = must(H5Dcreate2(file, "data", H5T_NATIVE_CHAR, slab.disk, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    H5Sselect_hyperslab(slab.disk, H5S_SELECT_SET, &first, NULL, &bytes, NULL);
    return slab;
}

static inline void write_slab(struct slab *slab) {
    must(H5Dwrite(slab->dataset, H5T_NATIVE_CHAR, slab->memory, slab->disk, H5P_DEFAULT, slab->data));
}

static inline void print_pace(double began, long steps) {
    if (rank == 0) printf("%.0f\n", (MPI_Wtime() - began) / steps * 1e9);
}
