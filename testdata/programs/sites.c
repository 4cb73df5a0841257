/* Writes from three lines, by a system call, by stdio and by HDF5. A test finds each line by its comment. */
#include <fcntl.h>
#include <hdf5.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { STEPS = 4000 };

static inline __attribute__((always_inline)) int save_byte(int descriptor) {
    return write(descriptor, "x", 1) != 1; /* site: save_byte */
}

__attribute__((noinline)) int save_line(FILE *stream, int step) {
    return fprintf(stream, "%d\n", step) < 0 || fflush(stream); /* site: save_line */
}

__attribute__((noinline)) int save_value(hid_t dataset, int step) {
    return H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &step) < 0; /* site: save_value */
}

static int descriptor, failed;
static FILE *stream;
static hid_t dataset;

enum { BYTE = 1, LINE = 2, VALUE = 4 };

static void *save_steps(void *which) {
    for (int step = 0; step < STEPS; step++) {
        if ((long)which & BYTE) failed |= save_byte(descriptor);
        if ((long)which & LINE) failed |= save_line(stream, step);
        if ((long)which & VALUE) failed |= save_value(dataset, step);
    }
    return NULL;
}

int main(void) {
    descriptor = open("bytes.dat", O_WRONLY | O_CREAT, 0644);
    stream = fopen("lines.txt", "w");
    hid_t file = H5Fcreate("value.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    dataset = H5Dcreate2(file, "value", H5T_NATIVE_INT, H5Screate(H5S_SCALAR), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    /* Samples thin out with a thread's time. In a thread of its own, a line has some however long the others took. */
    for (long which = BYTE; which <= VALUE; which *= 2) {
        pthread_t thread;
        failed |= pthread_create(&thread, NULL, save_steps, (void *)which) || pthread_join(thread, NULL);
    }
    save_steps((void *)(BYTE | LINE | VALUE));
    failed |= system("sh await-snapshot");
    return failed || H5Dclose(dataset) < 0 || H5Fclose(file) < 0 || fclose(stream) || close(descriptor);
}
