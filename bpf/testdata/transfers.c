/* Plays system calls, alone and beneath MPI-IO, to the recording logic. */
#include "playing.h"

enum { READ = 1, READV, COPY, COPY_FROM, COPY_SOURCE, FCNTL, RENAME, MPI_READ, MPI_READ_ALL, MPI_EXCHANGE };
enum { INPUT = 3, OUTPUT, PIPE, BLOCK = 4096, MPICH_BYTE = 0x4c00010d, NO_ROOM = -28, RESTART = -512 };

static u64 *const top = &stack[STACK_WORDS - 1];

static void system_call(u16 function, u64 first, u64 second, u64 third, u64 fourth, s64 result) {
    thread.args[1] = first, thread.args[2] = second, thread.args[3] = third, thread.args[4] = fourth;
    enter_syscall(&thread, function, (u64)(top - 100), 0);
    clock_time += 1000;
    if (top_frame(&thread)->state & FRAME_SYSCALL) leave_syscall_on_top(&thread, result);
}

static void reads_add_up(void) {
    struct row want = {0};
    u64 next = 0;
    for (int i = 0; i < 500; i++) {
        u64 asked = 1 + rand() % BLOCK, offset = rand() % 2 ? next : (u64)rand() % 4 * BLOCK;
        s64 result = rand() % 5 ? rand() % (asked + 1) : rand() % 2 ? NO_ROOM : RESTART;
        system_call(READ, PIPE, 0, asked, offset, asked);
        system_call(READ, INPUT, 0, asked, offset, result);
        if (result == RESTART) continue;
        want.calls++, want.asked += asked, want.errors += result < 0;
        if (result < 0) continue;
        want.bytes += result, want.sequential += offset >= next, want.consecutive += offset == next;
        want.aligned += offset % BLOCK == 0, next = offset + result;
    }
    struct row got = counted(&rows, READ, 0);
    EXPECT(got.calls, want.calls);
    EXPECT(got.errors, want.errors);
    EXPECT(got.bytes, want.bytes);
    EXPECT(got.asked, want.asked);
    EXPECT(got.sequential, want.sequential);
    EXPECT(got.consecutive, want.consecutive);
    EXPECT(got.aligned, want.aligned);
    EXPECT(got.interval.busy, 1000 * want.calls);
    EXPECT(thread.account.io_time, 1000 * want.calls);
}

static void vectors_ask_for_their_sum(void) {
    static u64 vectors[MAX_VECTORS][2];
    u64 count = 1 + rand() % MAX_VECTORS, asked = 0;
    for (u64 i = 0; i < count; i++) asked += vectors[i][1] = rand() % 100;
    system_call(READV, INPUT, (u64)vectors, count, 0, 0);
    EXPECT(counted(&rows, READV, 0).asked, asked);
}

static void copies_count_for_each_file(void) {
    system_call(COPY, OUTPUT, INPUT, 0, 0, 70);
    system_call(COPY, PIPE, INPUT, 0, 0, 30);
    system_call(COPY, OUTPUT, PIPE, 0, 0, 5);
    EXPECT(counted(&rows, COPY, 0).written, 75);
    EXPECT(counted(&rows, COPY_SOURCE, 0).bytes, 70);
    EXPECT(counted(&rows, COPY_SOURCE, 0).interval.busy, 1000);
    EXPECT(counted(&rows, COPY_FROM, 0).bytes, 30);
    EXPECT(thread.account.io_time, 3000);
}

static void only_locks_count_of_fcntl(void) {
    for (u64 request = 0; request < 1100; request++) system_call(FCNTL, INPUT, request, 0, 0, 0);
    EXPECT(counted(&rows, FCNTL, 0).calls, 7);
}

static void a_renamed_name_gets_new_rows_up_to_a_bound(void) {
    for (int i = 0; i < 100; i++) system_call(RENAME, (u64) "/tmp", (u64) "/latest", 0, 0, 0);
    EXPECT(counted(&rows, RENAME, 0).calls, 100);
    EXPECT(rows.count, 17);
}

/* Returns the bytes of an MPI read of 1,000, inside which one system call, if any, asks for and gets some. */
static s64 mpi_read(u16 function, s32 *status, u64 asked, s64 moved) {
    struct row before = counted(&rows, function, 0);
    thread.args[2] = 1000, thread.args[3] = MPICH_BYTE, thread.args[4] = (u64)status;
    enter(function, top, 7);
    if (asked) system_call(READ, INPUT, 0, asked, 0, moved);
    return_at(&thread, (u64)top, 0);
    struct row after = counted(&rows, function, 0);
    EXPECT(after.asked - before.asked, 1000);
    return after.unknown_sizes > before.unknown_sizes ? -1 : (s64)(after.bytes - before.bytes);
}

static void mpi_bytes_are_what_moved(void) {
    set_handle(&thread, HANDLES_MPI_FILE, 7, &(struct handle){.file = descriptors[INPUT].name});
    EXPECT(mpi_read(MPI_READ, 0, 1000, 1000), 1000);
    EXPECT(mpi_read(MPI_READ, 0, 1000, 300), 300);
    EXPECT(mpi_read(MPI_READ, 0, 0, 0), -1);
    EXPECT(mpi_read(MPI_READ, (s32[5]){200}, 0, 0), 200);
    /* Another rank reads for this one, this one reads for others too, and it meets the end alone or for others. */
    EXPECT(mpi_read(MPI_READ_ALL, 0, 0, 0), 1000);
    EXPECT(mpi_read(MPI_READ_ALL, 0, 4000, 4000), 1000);
    EXPECT(mpi_read(MPI_READ_ALL, (s32[5]){1000}, 1000, 300), 300);
    EXPECT(counted(&rows, MPI_READ_ALL, 0).cut_short, 0);
    EXPECT(mpi_read(MPI_READ_ALL, (s32[5]){1000}, 4000, 300), -1);
    EXPECT(counted(&rows, MPI_READ_ALL, 0).cut_short, 1);
    /* Under a strided view the system call also reads holes. */
    find_handle(&thread, HANDLES_MPI_FILE, 7)->number = true;
    EXPECT(mpi_read(MPI_READ, 0, 1900, 1900), 1000);
    EXPECT(mpi_read(MPI_READ, 0, 1900, 900), -1);
}

