/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which recorder a hook uses, and the beginning and end of threads and processes. */
#pragma once

#include "files.h"
#include "handles.h"
#include "timeline.h"
#include "unseen.h"

/* All of the process's recorders. One whose thread has ended is used again, with its counters. */
static struct recorder *recorders;

static struct recorder *make_recorder(void) {
    struct recorder *recorder = map_memory(sizeof *recorder);
    struct block *block = recorder && grow_index(recorder) ? add_block(sizeof(struct thread)) : 0;
    if (!block) {
        report_trouble(TROUBLE_NO_MEMORY);
        process.is_traced = false;
        return 0;
    }
    publish(block->kind, BLOCK_THREAD);
    recorder->thread = (struct thread *)(block + 1), recorder->is_taken = true;
    do recorder->next = acquire(recorders);
    while (!swap_if(recorders, recorder->next, recorder));
    return recorder;
}

static struct recorder *take_recorder(struct recorder *outer) {
    /* No thread's id reaches this bit. A handler's calls count as those of a thread of their own. */
    enum { LEVEL_SHIFT = 24 };
    struct recorder *recorder = acquire(recorders);
    while (recorder && (recorder->is_taken || !swap_if(recorder->is_taken, false, true))) recorder = recorder->next;
    if (!recorder && !(recorder = make_recorder())) return 0;
    recorder->outer = outer, recorder->nested = 0, recorder->level = outer ? outer->level + 1 : 0;
    recorder->busy_at = recorder->transfers = recorder->syscall = recorder->distrusts_pages = 0;
    recorder->clock = (struct clock){0};
    struct account *account = &recorder->thread->account;
    account->kind = NOTE_THREAD, account->bin_shift = FIRST_BIN_SHIFT;
    account->tid = sys(SYS_GETTID) | recorder->level << LEVEL_SHIFT;
    publish(account->process, process.key);
    return recorder;
}

static void free_recorder(struct recorder *recorder) {
    publish(recorder->thread->account.process, 0);
    memset(recorder->thread, 0, __builtin_offsetof(struct thread, scratch));
    publish(recorder->is_taken, false);
}

static struct renames *renames;

INLINE struct renames *shared_renames(void) { return renames; }

static void map_common_memory(s32 descriptor) {
    _Static_assert(sizeof *renames <= COMMON_BYTES, "the renames fit");
    s64 address = sys(SYS_MMAP, 0, COMMON_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor);
    sys(SYS_CLOSE, descriptor);
    if (!is_error(address)) renames = (void *)address;
}

/* Maps the segment that the tracer's welcome brings, and ends the conversation. */
static bool join(struct conversation *talk, struct welcome *welcome) {
    s32 descriptor = hear(talk, welcome, sizeof *welcome);
    if (descriptor >= 0 && !renames) map_common_memory(hear(talk, &(u8){0}, 1));
    process.is_traced = descriptor >= 0 && map_segment(descriptor, welcome->segment_bytes, records_events) && renames;
    recorders = tls.first = tls.current = 0;
    if (process.is_traced) {
        process.key = welcome->process, epoch = welcome->epoch, rows_are_full = false;
        process.segment->account_offset = __builtin_offsetof(struct thread, account);
        _Static_assert(LOSS_KINDS * sizeof(u64) <= sizeof((struct segment){0}.lost), "the losses fit");
        shared_losses = (void *)process.segment->lost;
    } else {
        report_trouble(descriptor < 0 ? TROUBLE_NO_ANSWER : TROUBLE_NO_MEMORY);
    }
    end_conversation(talk);
    return process.is_traced;
}

COLD void begin_child(void) {
    tls.forking_thread = 0;
    struct welcome welcome;
    struct conversation talk = begin_conversation((struct request){.kind = REQUEST_FORK, .time = tls.fork_time}, -1);
    join(&talk, &welcome);
}

