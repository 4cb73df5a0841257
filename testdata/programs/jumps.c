/* Leaves traced calls by longjmp, more often than the kernel nests return probes, and forks inside one. */
#include "ledger.h"
#include <hdf5.h>
#include <setjmp.h>
#include <sys/wait.h>

static jmp_buf back;
static pid_t child;

static herr_t jump(hid_t stack, void *unused) { longjmp(back, 1); }

static herr_t split(hid_t stack, void *unused) { return child = fork(), 0; }

static void write_plainly(const char *name) {
    int fd = open(name, O_WRONLY | O_CREAT, 0644);
    MUST(pwrite(fd, "12345", 5, 0) == 5);
    close(fd);
}

static void write_dataset(const char *name) {
    static char data[1 << 17];
    hsize_t size = sizeof data;
    hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), space = H5Screate_simple(1, &size, NULL);
    hid_t dataset = H5Dcreate2(file, "data", H5T_NATIVE_CHAR, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    for (int i = 0; i < 3; i++) MUST(H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0);
    H5Dclose(dataset), H5Fclose(file);
}

int main(void) {
    /* The child must not find HDF5's lock taken, so the fork comes before the jumps. */
    H5Eset_auto2(H5E_DEFAULT, split, NULL);
    H5Fopen("missing.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    if (child == 0) {
        write_plainly("child.dat");
        _exit(0);
    }
    int status;
    MUST(waitpid(child, &status, 0) == child && status == 0);

    H5Eset_auto2(H5E_DEFAULT, jump, NULL);
    for (volatile int i = 0; i < 100; i++)
        if (!setjmp(back)) H5Fopen("missing.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    /* From main itself: this stack pointer is above that of the abandoned calls. */
    int fd = open("after.dat", O_WRONLY | O_CREAT, 0644);
    MUST(pwrite(fd, "12345", 5, 0) == 5);
    write_dataset("after.h5");
    return 0;
}
