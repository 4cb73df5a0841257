/* Uses Linux AIO and io_uring on the file "data", in ways that fio does not. Exits with 77 if the kernel forbids them.
 * Usage: queues [pipe]    where "pipe" keeps io_uring to a pipe

 */
#include "ledger.h"
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static char buffer[8192];

/* Four writes of 1,000 bytes from one control block, a read that meets the end, and one that the kernel refuses. */
static void use_aio(int file) {
    aio_context_t context = 0;
    struct io_event events[5];
    struct iocb block = {.aio_lio_opcode = IOCB_CMD_PWRITE, .aio_fildes = file, .aio_buf = (size_t)buffer};
    if (syscall(SYS_io_setup, 8, &context)) exit(77);
    for (block.aio_nbytes = 1000; block.aio_offset < 4000; block.aio_offset += 1000)
        MUST(syscall(SYS_io_submit, context, 1, &(struct iocb *){&block}) == 1);
    MUST(syscall(SYS_io_getevents, context, 4, 4, events, NULL) == 4);

    struct iovec halves[] = {{buffer, 4096}, {buffer + 4096, 4096}};
    struct iocb read = {
        .aio_lio_opcode = IOCB_CMD_PREADV, .aio_fildes = file, .aio_buf = (size_t)halves, .aio_nbytes = 2};
    struct iocb refused = read;
    refused.aio_reserved2 = 1;
    MUST(syscall(SYS_io_submit, context, 2, (struct iocb *[]){&read, &refused}) == 1);
    MUST(syscall(SYS_io_getevents, context, 1, 5, events, NULL) == 1 && events[0].res == 4000);
    MUST(syscall(SYS_io_destroy, context) == 0);
}

static struct io_uring_params layout;
static struct io_uring_sqe *entries;
static char *rings;
static int ring;

static volatile unsigned *word(unsigned offset) { return (unsigned *)(rings + offset); }

static void add(struct io_uring_sqe entry) {
    unsigned index = *word(layout.sq_off.tail) % layout.sq_entries;
    entry.user_data = index;
    entries[index] = entry, word(layout.sq_off.array)[index] = index;
    ++*word(layout.sq_off.tail);
}

static void run(unsigned count) {
    MUST(syscall(SYS_io_uring_enter, ring, count, 0, 0, NULL, 0) == count);
    /* A timer ends the wait early. */
    while (*word(layout.cq_off.tail) != *word(layout.cq_off.head) + count)
        syscall(SYS_io_uring_enter, ring, 0, count, IORING_ENTER_GETEVENTS, NULL, 0);
    *word(layout.cq_off.head) += count;
}

static void use_uring(int file, int pipe_only) {
    int ends[2], read_only = open("data", O_RDONLY);
    if ((ring = syscall(SYS_io_uring_setup, 8, &layout)) < 0) exit(77);
    int access = PROT_READ | PROT_WRITE;
    rings = mmap(NULL, layout.sq_off.array + 8 * sizeof(unsigned), access, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    entries = mmap(NULL, 8 * sizeof *entries, access, MAP_SHARED, ring, IORING_OFF_SQES);
    MUST(rings != MAP_FAILED && entries != MAP_FAILED && pipe(ends) == 0);
    struct io_uring_sqe write = {.opcode = IORING_OP_WRITE, .fd = ends[1], .addr = (size_t)buffer, .len = 500};

    /* A pipe is no stored file, so this is no I/O. */
    add(write);
    run(1);
    if (pipe_only) return;

    /* The write waits for a timer of 0.2 s, and the sync for the write. */
    struct __kernel_timespec pause = {.tv_nsec = 200000000};
    add((struct io_uring_sqe){
        .opcode = IORING_OP_TIMEOUT, .flags = IOSQE_IO_HARDLINK, .addr = (size_t)&pause, .len = 1});
    write.fd = file, write.flags = IOSQE_IO_LINK;
    add(write);
    add((struct io_uring_sqe){.opcode = IORING_OP_FSYNC, .fd = file});
    run(3);

    /* A registered file outlives its descriptor. It cannot be written. */
    MUST(syscall(SYS_io_uring_register, ring, IORING_REGISTER_FILES, &read_only, 1) == 0 && close(read_only) == 0);
    write.fd = 0, write.flags = IOSQE_FIXED_FILE;
    add(write);
    add((struct io_uring_sqe){
        .opcode = IORING_OP_READ, .flags = IOSQE_FIXED_FILE, .addr = (size_t)buffer, .len = 8192});
    run(2);
}

int main(int argc, char **argv) {
    int file = open("data", O_RDWR | O_CREAT | O_TRUNC, 0644);
    use_aio(file);
    use_uring(file, argc > 1);
    return 0;
}
