/* Writes 100 bytes to each of very many files or datasets, or from each of very many short processes.
 * Usage: load files|datasets|processes COUNT
 */
#include <fcntl.h>
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char data[100];

static int write_file(long number) {
    char name[32];
    snprintf(name, sizeof name, "file_%07ld.dat", number);
    int file = open(name, O_WRONLY | O_CREAT, 0644);
    return write(file, data, sizeof data) == sizeof data && close(file) == 0 && unlink(name) == 0;
}

static int write_dataset(hid_t file, long number) {
    char name[32];
    snprintf(name, sizeof name, "d%07ld", number);
    hid_t space = H5Screate_simple(1, (hsize_t[]){sizeof data}, NULL);
    hid_t dataset = H5Dcreate2(file, name, H5T_NATIVE_CHAR, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0 && H5Dclose(dataset) >= 0 &&
           H5Sclose(space) >= 0;
}

/* The child runs a program, as the commands of a script do. */
static int run_process(void) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        dup2(open("process.dat", O_WRONLY | O_CREAT, 0644), STDOUT_FILENO);
        _exit(execlp("dd", "dd", "if=/dev/zero", "bs=100", "count=1", "status=none", NULL));
    }
    return waitpid(child, &status, 0) == child && status == 0;
}

/* In HDF5's oldest format, each new name in a large group takes longer than the last. */
static hid_t create_file(void) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST);
    return H5Fcreate("data.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
}

int main(int argc, char **argv) {
    int has_datasets = !strcmp(argv[1], "datasets"), has_files = !strcmp(argv[1], "files");
    hid_t file = has_datasets ? create_file() : 0;
    for (long i = 0; i < atol(argv[2]); i++)
        if (!(has_datasets ? write_dataset(file, i) : has_files ? write_file(i) : run_process())) return 1;
    return has_datasets && H5Fclose(file) < 0;
}