/* Each pause ends an interval, until the thread has sent so many that only longer pauses do. */
static void notes_on_intervals_are_bounded(void) {
    enum { PAUSE = 100000 };
    for (int i = 0; i <= 500; i++) system_call(READ, INPUT, 0, 1, 0, 1), clock_time += PAUSE;
    EXPECT(notes, 500);
    for (int i = 0; i < 100000; i++) system_call(READ, INPUT, 0, 1, 0, 1), clock_time += PAUSE;
    EXPECT(notes < 1000 + (clock_time >> NOTE_PERIOD_SHIFT), true);
}

/* The loops over lists go in batches, whose ends the lengths straddle. */
static void long_lists_of_counts_add_up(void) {
    enum { MOST = COUNT_BLOCK * COUNT_BLOCKS };
    static s32 counts[MOST + 1];
    for (int i = 0; i <= MOST; i++) counts[i] = i + 1;
    functions[MPI_EXCHANGE].args = (struct args){.count = 1, .type = 2};
    thread.args[1] = (u64)counts, thread.args[2] = MPICH_BYTE;
    push_frame(&thread, &functions[MPI_EXCHANGE], MPI_EXCHANGE, 0)->group = GROUP_WORLD;
    const s64 lengths[] = {1,    COUNT_BATCH, COUNT_BATCH + 1, COUNT_BLOCK, COUNT_BLOCK + 1, 1 + rand() % MOST,
                           MOST, MOST + 1};
    for (int i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        set_handle(&thread, HANDLES_NONE, GROUP_WORLD, &(struct handle){.number = lengths[i]});
        EXPECT(listed_bytes(&thread), lengths[i] > MOST ? -1 : lengths[i] * (lengths[i] + 1) / 2);
    }
}

/* Request i is a receive with a row of its own, and its message has i bytes. */
static void each_receive_gets_its_own_status(void) {
    static s32 requests[MAX_REQUESTS], statuses[MAX_REQUESTS][5];
    struct frame *frame = push_frame(&thread, &functions[MPI_EXCHANGE], MPI_EXCHANGE, 0);
    frame->out = (u64)requests, frame->list = (u64)statuses;
    for (int has_each_status = 0; has_each_status < 2; has_each_status++) {
        int count = MAX_REQUESTS - rand() % 20, position = 0;
        for (int i = 0; i < count; i++) {
            bool completes = rand() % 2;
            ((s32 *)thread.requests)[i] = i + 1, requests[i] = completes ? 0 : i + 1;
            struct handle receive = {.file = 2 * i + has_each_status, .number = MAX_REQUESTS};
            set_handle(&thread, TABLE_RECEIVES, i + 1, &receive);
            if (completes || has_each_status) statuses[position++][0] = i;
        }
        complete_requests(&thread, count, has_each_status);
        for (int i = 0; i < count; i++) {
            const struct row *row = find_row(&(struct row_key){NAME_FIRST, 2 * i + has_each_status});
            EXPECT(row ? row->bytes : -1, requests[i] ? -1 : i);
        }
    }
}

int main(int argc, char **argv) {
    struct function call = {.flags = FLAG_SYSCALL, .handles = HANDLES_DESCRIPTOR, .args.handle = 1};
    for (u16 function = READ; function <= RENAME; function++) {
        functions[function] = call;
        if (function > COPY_SOURCE) continue;
        functions[function].size = SIZE_RESULT;
        functions[function].flags |= function == COPY ? FLAG_WRITES : FLAG_READS;
    }
    functions[READ].args = (struct args){.handle = 1, .count = 3, .offset = 4};
    functions[READV].args = (struct args){.handle = 1, .list = 2, .count = 3};
    functions[COPY].args.other = 2, functions[COPY_SOURCE].flags |= FLAG_SOURCE;
    functions[FCNTL].effect = EFFECT_LOCK, functions[FCNTL].args.key = 2;
    functions[RENAME].effect = EFFECT_RENAME, functions[RENAME].flags |= FLAG_FILE_NAME;
    functions[RENAME].args = (struct args){.name = 1, .list = 2};
    functions[MPI_READ] = functions[MPI_READ_ALL] = (struct function){.flags = FLAG_READS,
                                                                      .handles = HANDLES_MPI_FILE,
                                                                      .size = SIZE_TYPED,
                                                                      .args = {1, .count = 2, .type = 3, .status = 4}};
    functions[MPI_READ_ALL].flags |= FLAG_COLLECTIVE;
    libraries[0].abi = ABI_MPICH;
    for (int number = INPUT; number <= OUTPUT; number++)
        descriptors[number] = (struct descriptor){.name = NAME_FIRST | NAME_OPENED | number, .block_size = BLOCK};
    clock_time = 1;
    return play((void (*[])(void)){reads_add_up, vectors_ask_for_their_sum, copies_count_for_each_file,
                                   only_locks_count_of_fcntl, a_renamed_name_gets_new_rows_up_to_a_bound,
                                   mpi_bytes_are_what_moved, notes_on_intervals_are_bounded,
                                   long_lists_of_counts_add_up, each_receive_gets_its_own_status, 0},
                argc, argv);
}
