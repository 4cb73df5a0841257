/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Pushing and popping frames, and repairing the stack when returns go missing. */
#pragma once

#include "bytes.h"
#include "rows.h"
#include "timeline.h"

/* Regions can recurse, and must leave room for the I/O beneath them. */
enum { MAX_REGION_DEPTH = MAX_DEPTH - 8 };

/* Paths differ only in the low bits of a function's number, for which one multiplication is enough. */
INLINE u64 longer_path(u64 path, u16 function) {
    path = (path ^ function) * 0x9e3779b97f4a7c15;
    return (path ^ path >> 29) | NAME_FIRST;
}

INLINE void set_path(struct thread *thread, struct frame *frame, u64 path, u64 length, u16 function) {
    pin(length);
    if (length >= MAX_DEPTH) return;
    thread->account.path.functions[length] = function;
    frame->path = longer_path(path, function), frame->path_length = length + 1;
}

/* For a frame whose function has changed. */
INLINE void extend_path(struct thread *thread, struct frame *frame, const struct frame *parent) {
    set_path(thread, frame, parent->path, parent->path_length, frame->function);
}

/* Pushes a frame that the caller then describes and starts. Returns null if there is no room. */
INLINE struct frame *push_frame(struct thread *thread, const struct function *function, u64 number, u64 sp) {
    u32 flags = function->flags, depth = thread->account.depth;
    if (unlikely(depth >= (flags & FLAG_REGION ? MAX_REGION_DEPTH : MAX_DEPTH - 1))) {
        lose(LOSS_DEPTH);
        return 0;
    }
    const struct frame *parent = frame_at(thread, depth);
    u64 path = parent->path, path_length = parent->path_length, io_time = thread->account.io_time, zero = 0;
    u8 frequent = function->frequent;
    u32 state = parent->state & (FRAME_IN_IO | FRAME_IN_MPI | (flags & FLAG_SILENT ? FRAME_IN_RUNTIME : 0));
    if (is_io(flags)) state |= FRAME_IN_IO;
    if (flags & FLAG_COMMUNICATES) state |= FRAME_IN_MPI;
    if (flags & FLAG_RUNTIME) state |= FRAME_IN_RUNTIME;
    if (flags & FLAG_SILENT) state |= FRAME_SILENT;

    struct frame *frame = frame_at(thread, depth + 1);
    in_register(frame), in_register(zero);
    /* Unlike memset, this lets the compiler drop the zeros that are overwritten before anything is read. */
#pragma unroll
    for (u64 word = 0; word < sizeof *frame / sizeof(u64); word++) ((u64 *)frame)[word] = zero;
    frame->sp = sp, frame->function = number, frame->state = state, frame->io_time_before = io_time;
    frame->offset = -1, frame->peer = frame->source = frame->tag = PEER_NONE;
    frame->path = path, frame->path_length = path_length, frame->frequent = frequent;
    if (!(flags & FLAG_SILENT)) set_path(thread, frame, path, path_length, number);
    thread->account.depth = depth + 1;
    on_frame_pushed(frame);
    return frame;
}

INLINE bool is_outermost(u32 flags, const struct frame *parent) {
    return (is_io(flags) || (flags & FLAG_COMMUNICATES)) && !(parent->state & (FRAME_IN_IO | FRAME_IN_MPI));
}

/* The clock starts last, so that the tracer's own work stays outside the call. */
INLINE void start_frame(struct thread *thread, struct frame *frame, u32 flags) {
    const struct frame *parent = FRAME_AROUND(thread, frame);
    if (is_outermost_io(flags, parent)) thread->account.origin = thread->entry;
    if (is_outermost(flags, parent)) thread->account.cpu_seen = cpu_time();
    frame->start = now();
}

