/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The counters of finished calls, and their events. */
#pragma once

#include "busy.h"
#include "runs.h"
#include "selections.h"

/* Finds the slot of a value among nine inclusive upper bounds, whose names end in their number. */
#define SLOT_OF(value, bound)                                                                                          \
    ((value) <= bound##3   ? (value) <= bound##0   ? 0                                                                 \
                             : (value) <= bound##1 ? 1                                                                 \
                             : (value) <= bound##2 ? 2                                                                 \
                                                   : 3                                                                 \
     : (value) <= bound##6 ? (value) <= bound##4   ? 4                                                                 \
                             : (value) <= bound##5 ? 5                                                                 \
                                                   : 6                                                                 \
     : (value) <= bound##7 ? 7                                                                                         \
     : (value) <= bound##8 ? 8                                                                                         \
                           : 9)
_Static_assert(SLOT_COUNT == 10, "SLOT_OF knows ten slots");

INLINE int size_slot(u64 bytes) { return SLOT_OF(bytes, SIZE_BOUND_); }

INLINE int latency_slot(u64 time) { return SLOT_OF(time, LATENCY_BOUND_); }

INLINE void count_in_slot(u64 *slots, u64 slot) {
    pin(slot);
    if (slot < SLOT_COUNT) tally(slots[slot], 1);
}

INLINE struct row_key key_of(const struct thread *thread, const struct frame *frame) {
    return (struct row_key){thread->account.process, frame->path, frame->file, frame->object};
}

GLOBAL int add_path(const struct thread *thread, u64 id) {
    if (!thread) return 0;
    struct call_path copy = thread->account.path;
    return map_add(&paths, &id, &copy);
}

INLINE struct row *find_row(const struct row_key *key) {
    struct row *row = map_lookup(&rows, key);
    map_pointer more = row ? 0 : late_map(more_rows);
    return more ? map_lookup(more, key) : row;
}

INLINE bool counts_transfers(const struct function *function) {
    return function->size == SIZE_TYPED || function->size == SIZE_LISTED ||
           (function->flags & (FLAG_READS | FLAG_WRITES));
}

/* Most rows of a job with many files or datasets are those of opening, closing and removing them. */
INLINE u32 row_size(const struct function *function) {
    if (counts_transfers(function) || (function->flags & (FLAG_SELECTS | FLAG_RECEIVES)) || defines_variable(function))
        return sizeof(struct row);
    return __builtin_offsetof(struct row, detail) + (function->handles == HANDLES_HDF5 ? sizeof(struct hdf5_sums) : 0);
}

/* When the rows run out, a call is counted without its names, so that the totals stay exact. */
RARE struct row *new_row(struct thread *thread, const struct frame *frame, struct row_key *key) {
    enum { MANY_ROWS = 1 << 13 };
    map_pointer more = late_map(more_rows);
    if (!more && ++rows_made % MANY_ROWS == 0) send_note(&(u32){NOTE_MANY_ROWS}, sizeof(u32), true);
    thread->account.path.length = frame->path_length;
    if (!map_lookup(&paths, &key->path)) add_path(thread, key->path);
    struct row *row = new_entry(with_value_size(&rows, row_size(function_row(frame->function))), key);
    if (!row && more) row = new_entry(more, key);
    if (row) return row;
    rows_are_full = true;
    if (key->file) key->file = NAME_FOLDED;
    if (key->object) key->object = NAME_FOLDED;
    if ((row = map_entry(&folded_rows, key))) lose(LOSS_FOLDED_ROWS);
    return row;
}

