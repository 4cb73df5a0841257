/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* System calls become frames like any other call, but only those on stored files. */
#pragma once

#include "calls.h"

enum { PROTECT_EXECUTE = 4, MAP_ANONYMOUS = 0x20 };

/* The kernel's own results for a call that a signal has interrupted, which no program sees. */
INLINE bool is_restart_code(s64 result) { return result >= -516 && result <= -512; }

/* The catalog row of each system call number, or 0. */
SETTING u16 syscall_functions[MAX_SYSCALLS];

/* Some system calls do many things, of which only some concern a file system. */
INLINE bool reaches_file_system(const struct function *function, u32 request) {
    enum { GET_LOCK = 5, SET_LOCK_AND_WAIT = 7, GET_OPEN_LOCK = 36, SET_OPEN_LOCK_AND_WAIT = 38, SET_LEASE = 1024 };
    enum { TERMINAL_REQUESTS = 'T', SYNCHRONOUS = 4 };
    switch (function->effect) {
    case EFFECT_LOCK:
        return (request >= GET_LOCK && request <= SET_LOCK_AND_WAIT) ||
               (request >= GET_OPEN_LOCK && request <= SET_OPEN_LOCK_AND_WAIT) || request == SET_LEASE;
    case EFFECT_CONTROL:
        return (u8)(request >> 8) != TERMINAL_REQUESTS;
    case EFFECT_SYNC_MAPPING:
        return request & SYNCHRONOUS;
    }
    return true;
}

INLINE void send_rename(struct thread *thread, u64 old, u64 new) {
    struct name_note *name = &thread->scratch.name;
    name->head = (struct name_head){.form = FORM_RENAME, .id = old, .parent = new, .length = sizeof(u64)};
    *(u64 *)name->text = top_frame(thread)->start;
    send_name(name);
}

/* Tells the loader of the top frame's new link, and gives all paths new ids, up to a bound. */
GLOBAL int follow_symlink(struct thread *thread) {
    enum { MOST_LINKS = 1 << 12 };
    if (!thread || top_frame(thread)->file < NAME_FIRST) return 0;
    send_rename(thread, NAME_NONE, top_frame(thread)->file);
    if (shared_renames()->links < MOST_LINKS) shared_renames()->links++;
    return 0;
}

/* Tells the loader of the top frame's rename, and gives the next file with the old name an id of its own.
 * Each id costs rows, so that stops once the same rename has been repeated a few times, or at a bound. */
GLOBAL int follow_rename(struct thread *thread) {
    enum { EXCHANGE = 2, MOST_REPEATS = 16, MOST_GENERATIONS = 1 << 14 };
    if (!thread) return 0;
    const struct frame *frame = top_frame(thread);
    s32 folder = function_row(frame->function)->args.other ? (s32)frame->other : CURRENT_FOLDER;
    u64 target = name_argument(thread, frame->list, folder, FORM_SYSCALL_ARGUMENT);
    if (frame->file < NAME_FIRST || target < NAME_FIRST || (frame->key & EXCHANGE)) return 0;
    resolve_name(thread);
    struct renames *renames = shared_renames();
    u64 slot = thread->scratch.name.head.leaf % RENAME_SLOTS;
    u64 repeats = renames->targets[slot] == target ? renames->repeats[slot] + 1 : 0;
    renames->targets[slot] = target, renames->repeats[slot] = repeats < MOST_REPEATS ? repeats : MOST_REPEATS;
    send_rename(thread, frame->file, target);
    if (repeats < MOST_REPEATS && renames->generations[slot] < MOST_GENERATIONS) renames->generations[slot]++;
    return 0;
}

/* Finds the file of the system call that is being entered, and where in it a transfer starts. */
INLINE void describe_syscall(struct thread *thread, struct frame *frame, const struct function *function,
                             bool is_runtime) {
    if (function->args.name) resolve_name(thread);
    if (function->args.name || !function->args.handle) return;
    frame->file = name_descriptor(thread, frame->handle, is_runtime);
    if (function->effect == EFFECT_CLOSE) forget_descriptor(thread, frame->handle);
    if (function->flags & FLAG_OFFSET_POINTER)
        frame->offset = frame->offset > 0 ? (s64)read_word(frame->offset, false) : -1;
    if (frame->file == NAME_IGNORED && function->args.other) {
        frame->file = name_descriptor(thread, frame->other, is_runtime);
        frame->handle = frame->other, frame->offset = -1;
        /* The next row of the catalog is the same call as a read. */
        function = function_row(++frame->function);
        extend_path(thread, frame, parent_frame(thread));
    }
    if (frame->file == NAME_IGNORED || frame->offset >= 0 || function->size != SIZE_RESULT) return;
    frame->offset = descriptor_position(frame->handle, function->flags & FLAG_WRITES);
}