/* Books the top frame's time as I/O or MPI, unless a call around it will. */
INLINE void account_time(struct thread *thread, const struct frame *frame, u32 flags, u64 end) {
    const struct frame *parent = FRAME_AROUND(thread, frame);
    if (parent->state & FRAME_IN_IO) return;
    struct account *account = &thread->account;
    u64 time = end - frame->start;
    if (is_outermost(flags, parent)) {
        u64 cpu = cpu_time();
        account->cpu_in_calls += cpu - account->cpu_seen;
        account->cpu_seen = cpu;
        if (!is_io(flags)) account->mpi_time += time - (account->io_time - frame->io_time_before);
    }
    if (!is_io(flags) || (frame->state & (FRAME_SILENT | FRAME_BUSY)) == FRAME_SILENT) return;
    struct bin call = {time, frame->read, frame->written, flags & FLAG_READS ? time : 0,
                       flags & FLAG_WRITES ? time : 0};
    account->io_time += time;
    add_to_timeline(thread, call, end - epoch);
}

/* A call learns from the calls inside what its arguments do not tell. */
INLINE void pass_names_up(const struct frame *frame, struct frame *parent, const struct function *function) {
    /* An open that was handed the same name has found the file itself, past any symbolic links. */
    if (function->effect == EFFECT_OPEN && (frame->file & NAME_OPENED) && (frame->other | NAME_LIBRARY) == parent->file)
        parent->other = parent->file, parent->file = frame->file;
    /* netCDF-4 reads a variable through HDF5, which knows its name. */
    if ((parent->state & FRAME_BY_NUMBER) && (function->flags & FLAG_DATA) && function->handles == HANDLES_HDF5 &&
        frame->object >= NAME_FIRST)
        parent->object = frame->object;
    /* A handle made before tracing began takes its names from the calls inside. */
    if (likely(!(parent->state & FRAME_UNKNOWN_HANDLE))) return;
    if (parent->file < NAME_FIRST && frame->file) parent->file = frame->file;
    if (parent->object == NAME_UNKNOWN && frame->object) parent->object = frame->object;
}

STEP(int, tell_parent, (u64 end), (end)) {
    struct frame *parent = FRAME_AROUND(thread, frame);
    pass_bytes_up(frame, parent, function);
    pass_names_up(frame, parent, function);
    parent->state |= frame->state & (FRAME_UNKNOWN_BELOW | FRAME_BUSY);
    if (unlikely(parent->left_at)) parent->left_at = end;
    if (unlikely(frame->state & FRAME_SILENT)) {
        parent->inner_time += frame->inner_time;
        return 0;
    }
    parent->inner_time += end - frame->start;
    parent->state |= FRAME_BUSY;
    if (function->flags & FLAG_TRUNCATES) parent->state |= FRAME_TRUNCATED;
    return 0;
}

/* Records the top frame as a call that ended at `end`, and pops it. */
STEP(int, pop_frame, (u64 end), (end)) {
    if (unlikely(!thread->account.depth)) return 0;
    const struct frame *parent = FRAME_AROUND(thread, frame);
    if (missed_return(frame)) return --thread->account.depth;
    if (missed_inner_calls(frame)) frame->state |= FRAME_PARTLY_WATCHED | FRAME_UNKNOWN_BELOW;
    if (!(frame->state & FRAME_BUSY) && (function->flags & FLAG_ONLY_IF_BUSY)) frame->state |= FRAME_SILENT;
    if (!(frame->state & FRAME_TRUNCATED) && (function->flags & FLAG_UNLESS_TRUNCATED)) {
        frame->function++;
        extend_path(thread, frame, parent);
    }
    settle_bytes(frame, function);
    if (likely(!(frame->state & FRAME_SILENT))) {
        struct row *row = count_call(thread, frame, function, end);
        if (function->flags & FLAG_SELECTS) count_selection(thread, frame, function, row, end);
        if (defines_variable(function)) count_definition(frame, row);
        on_call_counted(thread, end);
        if (unlikely(records_events)) send_event(thread, end);
    }
    account_time(thread, frame, function->flags, end);
    if (thread->account.depth > 1) tell_parent(thread, frame, function, end);
    thread->account.depth--;
    return 0;
}

