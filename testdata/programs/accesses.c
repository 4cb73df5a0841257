/* Uses a file for each pattern of access. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { BLOCK = 512, BLOCKS = 100, THREADS = 3, SCATTERED = 20000 };

static char block[BLOCK];

static int create(const char *name) { return open(name, O_RDWR | O_CREAT | O_TRUNC, 0644); }

static void put(int file, long size, long offset) {
    if (pwrite(file, block, size, offset) != size) exit(1);
}

static void get(int file, long size, long offset) {
    if (pread(file, block, size, offset) != size) exit(1);
}

static void *write_own_blocks(void *thread) {
    int file = open("threads", O_WRONLY);
    for (long i = 0; i < BLOCKS; i++) put(file, BLOCK, (i * THREADS + (long)thread) * BLOCK);
    return NULL;
}

int main(void) {
    /* Records of a header and a body, and then three passes over the first 10 bytes of each. */
    int file = create("records");
    for (long i = 0; i < BLOCKS; i++)
        if (write(file, block, 12) != 12 || write(file, block, 500) != 500) return 1;
    for (int pass = 0; pass < 3; pass++)
        for (long i = 0; i < BLOCKS; i++) get(file, 10, i * BLOCK);

    /* Backwards, and each write covers half of the one before. */
    file = create("overlapping");
    for (long i = BLOCKS - 1; i >= 0; i--) put(file, BLOCK, i * BLOCK / 2);

    put(create("threads"), BLOCK, THREADS * BLOCKS * BLOCK);
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, write_own_blocks, (void *)i);
    for (long i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);

    /* More irregular reads than are followed one by one. The squares take 51 values. */
    file = create("scattered");
    put(file, BLOCK, 0);
    for (long i = 0; i < SCATTERED; i++) get(file, 2, i * i % 101 * 2);
    return 0;
}
