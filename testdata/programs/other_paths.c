/* Writes 4096 bytes to the file "out" without calling write.
 * Usage: other_paths stdio|mmap|io_uring
 */
#include "ledger.h"
#include <linux/io_uring.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static char data[4096];

static void by_stdio(void) {
    FILE *file = fopen("out", "w+");
    for (int i = 0; i < 32; i++) MUST(fwrite(data, 8, 16, file) == 16);
    MUST(fflush(file) == 0 && fseek(file, 96, SEEK_SET) == 0 && fread(data, 4, 1024, file) == 1000);
    fclose(file);
}

static void *map(int fd, size_t size, off_t offset) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    MUST(memory != MAP_FAILED);
    return memory;
}

static void by_mmap(int fd) {
    MUST(ftruncate(fd, sizeof data) == 0);
    memset(map(fd, sizeof data, 0), 1, sizeof data);
}

static void by_io_uring(int fd) {
    struct io_uring_params layout = {0};
    int ring = syscall(SYS_io_uring_setup, 1, &layout);
    if (ring < 0) exit(77);
    char *queue = map(ring, layout.sq_off.array + sizeof(unsigned), IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = map(ring, sizeof *entry, IORING_OFF_SQES);
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_WRITE, .fd = fd, .addr = (size_t)data, .len = sizeof data};
    *(unsigned *)(queue + layout.sq_off.tail) = 1;
    MUST(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
}

int main(int argc, char **argv) {
    if (!strcmp(argv[1], "stdio")) return by_stdio(), 0;
    int fd = open("out", O_RDWR | O_CREAT, 0644);
    strcmp(argv[1], "mmap") ? by_io_uring(fd) : by_mmap(fd);
    return 0;
}