INLINE void count_transfer(struct row *row, const struct frame *frame, u32 flags) {
    u32 state = frame->state;
    s64 bytes = frame->bytes, offset = frame->offset;
    bool is_syscall = !SURELY(!(flags & FLAG_SYSCALL)) && (state & FRAME_SYSCALL);
    if (is_syscall) {
        if (state & FRAME_SEQUENTIAL) tally(row->sequential, 1);
        if (state & FRAME_CONSECUTIVE) tally(row->consecutive, 1);
        if (state & FRAME_ALIGNED) tally(row->aligned, 1);
    } else if (unlikely(state & FRAME_ASKED_COLLECTIVE)) {
        tally(row->collective_asked, 1);
        if (frame->refusal_causes) tally(row->collective_refused, 1), row->refusal_causes |= frame->refusal_causes;
    }
    if (bytes < 0) return;
    count_in_slot(row->sizes, size_slot(bytes));
    if (is_syscall && offset >= 0 && bytes && offset + bytes > row->end_offset) row->end_offset = offset + bytes;
}

/* Adds the top frame to its row. The verifier would check this for each map that the row can be in, were it inlined. */
STEP(int, add_to_row, (struct row * row, const struct row_key *key, u64 end), (row, key, end)) {
    if (!row || !key) return 0;
    u64 start = frame->start, time = end - start;
    u32 state = frame->state, flags = function->flags;
    s64 bytes = frame->bytes;
    tally(row->calls, 1);
    tally(row->time, time);
    tally(row->self_time, time - frame->inner_time);
    count_in_slot(row->latencies, latency_slot(time));
    if (unlikely(time > row->slowest)) row->slowest = time;
    mark_busy(thread, is_outermost_io(flags, FRAME_AROUND(thread, frame)), row, key,
              flags & FLAG_SOURCE ? frame->count : start, end);
    if (unlikely(!row->first)) row->first = start;
    if (likely(end > row->last)) row->last = end;
    if (!(flags & FLAG_SYSCALL)) tally(row->start_sum, start - epoch);
    if (bytes > 0) {
        tally(row->bytes, bytes);
        if (frame->written) tally(row->written, frame->written);
    } else if (bytes < 0) {
        tally(row->unknown_sizes, 1);
    }
    if (frame->asked > 0) tally(row->asked, frame->asked);
    if (unlikely(state & (FRAME_PARTLY_WATCHED | FRAME_CUT_SHORT | FRAME_FAILED))) {
        if (state & FRAME_PARTLY_WATCHED) tally(row->partly_watched, 1);
        if (state & FRAME_CUT_SHORT) tally(row->cut_short, 1);
        if (state & FRAME_FAILED) return tally(row->errors, 1), 0;
    }
    if (counts_transfers(function)) count_transfer(row, frame, flags);
    if (!(flags & (FLAG_READS | FLAG_WRITES)) || bytes < 0) return 0;
    if (flags & FLAG_SYSCALL)
        follow_transfer(thread, row, key, frame->offset, bytes);
    else if (function->handles == HANDLES_MPI_FILE)
        follow_transfer(thread, row, key, -1, bytes);
    return 0;
}

/* Counts the top frame. Returns its row, or null if there was no room. */
INLINE struct row *count_call(struct thread *thread, struct frame *frame, const struct function *function, u64 end) {
    struct row_key key = key_of(thread, frame);
    struct row *row = find_row(&key);
    if (unlikely(!row)) row = new_row(thread, frame, &key);
    if (likely(row))
        add_to_row(thread, frame, function, row, &key, end);
    else
        lose(LOSS_ROWS);
    return row;
}

GLOBAL int send_event(struct thread *thread, u64 end) {
    if (!thread) return 0;
    const struct frame *frame = top_frame(thread);
    struct event *event = &thread->scratch.event;
    *event = (struct event){
        .key = key_of(thread, frame),
        .start = frame->start,
        .duration = end - frame->start,
        .self_time = end - frame->start - frame->inner_time,
        .bytes = frame->bytes,
        .asked = frame->asked || frame->bytes >= 0 ? frame->asked : -1,
        .written = frame->bytes > 0 ? frame->written : 0,
        .offset = frame->offset,
        .group = frame->group,
        .request = frame->request,
        .tid = thread->account.tid,
        .peer = frame->peer,
        .tag = frame->tag,
        .source = frame->source,
        .failed = frame->state & FRAME_FAILED,
    };
    if (ring_write(&events, event, sizeof *event, false)) lose(LOSS_EVENTS);
    return 0;
}