/* Returns false in a child that still runs in its parent's memory, as after vfork or posix_spawn. */
COLD bool settle_fork(void) {
    if (sys(SYS_GETTID) == tls.forking_thread) return tls.forking_thread = 0, true;
    if (tls.child_shares_memory) return false;
    begin_child();
    return true;
}

/* A recorder stays busy if a signal handler jumped out of its hook, or the thread was cancelled there. */
static bool was_abandoned(const struct recorder *recorder, u64 sp) {
    /* The kernel puts more than this between a handler and the code that it interrupts. */
    enum { LEAST_SIGNAL_FRAME = 1024 };
    bool is_on_signal_stack = on_signal_stack(sp);
    if (is_on_signal_stack != on_signal_stack(recorder->busy_at)) return !is_on_signal_stack;
    return sp + LEAST_SIGNAL_FRAME >= recorder->busy_at;
}

/* A frame that was not yet started stands for a call that was never made. Any other stays until it is found stale. A
 * system call's must not pass for that of the next one at the same depth. */
static void recover(struct recorder *recorder) {
    struct account *account = &recorder->thread->account;
    if (account->depth && !top_frame(recorder->thread)->start) account->depth--;
    if (top_frame(recorder->thread)->state & FRAME_SYSCALL) top_frame(recorder->thread)->sp = 0;
    recorder->distrusts_pages = false, recorder->syscall = 0;
}

SELDOM struct recorder *find_recorder(u64 sp) {
    enum { MOST_LEVELS = 16 };
    if (!process.is_traced || (tls.forking_thread && !settle_fork()) || !process.is_traced) return 0;
    struct recorder **place = &tls.first, *outer = 0;
    while (*place && (*place)->busy_at && !was_abandoned(*place, sp)) outer = *place, place = &outer->nested;
    if (outer && outer->level == MOST_LEVELS) return lose(LOSS_DEPTH), (struct recorder *)0;
    if (!*place) *place = take_recorder(outer);
    if (*place && (*place)->busy_at) recover(*place);
    return *place;
}

INLINE bool is_ready(const struct recorder *first) {
    return likely(first && !first->busy_at && !tls.forking_thread && process.is_traced);
}

INLINE struct recorder *begin_with(struct recorder *recorder, u64 sp) {
    recorder->busy_at = sp;
    signal_fence();
    tls.current = recorder;
    read_time(recorder);
    return recorder;
}

/* Begins a hook's work for the call at `sp`. Returns null if nothing may be recorded. */
INLINE struct recorder *begin_recording(u64 sp) {
    struct recorder *recorder = tls.first;
    return is_ready(recorder) || (recorder = find_recorder(sp)) ? begin_with(recorder, sp) : 0;
}

INLINE void end_recording(struct recorder *recorder) {
    signal_fence();
    recorder->busy_at = 0;
    signal_fence();
    if (unlikely(recorder->outer)) tls.current = recorder->outer;
}

/* Sends the thread's totals. */
static void end_thread(void) {
    struct recorder *recorder = tls.first;
    check_thread(sys(SYS_GETTID), recorder);
    tls.first = 0;
    for (struct recorder *nested; recorder; recorder = nested) {
        struct account *account = &recorder->thread->account;
        drop_unfinished_calls(recorder->thread);
        if (!recorder->outer) account->cpu_seen = read_clock(CLOCK_THREAD_CPU);
        if (account->calls || account->syscalls)
            send_note(account, __builtin_offsetof(struct account, frames) + sizeof(struct frame), false);
        nested = recorder->nested;
        free_recorder(recorder);
    }
}

/* The tracer reads the threads' totals from the segment, once the process is gone. */
static void end_process(void) {
    check_all_threads(acquire(recorders));
    if (tls.first) tls.first->thread->account.cpu_seen = read_clock(CLOCK_THREAD_CPU);
    process.segment->cpu_time = read_clock(CLOCK_PROCESS_CPU);
    publish(process.segment->exit_time, read_clock(CLOCK_MONOTONIC));
}
