/* Makes every kind of file system call on files in the folder "data", from every part of a rank's life. */
#define _GNU_SOURCE
#include "ledger.h"
#include <mpi.h>
#include <pthread.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

static char data[8192];

static int create(const char *name) {
    int fd = open(name, O_RDWR | O_CREAT, 0644);
    MUST(fd >= 0);
    return fd;
}

static void put(int fd, int bytes) { MUST(write(fd, data, bytes) == bytes); }

static void *write_file(void *name) {
    int fd = create(name);
    put(fd, 123);
    close(fd);
    return NULL;
}

static void transfers(void) {
    struct iovec parts[] = {{data, 100}, {data, 11}};
    int fd = create("data/forms");
    put(fd, 4096);
    MUST(pwrite(fd, data, 200, 5000) == 200 && writev(fd, parts, 2) == 111);
    MUST(pwritev(fd, parts, 2, 6000) == 111 && pwritev2(fd, parts, 1, 7000, RWF_DSYNC) == 100);
    MUST(lseek(fd, 0, SEEK_SET) == 0 && read(fd, data, 300) == 300 && readv(fd, parts, 2) == 111);
    MUST(preadv(fd, parts, 2, 10) == 111 && preadv2(fd, parts, 1, 10, RWF_HIPRI) == 100);
    MUST(pread(fd, data, 1000, 7050) == 50 && pread(fd, data, 1000, 7100) == 0);

    int copy = create("data/copy");
    MUST(copy_file_range(fd, NULL, copy, NULL, 700, 0) == 700 && sendfile(copy, fd, NULL, 800) == 800);
    close(copy), close(fd);
}

static void metadata(void) {
    struct stat status;
    struct statx extended;
    int fd = create("data/old");
    MUST(ftruncate(fd, 100) == 0 && fallocate(fd, 0, 0, 200) == 0 && truncate("data/old", 50) == 0);
    MUST(fsync(fd) == 0 && fdatasync(fd) == 0 && fstat(fd, &status) == 0 && stat("data/old", &status) == 0);
    MUST(statx(AT_FDCWD, "data/old", 0, STATX_SIZE, &extended) == 0);
    close(fd);
    MUST(rename("data/old", "data/new") == 0 && unlink("data/new") == 0);

    int folder = open("data", O_RDONLY | O_DIRECTORY);
    fd = openat(folder, "relative", O_WRONLY | O_CREAT, 0644);
    put(fd, 17);
    MUST(read(fd, data, 1) < 0 && open("data/missing", O_RDONLY) < 0 && unlinkat(folder, "relative", 0) == 0);
    close(fd), close(folder);
}

/* A descriptor's number is reused for a file, a pipe and a socket in turn. */
static void descriptors(void) {
    int fd = create("data/duplicated"), other = create("data/replaced"), copy = dup(fd), ends[2];
    int high = fcntl(fd, F_DUPFD, 200);
    put(other, 1);
    dup2(fd, other);
    close(fd);
    put(copy, 20), put(other, 300), put(high, 4000);
    close(copy), close(other), close(high);
    MUST(pipe(ends) == 0);
    put(ends[1], 5), close(ends[0]), close(ends[1]);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    put(ends[0], 5), close(ends[0]), close(ends[1]);
}

static void children(const char *self) {
    int fd = create("data/inherited"), status;
    if (fork() == 0) {
        put(fd, 50);
        write_file("data/forked");
        dup2(fd, 100);
        execl(self, self, "executed", NULL);
        _exit(1);
    }
    MUST(wait(&status) > 0 && status == 0);
    close(fd);
    pthread_t thread;
    pthread_create(&thread, NULL, write_file, "data/threaded");
    pthread_join(thread, NULL);
}

int main(int argc, char **argv) {
    if (argc > 1) return put(100, 600), 0;
    int rank;
    write_file("data/before_init");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) transfers(), metadata(), descriptors(), children(argv[0]);
    MPI_Finalize();
    write_file("data/after_finalize");
    return 0;
}
