/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Requests that a program hands to the kernel in one system call and collects in another: Linux AIO's, and what both
 * engines need for io_uring's. A request gets a row like a call's, whose time runs from submission to result. */
#pragma once

#include "syscalls.h"

/* The catalog has a row for each of these, in this order, after that of io_uring_setup. */
enum activity {
    ACTIVITY_NONE,
    URING_READ,
    URING_WRITE,
    URING_SYNC,
    URING_TRUNCATE,
    AIO_READ,
    AIO_WRITE,
    AIO_SYNC,
    MINOR_READ,
    MINOR_WRITE,
    MAJOR_READ,
    MAJOR_WRITE,
    /* This has no row: an operation on files that is not measured. */
    ACTIVITY_UNMEASURED,
};

enum { SETUP_SYSCALL = 425, QUEUE_BATCH = 64 };

/* Work that no call holds. */
struct transfer {
    u64 file, start;
    s64 asked, offset;
    u32 activity, state;
};

/* A result names its request only by a tag, which several can share. The oldest has turn 0, and knows the turns of the
 * others. The key without a queue and tag is the process's own entry, which counts its requests on files. */
struct request_key {
    u64 process, queue, tag, turn;
};

struct queued {
    struct transfer transfer;
    u32 ended, begun;
};

HASH_MAP(queued_requests, struct request_key, struct queued, 1 << 16);

INLINE bool traces_queues(void) { return syscall_functions[SETUP_SYSCALL]; }

INLINE u64 function_of(u64 activity) { return syscall_functions[SETUP_SYSCALL] + activity; }

/* This is a function of its own, so that the verifier checks it once. */
STEP(int, count_as_call, (u64 end), (end)) {
    settle_bytes(frame, function);
    return !!count_call(thread, frame, function, end);
}

/* Counts a transfer outside all calls, as it can outlast them. `own_time` is how long it held the thread up. */
GLOBAL int count_activity(struct thread *thread, const struct transfer *transfer, s64 result, u64 end, u64 own_time) {
    if (!thread || !transfer) return 0;
    u64 number = function_of(transfer->activity);
    const struct function *function = function_row(number);
    struct frame *frame = push_frame(thread, function, number, 0);
    if (!frame) return 0;
    u16 outermost = thread->account.path.functions[0];
    thread->account.path.functions[0] = number;
    frame->path = derive_id(0, number), frame->path_length = 1;
    frame->file = transfer->file, frame->asked = transfer->asked, frame->offset = transfer->offset;
    frame->start = transfer->start < end ? transfer->start : end;
    frame->inner_time = end - frame->start - own_time;
    frame->state |= FRAME_SYSCALL | transfer->state;
    if (result < 0)
        frame->state |= FRAME_FAILED;
    else if (function->flags & (FLAG_READS | FLAG_WRITES))
        frame->bytes = result;
    count_as_call(thread, frame, function, end);
    if (records_events) send_event(thread, end);
    struct bin bin = {own_time, frame->read, frame->written, function->flags & FLAG_READS ? own_time : 0,
                      function->flags & FLAG_WRITES ? own_time : 0};
    add_to_timeline(thread, bin, end - epoch);
    thread->account.io_time += own_time;
    thread->account.syscalls++;
    thread->account.path.functions[0] = outermost;
    return --thread->account.depth;
}

/* Judges a request by its descriptor's last one. That is done at submission, as results come in any order. */
GLOBAL int classify_request(struct thread *thread, struct transfer *transfer, s32 descriptor) {
    if (!thread || !transfer || thread->account.depth >= MAX_DEPTH - 1) return 0;
    u32 flags = function_row(function_of(transfer->activity))->flags;
    if (!(flags & (FLAG_READS | FLAG_WRITES))) return transfer->asked = 0, transfer->offset = -1;
    struct frame *frame = frame_at(thread, ++thread->account.depth);
    frame->path = derive_id(0, function_of(transfer->activity)), frame->start = transfer->start;
    frame->handle = descriptor, frame->file = transfer->file, frame->object = frame->state = 0;
    frame->offset = transfer->offset, frame->bytes = transfer->asked > 0 ? transfer->asked : 0;
    classify_access(thread, frame, flags & FLAG_WRITES);
    transfer->state = frame->state;
    return --thread->account.depth;
}

INLINE struct queued *totals_of(const struct thread *thread) {
    struct request_key key = {.process = thread->account.process};
    return map_entry(&queued_requests, &key);
}

