/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* System calls that a signal interrupts. The kernel ends such a call, and may make it again after the stop or the
 * handler. To the program that is one call, so its frame stays in between. */
#pragma once

#include "syscalls.h"

GLOBAL int read_syscall(struct thread *thread, u64 registers);

/* Takes up the top frame again if the system call that is being entered is its restart. */
INLINE bool resumes_syscall(struct thread *thread, u64 function) {
    struct frame *frame = top_frame(thread);
    if (!(frame->state & FRAME_INTERRUPTED) || frame->function != function || frame->sp != thread->entry.sp)
        return false;
    frame->state &= ~FRAME_INTERRUPTED, frame->left_at = 0;
    return true;
}

/* Returns whether a system call's exit is not the end of the top frame's. A write is left to leave_syscall, as its
 * attempt would pass for a short write, and so is a queue's call. */
INLINE bool stays_interrupted(struct thread *thread, struct frame *frame, u64 registers, s64 result) {
    enum { INTERRUPTED = -4 };
    const struct function *function = function_row(frame->function);
    if (!(frame->state & FRAME_INTERRUPTED)) {
        if (!is_restart_code(result) || (function->flags & FLAG_WRITES) || is_queue_call(function)) return false;
        frame->state |= FRAME_INTERRUPTED, frame->left_at = now();
        return true;
    }
    /* Only the handler's return brings back the call's stack pointer, with EINTR if there is to be no restart. */
    if (read_syscall(thread, registers) && thread->entry.sp == frame->sp) return result != INTERRUPTED;
    abandon_frame(thread);
    return true;
}

/* For an exit or an exec. A call that the program has jumped out of would pass for one that was still running. */
INLINE void repair_before_end(struct thread *thread, u64 registers) {
    if (thread && thread->account.depth && read_syscall(thread, registers))
        abandon_stale_frames(thread, 0, thread->entry.sp);
}