INLINE int enter_syscall_as(struct thread *thread, const struct function *function, u64 number, u64 sp, u64 ip) {
    if (function->flags & FLAG_ENTRY_ONLY) {
        if (function->effect != EFFECT_SET_UP_RING) on_child_watched(thread, function);
        return 0;
    }
    if (function->effect == EFFECT_MAP) {
        if (arg(thread, function->args.color) & MAP_ANONYMOUS) return 0;
        if (arg(thread, function->args.key) & PROTECT_EXECUTE) {
            on_code_mapped(thread, arg(thread, function->args.handle));
            return 0;
        }
    }
    if (function->effect && !reaches_file_system(function, arg(thread, function->args.key))) return 0;
    /* Without the POSIX layer, transfers are still watched to learn what the MPI-IO call around them moves. */
    if ((function->flags & FLAG_SILENT) &&
        (function->size != SIZE_RESULT || function_row(top_frame(thread)->function)->handles != HANDLES_MPI_FILE))
        return 0;
    if (passes_over(thread, number, sp, true)) return 0;
    prepare_parent(thread, number, sp);
    bool in_loader = is_in_dynamic_loader(thread, ip);
    bool is_runtime = !keeps_all_files && (in_loader || (top_frame(thread)->state & FRAME_IN_RUNTIME));
    struct frame *frame = is_runtime && function->args.name ? 0 : push_frame(thread, function, number, sp);
    if (unlikely(!frame)) return 0;

    frame->state |= FRAME_SYSCALL;
    keep_arguments(thread, frame, function);
    describe_syscall(thread, frame, function, is_runtime);
    if (frame->file == NAME_IGNORED) {
        thread->account.depth--;
        return 0;
    }
    if (function->size == SIZE_UNKNOWN) frame->bytes = -1, frame->asked = frame->count;
    bool is_by_path = function->args.name && !(frame->file & NAME_OPENED);
    const struct frame *parent = FRAME_AROUND(thread, frame);
    if (!is_by_path && !is_other_file(frame, parent)) frame->object = parent->object;
    thread->account.syscalls++;
    start_frame(thread, frame, function->flags);
    return 0;
}

GLOBAL int enter_syscall(struct thread *thread, u64 number, u64 sp, u64 ip) {
    return thread ? enter_syscall_as(thread, function_row(number), number, sp, ip) : 0;
}

/* Counts the bytes that the copy which has just been popped has read, under the catalog's second row after the
 * copy's. It takes no time, but its file was busy since the copy's start, which its `count` holds. */
GLOBAL int count_source(struct thread *thread, u64 end) {
    if (!thread) return 0;
    const struct frame *copy = frame_at(thread, thread->account.depth + 1);
    u64 source = copy->other, bytes = copy->bytes, start = copy->start;
    u64 file = name_descriptor(thread, source, false);
    u64 number = copy->function + 2;
    struct frame *frame = file == NAME_IGNORED ? 0 : push_frame(thread, function_row(number), number, 0);
    if (!frame) return 0;
    start_frame(thread, frame, function_row(number)->flags);
    frame->file = file, frame->handle = source, frame->bytes = bytes, frame->count = start, frame->start = end;
    return pop_frame_on_top(thread, end);
}

STEP(int, leave_syscall, (s64 result), (result)) {
    u64 end = now();
    if (result >= 0 && function->effect == EFFECT_OPEN) {
        forget_descriptor(thread, result);
        if ((frame->state & FRAME_NAME_PENDING) && thread->account.depth > 1) resolve_name(thread);
        frame->other = frame->file, frame->file = name_descriptor(thread, result, false);
    } else if (unlikely(frame->state & FRAME_NAME_PENDING)) {
        resolve_name(thread);
    }
    /* An interrupted call will be made again. */
    if (unlikely(frame->file == NAME_IGNORED || is_restart_code(result))) {
        thread->account.depth--;
        return 0;
    }
    if (unlikely(result < 0)) {
        frame->state |= FRAME_FAILED;
        frame->bytes = 0;
    } else if (function->size == SIZE_RESULT) {
        frame->bytes = result;
        classify_access(thread, frame, function->flags & FLAG_WRITES);
    } else if (function->effect == EFFECT_RENAME) {
        follow_rename(thread);
    } else if (function->effect == EFFECT_SYMLINK) {
        follow_symlink(thread);
    }
    if (function->size == SIZE_RESULT) settle_transfer(thread, frame, function);
    pop_frame(thread, frame, function, end);
    sample_stack(thread, frame, function->flags, end);
    if (result > 0 && (function->flags & FLAG_WRITES) && function->args.other) count_source(thread, end);
    return 0;
}