/* Keeps a request until its result. One that is not on a stored file has no activity, and only holds its turn. */
GLOBAL int queue_request(const struct thread *thread, const struct transfer *transfer, u64 queue, u64 tag) {
    if (!thread || !transfer) return 0;
    struct request_key key = {thread->account.process, queue, tag, 0};
    struct queued *oldest = map_lookup(&queued_requests, &key);
    if (oldest) {
        if (oldest->transfer.activity != transfer->activity || oldest->transfer.file != transfer->file)
            lose(LOSS_SHARED_TAGS);
        key.turn = ++oldest->begun;
    }
    struct queued *entry = map_entry(&queued_requests, &key);
    if (entry) entry->transfer = *transfer;
    if (!transfer->activity) return 0;
    /* This is taken back when the result comes. */
    lose(LOSS_RESULTS);
    key.queue = key.tag = key.turn = 0;
    struct queued *totals = entry ? map_entry(&queued_requests, &key) : 0;
    if (totals) add(totals->begun, 1);
    return 0;
}

/* Takes the oldest request with a tag out of its queue. Returns whether there was one on a stored file. */
GLOBAL int take_request(const struct thread *thread, struct transfer *transfer, u64 queue, u64 tag) {
    if (!thread || !transfer) return false;
    struct request_key key = {thread->account.process, queue, tag, 0};
    struct queued *oldest = map_lookup(&queued_requests, &key);
    if (!oldest) return false;
    *transfer = oldest->transfer;
    if (oldest->ended != oldest->begun) {
        key.turn = ++oldest->ended;
        const struct queued *next = map_lookup(&queued_requests, &key);
        oldest->transfer.activity = ACTIVITY_NONE;
        if (next) oldest->transfer = next->transfer;
    }
    map_delete(&queued_requests, &key);
    if (!transfer->activity) return false;
    add(losses[LOSS_RESULTS], -1);
    key.queue = key.tag = key.turn = 0;
    struct queued *totals = map_lookup(&queued_requests, &key);
    if (totals) add(totals->ended, 1);
    return true;
}

INLINE bool finish_request(struct thread *thread, u64 queue, u64 tag, s64 result) {
    struct transfer transfer = {0};
    if (!take_request(thread, &transfer, queue, tag)) return false;
    count_activity(thread, &transfer, result, now(), 0);
    return true;
}

/* The operations of enum io_uring_op that concern files. */
INLINE u32 uring_activity(u8 operation) {
#define OP(number) (1ULL << (number))
    u64 bit = operation < 64 ? OP(operation) : 0;
    if (bit & (OP(1) | OP(4) | OP(22) | OP(60))) return URING_READ;
    if (bit & (OP(2) | OP(5) | OP(23) | OP(61))) return URING_WRITE;
    if (bit & (OP(3) | OP(8))) return URING_SYNC;
    if (bit & (OP(17) | OP(55))) return URING_TRUNCATE;
    /* Opens, statx, splice, those from renameat to linkat, extended attributes, and commands for a device. */
    u64 others = OP(18) | OP(21) | OP(28) | OP(30) | (OP(40) - OP(35)) | (OP(45) - OP(41)) | OP(46);
    return bit & others ? ACTIVITY_UNMEASURED : ACTIVITY_NONE;
#undef OP
}

INLINE bool is_vectored(u8 uring_operation) {
    return uring_operation == 1 || uring_operation == 2 || uring_operation == 60 || uring_operation == 61;
}

/* The bits of an entry's flags, which the kernel's own request has too. */
enum { URING_FIXED_FILE = 1 << 0, URING_SKIPS_SUCCESS = 1 << 6 };

/* The program's struct iocb and struct io_event. */
struct control_block {
    u64 data, key_and_flags;
    u16 command, priority;
    s32 descriptor;
    u64 buffer, count, offset;
};

struct io_event {
    u64 data, block;
    s64 result, more;
};

/* A program may use one block for all its requests, and tell them apart by their data. */
INLINE u64 aio_tag(u64 block, u64 data) { return mix(mix(1, block), data); }

INLINE u32 aio_activity(u16 command) {
    enum { READ, WRITE, SYNC, SYNC_DATA, READ_VECTORS = 7, WRITE_VECTORS };
    if (command == READ || command == READ_VECTORS) return AIO_READ;
    if (command == WRITE || command == WRITE_VECTORS) return AIO_WRITE;
    return command == SYNC || command == SYNC_DATA ? AIO_SYNC : ACTIVITY_NONE;
}

/* A context is the address of this, and of the events that follow it. */
struct aio_ring {
    u32 id, size, head, tail, unused[4];
};

enum aio_step { AIO_SUBMIT, AIO_WITHDRAW, AIO_COLLECT, AIO_REAP };

