/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Bounding the overhead. When a thread has spent its budget, the loader sheds the
 * most frequent probes for a while. Each thread keeps a sample of its latest calls,
 * and afterwards sends it with how far it has come, for the loader to scale up. */
#pragma once

#include "engine.h"

enum { SAMPLE_CALLS = 2048, MOST_SKIPPED = 64, LEAST_SAMPLE_COST = 500000 };

struct budget {
    /* What a library call and a system call are charged. */
    u64 call_cost, syscall_cost;
    /* What a thread may spend beyond its share of the time. */
    s64 credit;
    /* Counts the beginnings and ends of shedding, and so is odd during it. */
    u32 turns;
    u32 alarmed;
};

/* The kernel counts a thread's read and write system calls even while nothing is traced. */
struct progress {
    u64 time, transfers;
};

struct sampled_calls {
    u64 path, file, object;
    u64 time, inner_time, bytes;
    u32 calls, errors, unknown_sizes;
};

/* A thread's latest calls, from `first` to `last`. What it did between `last` and `sent` was not all seen. */
struct sample {
    u32 kind;
    s32 tid;
    u64 process;
    struct progress first, last, sent;
    /* The overhead since the thread began, and since `first`. */
    u64 spent, cost;
    /* The stack pointer of the last outermost call, and the low bits of the functions seen inside others. */
    u64 outer_sp, nested;
    u32 turns, calls, skipped;
    /* A ring of the functions entered that are not shed, and when its last two laps began. */
    u64 entered, lap, lap_before;
    u16 recent[RECENT_CALLS];
    struct sampled_calls slots[2 * SAMPLE_SLOTS];
};

/* The share of the time that tracing may take, in 65536ths, or 0 for no bound. */
SETTING u64 budget_share;

/* Only the loader writes these, but for `alarmed`. */
struct budget budget;
u8 shed[MAX_FUNCTIONS];

HASH_MAP(samples, s32, struct sample, 1 << 15);

INLINE bool is_shed(u64 function) { return shed[function % MAX_FUNCTIONS]; }

INLINE bool is_shedding(void) { return budget.turns & 1; }

INLINE struct sample *sample_of(const struct thread *thread) {
    s32 tid = thread->account.tid;
    return map_entry(&samples, &tid);
}

GLOBAL int restart_sample(struct sample *sample) {
    if (!sample) return 0;
    for (int i = 0; i < 2 * SAMPLE_SLOTS; i++) sample->slots[i].calls = 0;
    sample->calls = sample->cost = sample->skipped = 0;
    sample->first = sample->last = (struct progress){now(), transfers_made()};
    sample->turns = budget.turns;
    return 0;
}

GLOBAL int send_sample(const struct thread *thread, struct sample *sample, u32 kind) {
    if (!thread || !sample) return 0;
    sample->kind = kind, sample->tid = thread->account.tid, sample->process = thread->account.process;
    sample->sent = (struct progress){now(), transfers_made()};
    return send_note(sample, sizeof *sample, kind == NOTE_OVER_BUDGET);
}

/* The returns of these frames were not watched for. */
GLOBAL int drop_shed_frames(struct thread *thread) {
    for (int i = 0; thread && i < MAX_DEPTH && thread->account.depth; i++) {
        const struct frame *frame = top_frame(thread);
        if (frame->turns == budget.turns || !is_shed(frame->function)) break;
        thread->account.depth--;
    }
    return 0;
}

