/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a call moved, which can be less than it asked for. */
#pragma once

#include "datatypes.h"
#include "handles.h"

/* Linux moves at most this much in one call, and libraries go on with the rest. */
enum { LARGEST_TRANSFER = 0x7ffff000, VECTOR_BATCH = 32, MAX_VECTORS = 1024 };

struct status {
    /* -1 if the status was ignored or cannot be read. */
    s64 bytes;
    s32 source, tag;
};

INLINE u64 status_size(const struct frame *frame) { return library_of(frame)->abi == ABI_MPICH ? 20 : 24; }

/* The constants that ignore a status are small numbers. */
INLINE bool is_status(u64 address) { return address >= 4096; }

INLINE struct status read_status(const struct frame *frame, u64 address) {
    s32 words[6];
    u32 abi = library_of(frame)->abi;
    if (is_status(address) && abi == ABI_MPICH && !read_user(words, 16, address))
        return (struct status){(u32)words[0] | (u64)((u32)words[1] >> 1) << 32, words[2], words[3]};
    if (is_status(address) && abi == ABI_OPEN_MPI && !read_user(words, 24, address))
        return (struct status){(u32)words[4] | (u64)(u32)words[5] << 32, words[0], words[1]};
    return (struct status){.bytes = -1};
}

GLOBAL s64 sum_vector_batch(struct thread *thread, u64 vectors, u64 count) {
    if (!thread) return -1;
    u64 *words = thread->scratch.words, sum = 0;
    pin(count);
    if (count > VECTOR_BATCH) count = VECTOR_BATCH;
    if (read_user(words, count * 2 * sizeof(u64), vectors)) return -1;
    for (u64 i = 0; i < VECTOR_BATCH && i < count; i++) sum += words[2 * i + 1];
    return sum;
}

/* Adds up the lengths in an array of struct iovec, or returns -1. */
GLOBAL s64 sum_vectors(struct thread *thread, u64 vectors, u64 count) {
    s64 sum = 0;
    for (u64 done = 0; done < MAX_VECTORS && done < count; done += VECTOR_BATCH) {
        s64 batch = sum_vector_batch(thread, vectors + done * 2 * sizeof(u64), count - done);
        if (batch < 0) return -1;
        sum += batch;
    }
    return sum;
}

/* Sets what a system call that reads or writes has asked for. A copy asks for "the rest", which is what it moves. */
INLINE void settle_transfer(struct thread *thread, struct frame *frame, const struct function *function) {
    frame->asked = function->args.list ? sum_vectors(thread, frame->list, (u32)frame->count) : (s64)frame->count;
    if (frame->asked < frame->bytes) frame->asked = frame->bytes;
    if (frame->bytes < frame->asked && frame->bytes != LARGEST_TRANSFER) frame->state |= FRAME_CUT_SHORT;
}

/* SimGrid's files exist only in its model, where a transfer is taken to move what it asks for. */
INLINE bool is_simulated(const struct frame *frame) { return library_of(frame)->abi == ABI_SIMGRID; }

INLINE s64 moved_inside(const struct frame *frame, const struct function *function) {
    return function->flags & FLAG_WRITES ? frame->written + frame->plain_written : frame->read + frame->plain_read;
}

/* In a collective call a rank can transfer for others. It has not if it asked the system for just its own
 * bytes, once or, to make sure of the end of the file, twice. */
INLINE bool worked_alone(const struct frame *frame, const struct function *function, s64 inside) {
    s64 missing = frame->asked - inside;
    return !(function->flags & FLAG_COLLECTIVE) || frame->unmet == missing || (inside && frame->unmet == 2 * missing);
}

/* What the top frame's MPI-IO transfer moved, or -1. A status that says less than was asked for is believed. One
 * that says all proves little, as the libraries fill it in from the request for collective and strided access. */
