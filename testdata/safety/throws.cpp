// Throws three times through a traced call: from an MPI error handler, and from HDF5's error and iteration callbacks.
#include "../programs/ledger.h"
#include <hdf5.h>

static void on_mpi_error(MPI_File *, int *, ...) { throw 1; }
static herr_t on_hdf5_error(hid_t, void *) { throw 2; }
static herr_t on_link(hid_t, const char *, const H5L_info_t *, void *) { throw 4; }

template <typename Work> static int thrown_by(Work work) {
    try {
        work();
    } catch (int number) {
        return number;
    }
    return 0;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Errhandler handler;
    MPI_File raw;
    MPI_File_create_errhandler(on_mpi_error, &handler);
    MPI_File_open(MPI_COMM_SELF, "raw.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &raw);
    MPI_File_set_errhandler(raw, handler);
    int caught = thrown_by([&] { MPI_File_write_at(raw, 0, "", -1, MPI_BYTE, MPI_STATUS_IGNORE); });
    MPI_File_write_at(raw, 0, "12345", 5, MPI_BYTE, MPI_STATUS_IGNORE);

    hid_t file = H5Fcreate("links.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    H5Gclose(H5Gcreate2(file, "group", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    H5Eset_auto2(H5E_DEFAULT, on_hdf5_error, nullptr);
    caught += thrown_by([] { H5Fopen("missing.h5", H5F_ACC_RDONLY, H5P_DEFAULT); });
    H5Fflush(file, H5F_SCOPE_LOCAL);
    // HDF5 is of no use after this.
    caught += thrown_by([&] { H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, nullptr, on_link, nullptr); });
    printf("caught %d\n", caught), fflush(stdout);
    _exit(0);
}
