/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Samples of where the program made its I/O calls. The loader unwinds them. */
#pragma once

#include "engine.h"

/* A sample stands for this much of a thread's I/O time. The period grows with that time, so a thread sends about
 * 400 samples in its first second of I/O, and 150 more for each tenfold of it. */
INLINE u64 stack_period(const struct thread *thread) {
    enum { SHORTEST = 1 << 17, SHARE_SHIFT = 6 };
    u64 period = thread->account.io_time >> SHARE_SHIFT;
    return period > SHORTEST ? period : SHORTEST;
}

INLINE bool is_stack_due(const struct thread *thread) { return thread->until_stack < -(s64)stack_period(thread) / 2; }

INLINE const struct frame *ended_frame(struct thread *thread) { return frame_at(thread, thread->account.depth + 1); }

GLOBAL __attribute__((noinline)) int send_stack(struct thread *thread, u64 end) {
    if (!thread) return 0;
    const struct frame *frame = ended_frame(thread);
    struct stack_note *note = &thread->scratch.stack;
    u64 period = stack_period(thread), time = end - frame->start;
    const struct function *function = function_row(frame->function);
    note->head.weight = time, note->head.time = end;
    if (time < period && is_stack_due(thread)) {
        /* The pauses vary, so that they cannot keep in step with a loop. */
        thread->until_stack += period / 2 + scale(period, (u16)mix(end, time));
        note->head.weight = period;
    } else if (time < period) {
        /* A failed write or library call can be a finding however short it is. Other failures are routine. */
        enum { MOST_FAILED_STACKS = 64 };
        if ((frame->state & FRAME_SYSCALL) && !(function->flags & FLAG_WRITES)) return 0;
        if (thread->failed_stacks++ >= MOST_FAILED_STACKS) return 0;
    }
    note->head.is_split = function->handles == HANDLES_NET_CDF || function->handles == HANDLES_PNET_CDF;
    note->head.kind = NOTE_STACK, note->head.line = 0;
    note->head.key.process = thread->account.process, note->head.key.path = frame->path;
    note->head.key.file = frame->file, note->head.key.object = frame->object;
    note->head.origin = thread->account.origin;
    thread->stacks++;
    finish_stack(thread, frame, note);
    return 0;
}

/* Follows the return of a call, while the stack above it is still as it was. A call that is longer than the period
 * stands for itself. */
INLINE void sample_stack(struct thread *thread, const struct frame *frame, u32 flags, u64 end) {
    if (!is_outermost_io(flags, top_frame(thread)) || (frame->state & FRAME_SILENT)) return;
    u64 time = end - frame->start;
    if (unlikely(time >= stack_period(thread) || (thread->until_stack -= time, is_stack_due(thread)) ||
                 (frame->state & FRAME_FAILED)))
        send_stack(thread, end);
}
