/* Each step makes a group with one attribute. Prints the nanoseconds per step. Usage: metadata FILE STEPS */
#include "bench.h"

int main(int argc, char **argv) {
    start();
    long steps = atol(argv[2]);
    hid_t file = create_file(argv[1]), scalar = H5Screate(H5S_SCALAR);
    double began = MPI_Wtime();
    for (long step = 0; step < steps; step++) {
        char name[32];
        snprintf(name, sizeof name, "step%ld", step);
        hid_t group = must(H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
        hid_t attribute = must(H5Acreate2(group, "step", H5T_NATIVE_LONG, scalar, H5P_DEFAULT, H5P_DEFAULT));
        must(H5Awrite(attribute, H5T_NATIVE_LONG, &step));
        H5Aclose(attribute), H5Gclose(group);
    }
    must(H5Fclose(file));
    print_pace(began, steps);
    return MPI_Finalize();
}