/* Pops a frame whose return was never seen. It ends when it was last known to run. */
GLOBAL int abandon_frame(struct thread *thread) {
    if (!thread) return 0;
    struct frame *frame = top_frame(thread);
    /* A signal has ended its wait, and the handler has gone on to other calls. strace counts such an attempt too. */
    if (frame->state & FRAME_INTERRUPTED) return pop_frame_on_top(thread, frame->left_at);
    /* The kernel may have done it or not. */
    if ((frame->state & FRAME_SYSCALL) && !missed_return(frame)) {
        if (!(frame->state & FRAME_SILENT)) lose(LOSS_UNFINISHED);
        return --thread->account.depth;
    }
    if (!(frame->state & FRAME_SILENT) && !missed_return(frame)) lose(frame->left_at ? LOSS_TAIL_TIME : LOSS_RETURNS);
    if (!frame->left_at) frame->state |= FRAME_FAILED;
    return pop_frame_on_top(thread, frame->left_at ?: frame->start + frame->inner_time);
}

/* Says whether the top frame is gone from the real stack, now that `function` is
 * entered at `sp`. A deeper stack pointer proves nothing after a longjmp, so the
 * frame's return address is checked too. A tail call shares its caller's. */
GLOBAL int top_is_stale(struct thread *thread, u64 function, u64 sp) {
    if (!thread || !thread->account.depth) return false;
    const struct frame *frame = top_frame(thread);
    if (frame->state & FRAME_SYSCALL) return true;
    if (sp > frame->sp) return !on_signal_stack(sp) || on_signal_stack(frame->sp);
    if (sp == frame->sp && function == frame->function) return true;
    return is_return_address_gone(frame->sp, frame->return_address);
}

GLOBAL int abandon_stale_frames(struct thread *thread, u64 function, u64 sp) {
    for (int i = 0; i < MAX_DEPTH && top_is_stale(thread, function, sp); i++) abandon_frame(thread);
    return 0;
}

INLINE u64 call_signature(const struct frame *caller, u64 function, u64 sp) {
    return (caller->sp - sp) << 32 | (u64)caller->function << 16 | function;
}

/* Reading the real stack is slow. A call that was last time found at this very
 * distance within the same function is taken to be there again. */
INLINE void repair_stack(struct thread *thread, u64 function, u64 sp) {
    u64 depth = thread->account.depth;
    if (!depth) return;
    if (likely(thread->proved_calls[depth % MAX_DEPTH] == call_signature(top_frame(thread), function, sp))) return;
    abandon_stale_frames(thread, function, sp);
    thread->proved_calls[thread->account.depth % MAX_DEPTH] = call_signature(top_frame(thread), function, sp);
}

/* An exception has been caught at `sp`, which ends the calls that it left. */
GLOBAL int unwind_stack(struct thread *thread, u64 sp) {
    if (!thread) return 0;
    u64 end = now();
    for (int i = 0; i < MAX_DEPTH && top_is_stale(thread, 0, sp); i++) {
        top_frame(thread)->state |= FRAME_FAILED;
        pop_frame_on_top(thread, end);
    }
    return 0;
}

/* For a thread that ends while its process goes on, as when it is cancelled. Its calls would pass for hung. */
INLINE void drop_unfinished_calls(struct thread *thread) {
    const struct frame *frame = top_frame(thread);
    if (frame->path_length && !missed_return(frame)) lose(LOSS_UNFINISHED);
    thread->account.depth = 0;
}

GLOBAL int abandon_deeper_frames(struct thread *thread, u64 sp) {
    if (!thread) return false;
    for (int i = 0; i < MAX_DEPTH && thread->account.depth; i++) {
        u64 frame_sp = top_frame(thread)->sp;
        if (frame_sp >= sp || on_signal_stack(sp) > on_signal_stack(frame_sp)) return frame_sp == sp;
        abandon_frame(thread);
    }
    return false;
}

/* Drops the frames deeper than `sp`, and says whether the top one is at `sp`.
 * A return has no frame after a fork, or if its entry was declined or too deep. */
INLINE bool unwind_to(struct thread *thread, u64 sp) {
    return top_frame(thread)->sp == sp || abandon_deeper_frames(thread, sp);
}