/* Takes one element of the list of the top frame's io_submit or io_getevents, or one event of its ring. */
GLOBAL int follow_aio_request(struct thread *thread, u64 step, u64 index) {
    enum { FIRST_VECTORED = 7 };
    if (!thread) return 0;
    const struct frame *call = top_frame(thread);
    struct transfer transfer = {0};
    if (step >= AIO_COLLECT) {
        u64 events = step == AIO_REAP ? thread->aio_context + sizeof(struct aio_ring) : call->list;
        if (step == AIO_REAP) index %= thread->aio_ring_size;
        struct io_event *event = (void *)thread->scratch.words;
        if (read_user(event, sizeof *event, events + index * sizeof *event)) return 0;
        s64 result = event->result;
        if (!take_request(thread, &transfer, thread->aio_context, aio_tag(event->block, event->data))) return 0;
        if (step == AIO_REAP) lose(LOSS_LATE_RESULTS);
        return count_activity(thread, &transfer, result, now(), 0);
    }
    u64 address = read_word(call->list + index * sizeof(u64), false);
    struct control_block *block = (void *)thread->scratch.words;
    if (read_user(block, sizeof *block, address)) return 0;
    u64 tag = aio_tag(address, block->data);
    if (step == AIO_WITHDRAW) return take_request(thread, &transfer, thread->aio_context, tag);
    s32 descriptor = block->descriptor;
    transfer.activity = aio_activity(block->command), transfer.start = call->start;
    transfer.offset = block->offset, transfer.asked = block->count;
    if (block->command >= FIRST_VECTORED) transfer.asked = sum_vectors(thread, block->buffer, block->count);
    if (transfer.activity) transfer.file = name_descriptor(thread, descriptor, false);
    if (transfer.file == NAME_IGNORED) transfer.activity = ACTIVITY_NONE;
    if (transfer.activity) classify_request(thread, &transfer, descriptor);
    return queue_request(thread, &transfer, thread->aio_context, tag);
}

GLOBAL int follow_aio_batch(struct thread *thread, u64 step, u64 first, u64 end) {
    for (u64 i = 0; i < QUEUE_BATCH && first + i < end; i++) follow_aio_request(thread, step, first + i);
    return 0;
}

GLOBAL int follow_aio_requests(struct thread *thread, u64 step, u64 first, u64 end) {
    for (u64 i = 0; i < QUEUE_BATCH && first + i * QUEUE_BATCH < end; i++)
        follow_aio_batch(thread, step, first + i * QUEUE_BATCH, end);
    return 0;
}

/* A program can take events from the ring without a system call, and they stay there. Returns the first that it has
 * taken since the last look and, in the upper half, the end of those. `collected` have just been taken by a call. */
GLOBAL u64 look_at_aio_ring(struct thread *thread, u32 collected) {
    if (!thread) return 0;
    struct request_key key = {thread->account.process, thread->aio_context, 0, -1};
    struct aio_ring *ring = (void *)thread->scratch.words;
    struct queued *seen = map_entry(&queued_requests, &key);
    if (!seen) return 0;
    /* BPF cannot read the ring until the program has. */
    if (read_user(ring, sizeof *ring, thread->aio_context) || !ring->size) return seen->ended += collected, 0;
    u64 head = ring->head, first = seen->ended % ring->size;
    thread->aio_ring_size = ring->size, seen->ended = head;
    return first | (head < first ? head + ring->size : head) << 32;
}

/* Counts those events. This comes before each call of Linux AIO, and at a thread's end. */
INLINE void reap_aio_ring(struct thread *thread) {
    u64 taken = thread && thread->aio_context ? look_at_aio_ring(thread, 0) : 0;
    if (taken) follow_aio_requests(thread, AIO_REAP, (u32)taken, taken >> 32);
}

INLINE bool is_queue_call(const struct function *function) {
    return function->effect >= EFFECT_SUBMIT && function->effect <= EFFECT_ENTER_RING;
}

INLINE u64 followed_count(u64 count) { return count < QUEUE_BATCH * QUEUE_BATCH ? count : QUEUE_BATCH * QUEUE_BATCH; }

/* Follows the entry of the top frame's call. Requests are queued now, as another thread may collect them before it
 * returns. */
INLINE void begin_queue_call(struct thread *thread, struct frame *frame, const struct function *function) {
    const struct queued *totals = totals_of(thread);
    frame->key = totals ? totals->ended : 0;
    if (function->effect == EFFECT_ENTER_RING) return;
    thread->aio_context = frame->other;
    reap_aio_ring(thread);
    if (function->effect == EFFECT_SUBMIT && (s64)frame->count > 0)
        follow_aio_requests(thread, AIO_SUBMIT, 0, frame->count);
}

/* Follows its result. The queues also serve sockets and timers, so a call is I/O only if a request on a file was under
 * way. */
INLINE void end_queue_call(struct thread *thread, struct frame *frame, const struct function *function, s64 result) {
    u64 done = result > 0 ? result : 0;
    if (function->effect == EFFECT_SUBMIT && (s64)frame->count > 0) {
        follow_aio_requests(thread, AIO_WITHDRAW, done, followed_count(frame->count));
        add(losses[LOSS_RESULTS], done - followed_count(done));
    }
    if (function->effect == EFFECT_COLLECT)
        follow_aio_requests(thread, AIO_COLLECT, 0, done), look_at_aio_ring(thread, done);
    const struct queued *totals = totals_of(thread);
    if (!totals || totals->begun == (u32)frame->key) frame->file = NAME_IGNORED;
}
