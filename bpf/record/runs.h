/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sizes and offsets of a row's transfers. A row holds only its latest run of evenly spaced transfers of one size,
 * and sends it off when another begins. The loader finds the common sizes and strides, and the overlaps. */
#pragma once

#include "engine.h"

/* Counts a transfer whose offset is not kept. Returns false if its size finds no slot. */
INLINE bool count_size(struct transfers *transfers, u64 size) {
#pragma unroll
    for (int i = 0; i < SIZE_SLOTS; i++) {
        struct size_count *slot = &transfers->unplaced[i];
        if (!slot->count) slot->size = size;
        if (slot->size != size || (s32)slot->count < 0) continue;
        tally(slot->count, 1);
        return true;
    }
    return false;
}

/* A thread sends a burst of runs, and then one for each 4 ms of its I/O, so random access costs little. */
INLINE bool may_send_run(const struct thread *thread) {
    enum { BURST = 1 << 13, PERIOD_SHIFT = 22 };
    return thread->runs_sent < BURST + (thread->account.io_time >> PERIOD_SHIFT) &&
           ring_backlog(&notes) <= NOTES_BYTES / 4;
}

RARE void begin_run(struct thread *thread, struct row *row, const struct row_key *key, s64 offset, u64 size) {
    struct run_of_transfers *run = &row->detail.transfers.run, *next = run;
    u32 owner = row_owner(thread);
    if (run->owner) {
        if (!may_send_run(thread)) return (void)count_size(&row->detail.transfers, size);
        struct run_note *note = &thread->scratch.run;
        note->kind = NOTE_RUN, note->tid = row->interval.tid, note->key = *key, note->run = *run;
        /* Another thread's run is not ours to end. */
        if (run->owner != owner) next = &note->run;
        thread->runs_sent++;
    }
    bool sends = run->owner;
    next->start = offset, next->stride = 0, next->size = size, next->count = 1, next->owner = owner;
    if (sends) send_note(&thread->scratch.run, sizeof(struct run_note), false);
}

/* Takes in a system call or MPI-IO call that has moved `size` bytes. The offset is -1 if it is unknown. */
INLINE void follow_transfer(struct thread *thread, struct row *row, const struct row_key *key, s64 offset, u64 size) {
    struct run_of_transfers *run = &row->detail.transfers.run;
    if ((offset < 0 || !size) && count_size(&row->detail.transfers, size)) return;
    if (size == run->size && run->owner == row_owner(thread) && (s32)run->count > 0 && (offset ^ run->start) >= 0) {
        if (run->count == 1) run->stride = offset - run->start;
        if (offset == run->start + run->stride * run->count) return (void)run->count++;
    }
    begin_run(thread, row, key, offset, size);
}