GLOBAL s64 file_transfer_bytes(struct thread *thread) {
    if (!thread) return -1;
    struct frame *frame = top_frame(thread);
    const struct function *function = function_row(frame->function);
    s64 inside = moved_inside(frame, function), asked = frame->asked;
    bool failed = frame->state & FRAME_FAILED, cut_short = frame->state & FRAME_CUT_SHORT;
    s64 told = failed || !function->args.status ? -1 : read_status(frame, frame->list).bytes;
    bool alone = worked_alone(frame, function, inside);
    /* The flag stays if this rank may have moved other ranks' data. */
    if (alone) frame->state &= ~FRAME_CUT_SHORT;
    if (!asked || (failed && !inside)) return 0;
    if (told >= 0 && (told < asked || asked < 0)) return told;
    if (!cut_short && !failed) {
        bool moves_elsewhere = (function->flags & (FLAG_COLLECTIVE | FLAG_NONBLOCKING)) || missed_inner_calls(frame);
        return told >= 0 || inside || moves_elsewhere || is_simulated(frame) ? asked : -1;
    }
    /* Under a strided view, data sieving also moves the holes. */
    const struct handle *file = find_handle(thread, HANDLES_MPI_FILE, frame->handle);
    if (!alone || (inside && (!file || file->number))) return -1;
    return inside < asked ? inside : asked;
}

INLINE void settle_file_transfer(struct thread *thread, struct frame *frame, const struct function *function) {
    bool is_whole = !(frame->state & (FRAME_FAILED | FRAME_CUT_SHORT)) && moved_inside(frame, function) == frame->asked;
    if (unlikely(!is_whole)) frame->bytes = file_transfer_bytes(thread);
}

/* Turns what the top frame's own arguments or its inner calls say into read, written, bytes and asked. */
INLINE void settle_bytes(struct frame *frame, const struct function *function) {
    if (function->size == SIZE_BELOW) {
        /* If the call used MPI-IO, its own system calls come from a profiler or a log, and do not count. */
        if (!(frame->state & FRAME_USES_MPI_IO) || (function->flags & FLAG_REGION))
            frame->read += frame->plain_read, frame->written += frame->plain_written;
        frame->bytes = frame->state & FRAME_UNKNOWN_BELOW ? -1 : (s64)(frame->read + frame->written);
        frame->asked = frame->read + frame->written + frame->unmet;
        return;
    }
    if (function->size == SIZE_VARIABLE) {
        if (frame->state & FRAME_FAILED) frame->bytes = 0;
        frame->read += frame->plain_read, frame->written += frame->plain_written;
        return;
    }
    bool moves = function->flags & (FLAG_READS | FLAG_WRITES);
    u64 bytes = frame->bytes > 0 ? frame->bytes : 0;
    frame->read = function->flags & FLAG_READS ? bytes : 0;
    frame->written = function->flags & FLAG_WRITES ? bytes : 0;
    if (frame->asked < (s64)bytes && frame->bytes >= 0) frame->asked = bytes;
    frame->unmet = moves && frame->asked > 0 ? frame->asked - bytes : 0;
    frame->state &= ~FRAME_UNKNOWN_BELOW;
    /* The bytes of a request that only waits in a queue show in the call that carries it out. */
    if (moves && frame->bytes < 0 && !(function->flags & FLAG_NONBLOCKING)) frame->state |= FRAME_UNKNOWN_BELOW;
}

/* Adds a finished call's bytes to the call around it. */
INLINE void pass_bytes_up(const struct frame *frame, struct frame *parent, const struct function *function) {
    enum { LAST_STANDARD_STREAM = 2 };
    u8 table = function->handles;
    if (table == HANDLES_MPI_FILE) parent->state |= FRAME_USES_MPI_IO;
    if (table != HANDLES_DESCRIPTOR && table != HANDLES_STREAM) {
        parent->read += frame->read, parent->written += frame->written, parent->unmet += frame->unmet;
        return;
    }
    const struct function *outer = function_row(parent->function);
    if (outer->handles == HANDLES_MPI_FILE) {
        if (is_other_file(frame, parent) || !(function->flags & outer->flags & (FLAG_READS | FLAG_WRITES))) return;
        parent->state |= frame->state & FRAME_CUT_SHORT;
        parent->unmet += frame->unmet;
    } else if (frame->handle <= LAST_STANDARD_STREAM || (frame->file & NAME_SYSTEM)) {
        /* A library's error messages and its look at the system's settings are not its data. */
        if (!(outer->flags & FLAG_REGION) && outer->handles != HANDLES_STREAM) return;
    }
    parent->plain_read += frame->read, parent->plain_written += frame->written;
}
