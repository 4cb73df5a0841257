/* Every rank opens the same 300 groups for itself. Cured, one rank reads and HDF5 broadcasts. */
#include <hdf5.h>

#include "workload.h"

enum { GROUPS = 300 };

static void visit_groups(hid_t file, hid_t opening) {
    for (int i = 0; i < GROUPS; i++) {
        char name[16];
        snprintf(name, sizeof name, "g%d", i);
        hid_t group = opening == H5P_DEFAULT ? H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)
                                             : H5Gopen2(file, name, opening);
        MUST(H5Gclose(group) >= 0);
    }
    H5Fclose(file);
}

int main(int argc, char **argv) {
    start_mpi();
    hid_t fapl = H5Pcreate(H5P_FILE_ACCESS), opening = H5Pcreate(H5P_GROUP_ACCESS);
    H5Pset_fapl_mpio(fapl, MPI_COMM_WORLD, MPI_INFO_NULL);
    if (rank == 0) visit_groups(H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), H5P_DEFAULT);
    MPI_Barrier(MPI_COMM_WORLD);
    CURE;
    /* HDF5 1.10.8 does not pass the setting on from the file. */
    H5Pset_all_coll_metadata_ops(opening, CURED);
    visit_groups(H5Fopen(argv[1], H5F_ACC_RDONLY, fapl), opening);
    return MPI_Finalize();
}
