/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A thread's private state: its clock, its memory and its index of counters. */
#pragma once

#include "segment.h"

/* Between two readings of the kernel's clocks, a millisecond apart, time is told by the processor's counter. */
struct clock {
    u64 ticks, time, scale, valid_ticks;
    u64 cpu_time, cpu_read_at;
};

/* With the hash at hand, a search touches no other block than the one that it finds. */
struct slot {
    u64 hash;
    struct block *block;
};

struct index {
    u64 mask;
    u32 count, is_in_log;
    struct slot slots[];
};

/* A call reads some ten pages, which should seldom share a slot. */
enum { READABLE_PAGES = 256 };
enum { RECENT_BITS = 5 };

/* A local folder in which a file was opened within the last millisecond. `text` is its real name with a slash, and ends
 * with the `given` bytes by which the program has named it. */
struct opened_folder {
    u32 length, given;
    /* Whether that file is known to be no link, which could have led to another folder. */
    bool is_proved;
    u64 folder_changes;
    u8 text[1024];
};

/* A signal handler that interrupts a hook gets a recorder of its own, so a recorder is never entered twice. */
struct recorder {
    struct thread *thread;
    /* The stack pointer of the call that is being recorded, or 0. */
    u64 busy_at;
    /* The time at which that hook began. */
    u64 now;
    struct clock clock;
    struct index *index;
    /* The blocks that were last found, by the top bits of their hashes. They spare two reads that seldom hit a cache.
     */
    struct block *recent[1 << RECENT_BITS];
    /* A program may pass a bad pointer to a system call, so there only the page that was last tested is trusted. */
    bool distrusts_pages;
    u64 proved_page;
    /* The working folder's name, if it was asked for within the last millisecond, and folder_changes as it was then. */
    u64 folder, folder_changes;
    u64 syscall, syscall_args[6];
    /* The reads and writes so far, on anything, as the kernel counts them. */
    u64 transfers;

    struct recorder *outer, *nested, *next;
    u32 level, is_taken;
    u8 *arena, *arena_end;
    char **environment;
    u64 environment_bytes;
    /* Pages that could be read within the last millisecond. */
    u64 readable[READABLE_PAGES];
    struct opened_folder opened_folder;
};

static __thread __attribute__((tls_model("initial-exec"))) struct {
    struct recorder *first, *current;
    /* Set from just before a fork until the thread's next hook, which finds out on which side it is. */
    s32 forking_thread;
    bool child_shares_memory;
    u64 fork_time;
    /* A signal stack that the kernel forgets while a handler runs on it. */
    u64 disarmed_stack, disarmed_bytes;
} tls;

struct moment {
    u64 time, ticks;
};

/* From the process's start. The counter's speed is worked out from there, and so ever more exactly. */
static struct moment origin;

/* Reads both clocks again if the thread was interrupted between them. */
static struct moment read_moment(void) {
    enum { MOST_TICKS = 1 << 14, TRIES = 4 };
    if (!tracer.trusts_ticks) return (struct moment){.time = read_clock(CLOCK_MONOTONIC)};
    for (int try = 1;; try++) {
        u64 before = ticks();
        struct moment moment = {read_clock(CLOCK_MONOTONIC), ticks()};
        if (moment.ticks - before < MOST_TICKS || try == TRIES) return moment;
    }
}

SELDOM u64 synchronise_clock(struct recorder *recorder) {
    struct clock *clock = &recorder->clock;
    if (!clock->time || clock->valid_ticks || clock->time - clock->cpu_read_at > MILLISECOND) {
        clock->cpu_time = recorder->outer ? 0 : read_clock(CLOCK_THREAD_CPU), clock->cpu_read_at = clock->time;
        memset(recorder->readable, 0, sizeof recorder->readable);
        recorder->folder = recorder->opened_folder.length = 0;
        if (tracer.has_left) process.is_traced = false;
    }
    struct moment moment = read_moment();
    u64 elapsed = moment.time - origin.time, span = moment.ticks - origin.ticks;
    u64 valid = elapsed / 8 < MILLISECOND ? elapsed / 8 : MILLISECOND;
    while (elapsed >> 32) elapsed /= 2, span /= 2;
    /* Time never runs backwards. */
    clock->time = moment.time > recorder->now ? moment.time : recorder->now, clock->ticks = moment.ticks;
    clock->scale = span ? (elapsed << 32) / span : 0;
    clock->valid_ticks = clock->scale ? (valid << 32) / clock->scale : 0;
    return clock->time;
}

INLINE void read_time(struct recorder *recorder) {
    const struct clock *clock = &recorder->clock;
    u64 passed = likely(clock->valid_ticks) ? ticks() - clock->ticks : 0;
    recorder->now =
        likely(passed < clock->valid_ticks) ? clock->time + (passed * clock->scale >> 32) : synchronise_clock(recorder);
}

/* Returns private zeros that are never freed, or null. */
static void *allocate(u64 size) {
    enum { ARENA_BYTES = 64 << 10 };
    struct recorder *recorder = tls.current;
    if (size > (u64)(recorder->arena_end - recorder->arena)) {
        u8 *arena = map_memory(ARENA_BYTES);
        if (!arena) return 0;
        recorder->arena = arena, recorder->arena_end = arena + ARENA_BYTES;
    }
    return (recorder->arena += size) - size;
}
