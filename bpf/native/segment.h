/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The memory that a process shares with the tracer, and that outlives the process. Nothing here takes a lock, as a
 * signal handler or a cancellation can come at any instruction. */
#pragma once

#include "tracer.h"

static struct {
    u8 *views[VIEWS];
    u64 events_bytes;
    /* No block before this offset is free. */
    u64 log_end;
    u64 rows;
} shared;

INLINE u64 log_start(void) { return SEGMENT_HEADER_BYTES + NOTES_RING_BYTES + shared.events_bytes; }

INLINE u64 view_bytes(int view) {
    u64 size = log_start() - SEGMENT_HEADER_BYTES - NOTES_RING_BYTES + ((u64)FIRST_VIEW_BYTES << view);
    return size < process.segment_bytes ? size : process.segment_bytes;
}

/* Takes over the descriptor. An earlier segment, the parent's, stays mapped for any hook that a fork interrupted. */
static bool map_segment(s32 descriptor, u64 size, bool has_events) {
    enum { MADV_DONTDUMP = 16 };
    shared = (typeof(shared)){.events_bytes = has_events ? EVENTS_RING_BYTES : 0};
    shared.log_end = log_start(), process.segment_bytes = size;
    s64 address = sys(SYS_MMAP, 0, view_bytes(0), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor);
    sys(SYS_CLOSE, descriptor);
    if (is_error(address)) return false;
    sys(SYS_MADVISE, address, view_bytes(0), MADV_DONTDUMP);
    shared.views[0] = (u8 *)address, process.segment = (struct segment *)address;
    return true;
}

/* Returns a view of the segment that reaches `end`, or null. Remapping 0 bytes maps a file again without its
 * descriptor. Growing this way spares the address space of a job that runs under `ulimit -v`. */
static u8 *view_reaching(u64 end) {
    enum { MREMAP_MAYMOVE = 1 };
    int view = 0;
    while (view < VIEWS && end > view_bytes(view)) view++;
    if (view == VIEWS) return 0;
    if (!acquire(shared.views[view])) {
        s64 address = sys(SYS_MREMAP, shared.views[0], 0, view_bytes(view), MREMAP_MAYMOVE);
        if (!is_error(address) && !swap_if(shared.views[view], 0, (u8 *)address))
            sys(SYS_MUNMAP, address, view_bytes(view));
    }
    return shared.views[view];
}

enum { STRIDE = 64 << 10 };

/* A log that has grown by a stride will grow on. New pages cost more than the calls that fill them, so the tracer is
 * asked to make them ahead, whenever the log has doubled or has grown by half of MOST_PREPARED_BYTES. */
static void populate_log(u64 start) {
    u64 grown = start - (log_start() & -STRIDE);
    u8 *view = view_reaching(start + STRIDE);
    if (!view) return;
    if (!(grown & (grown - 1)) || grown % (MOST_PREPARED_BYTES / 2) == 0)
        notify((struct request){.kind = REQUEST_PREPARE, .count = start + STRIDE, .size = 2 * grown});
    /* Reading maps pages many at a time, and those of a file in memory can then be written too. */
    sys(SYS_MADVISE, view + start, STRIDE, MADV_POPULATE_READ);
}

/* Adds a block of zeros to the log, or returns null. Claiming it by its size leaves no gap, whenever a thread dies. */
static struct block *add_block(u32 size) {
    for (u64 at = acquire(shared.log_end);;) {
        u8 *view = view_reaching(at + sizeof(struct block) + size);
        if (!view) return 0;
        struct block *block = (struct block *)(view + at);
        bool is_mine = swap_if(block->size, 0, size);
        at += sizeof *block + (block->size & ~7);
        if (!is_mine) continue;
        publish(shared.log_end, at);
        if (at % STRIDE < sizeof *block + size) populate_log(at - at % STRIDE);
        /* The next block is most often a short row. */
        for (u64 ahead = 0; ahead <= 5 * CACHE_LINE; ahead += CACHE_LINE) prefetch(view + at + ahead);
        return block;
    }
}

struct ring {
    bool is_events;
};

/* A full ring makes the program wait while the tracer is reading, as it would otherwise lose names and events. */
COLD bool await_room(const struct ring_position *position) {
    struct patience patience = {0};
    u64 tail = acquire(position->tail);
    if (tracer.pulse == process.stalled_pulse) return false;
    if (!notify((struct request){.kind = REQUEST_READ})) {
        process.stalled_pulse = tracer.pulse;
        return false;
    }
    /* After one timeout, do not wait at the same place again: a debugger may hold that record's thread. */
    static u64 stuck_tail = -1;
    while (tail == acquire(position->tail))
        if (tail == stuck_tail || acquire(position->is_abandoned) || !wait_for_tracer(&patience, -1, 0))
            return stuck_tail = tail, false;
    return true;
}

/* Set once the program has a signal handler that could come at any instruction. */
static bool has_handlers;

/* Returns 0, or -1 if the record was dropped. The tracer zeroes what it has read. */
static int write_record(const struct ring *ring, const void *data, u64 size) {
    struct ring_position *position = ring->is_events ? &process.segment->events : &process.segment->notes;
    u8 *bytes = (u8 *)process.segment + SEGMENT_HEADER_BYTES + (ring->is_events ? NOTES_RING_BYTES : 0);
    u64 room = ring->is_events ? EVENTS_RING_BYTES : NOTES_RING_BYTES, head;
    u64 whole = sizeof(struct block) + ((size + 7) & ~7);
    /* The tracer cannot read past an unfinished record, so no handler may get the chance to jump out of one. */
    bool blocks_signals = acquire(has_handlers);
    u64 signals = blocks_signals ? block_signals() : 0;
    for (;;) {
        u64 tail = acquire(position->tail);
        head = acquire(position->head);
        if (head - tail + whole <= room) {
            if (swap_if(position->head, head, head + whole)) break;
            continue;
        }
        if (blocks_signals) restore_signals(signals);
        if (acquire(position->is_abandoned) || !await_room(position)) return -1;
        if (blocks_signals) signals = block_signals();
    }
    struct block *block = (struct block *)(bytes + (head & (room - 8)));
    block->size = size;
    signal_fence();
    u64 at = (head + sizeof *block) & (room - 1), before_end = size < room - at ? size : room - at;
    memcpy(bytes + at, data, before_end);
    memcpy(bytes, data + before_end, size - before_end);
    publish(block->kind, BLOCK_RECORD);
    if (blocks_signals) restore_signals(signals);
    /* The tracer reads events often enough by itself. */
    if (!ring->is_events && (head ^ (head + whole)) >= NOTES_RING_BYTES / 4)
        notify((struct request){.kind = REQUEST_READ});
    return 0;
}