/* Charges the thread for a call that is being entered. Returns whether to pass the call over. */
GLOBAL int skips_call(struct thread *thread, u64 function, u64 sp, u64 cost) {
    struct sample *sample = thread ? sample_of(thread) : 0;
    if (!sample) return false;
    u64 time = now();
    sample->spent += cost;
    if (!is_shed(function)) {
        u64 place = sample->entered++ % RECENT_CALLS;
        sample->recent[place] = function;
        if (!place) sample->lap_before = sample->lap ?: time, sample->lap = time;
    }
    drop_shed_frames(thread);
    if (is_shedding()) return is_shed(function);

    bool is_outer = !(top_frame(thread)->state & (FRAME_IN_IO | FRAME_IN_MPI));
    if (sample->turns != budget.turns || !sample->first.time) {
        /* The call may lie within one that began unseen. */
        bool looks_nested = is_outer && sp < sample->outer_sp && (sample->nested >> function % 64 & 1);
        if (is_shed(function) && looks_nested && sample->skipped++ < MOST_SKIPPED) return true;
        if (sample->first.time) send_sample(thread, sample, NOTE_SAMPLE);
        restart_sample(sample);
    } else if (sample->calls >= (is_outer ? SAMPLE_CALLS : 4 * SAMPLE_CALLS)) {
        restart_sample(sample);
    }
    if (is_outer)
        sample->outer_sp = sp;
    else
        sample->nested |= 1ULL << function % 64;
    sample->cost += cost;
    /* A sample of a few calls would be scaled up with its errors. */
    if (budget.alarmed || (sample->cost < LEAST_SAMPLE_COST && sample->calls < SAMPLE_CALLS / 2)) return false;
    if ((s64)sample->spent > (s64)(((time - epoch) >> 16) * budget_share) + budget.credit)
        budget.alarmed = send_sample(thread, sample, NOTE_OVER_BUDGET);
    return false;
}

/* Returns the slot for a call, or -1. The second half takes the names that the first has no room for. */
GLOBAL int find_slot(const struct sample *sample, const struct frame *frame, u64 first) {
    for (u64 i = 0; sample && frame && i < SAMPLE_SLOTS; i++) {
        const struct sampled_calls *slot = &sample->slots[(first + i) % (2 * SAMPLE_SLOTS)];
        if (!slot->calls) return first + i;
        if (slot->path == frame->path && (first || (slot->file == frame->file && slot->object == frame->object)))
            return first + i;
    }
    return -1;
}

/* Adds the top frame, which has ended, to its thread's sample. */
GLOBAL int sample_call(struct thread *thread, u64 end) {
    struct sample *sample = thread ? sample_of(thread) : 0;
    if (!sample || sample->turns != budget.turns) return 0;
    const struct frame *frame = top_frame(thread);
    sample->calls++;
    sample->last = (struct progress){end, transfers_made()};
    s64 at = find_slot(sample, frame, 0);
    if (at < 0) at = find_slot(sample, frame, SAMPLE_SLOTS);
    if (at < 0) return 0;
    struct sampled_calls *slot = &sample->slots[(u64)at % (2 * SAMPLE_SLOTS)];
    if (!slot->calls) *slot = (struct sampled_calls){.path = frame->path, .file = frame->file, .object = frame->object};
    if (slot->file != frame->file) slot->file = NAME_FOLDED;
    if (slot->object != frame->object) slot->object = NAME_FOLDED;
    slot->calls++;
    slot->time += end - frame->start;
    slot->inner_time += frame->inner_time;
    if (frame->bytes > 0) slot->bytes += frame->bytes;
    if (frame->bytes < 0) slot->unknown_sizes++;
    if (frame->state & FRAME_FAILED) slot->errors++;
    return 0;
}

INLINE void retire_sample(const struct thread *thread) {
    s32 tid = thread->account.tid;
    struct sample *sample = map_lookup(&samples, &tid);
    if (sample && sample->first.time && sample->turns != budget.turns) send_sample(thread, sample, NOTE_SAMPLE);
    map_delete(&samples, &tid);
}

INLINE bool passes_over(struct thread *thread, u64 function, u64 sp, bool is_syscall) {
    return budget_share && skips_call(thread, function, sp, is_syscall ? budget.syscall_cost : budget.call_cost);
}

INLINE void on_frame_pushed(struct frame *frame) {
    if (budget_share) frame->turns = budget.turns;
}

INLINE bool missed_inner_calls(const struct frame *frame) {
    return budget_share && (frame->turns != budget.turns || is_shedding());
}

INLINE bool missed_return(const struct frame *frame) { return missed_inner_calls(frame) && is_shed(frame->function); }

INLINE void on_call_counted(struct thread *thread, u64 end) {
    if (budget_share) sample_call(thread, end);
}
