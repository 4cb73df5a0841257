/* Three threads at once: one writes a dataset, one reads another, and one calls pwrite. */
#include "ledger.h"
#include <hdf5.h>
#include <pthread.h>

enum { CALLS = 500, BYTES = 1 << 17 };

static pthread_barrier_t start;

static hid_t create(const char *name) {
    static char zeros[BYTES];
    hsize_t size = BYTES;
    hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), space = H5Screate_simple(1, &size, NULL);
    hid_t dataset = H5Dcreate2(file, name, H5T_NATIVE_CHAR, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    MUST(H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, zeros) >= 0);
    return dataset;
}

static void *writer(void *dataset) {
    static char data[BYTES];
    pthread_barrier_wait(&start);
    for (int i = 1; i < CALLS; i++) H5Dwrite(*(hid_t *)dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, data);
    return NULL;
}

static void *reader(void *dataset) {
    static char data[BYTES];
    pthread_barrier_wait(&start);
    for (int i = 0; i < CALLS; i++) H5Dread(*(hid_t *)dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, data);
    return NULL;
}

int main(void) {
    static char data[BYTES];
    hid_t written = create("written"), read = create("read");
    pthread_t threads[2];
    pthread_barrier_init(&start, NULL, 3);
    pthread_create(&threads[0], NULL, writer, &written);
    pthread_create(&threads[1], NULL, reader, &read);
    int fd = open("plain", O_WRONLY | O_CREAT, 0644);
    pthread_barrier_wait(&start);
    for (int i = 0; i < CALLS; i++) MUST(pwrite(fd, data, BYTES, 0) == BYTES), usleep(50);
    pthread_join(threads[0], NULL), pthread_join(threads[1], NULL);
    return 0;
}
