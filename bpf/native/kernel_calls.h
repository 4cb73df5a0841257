/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The hook on the C library's system call instructions. It records the catalog's calls, and follows those that change
 * descriptors, threads and processes. */
#pragma once

#include "exec.h"
#include "frequent.h"
#include "origins.h"
#include "streams.h"
#include "syscalls.h"
#include "uring.h"

/* The calls that matter whichever layers are traced. The tracer reads this list, to patch their instructions. */
__attribute__((used)) const u16 followed_syscalls[] = {
    SYS_CLONE,      SYS_CLONE3,  SYS_FORK,        SYS_VFORK,   SYS_EXECVE, SYS_EXECVEAT,    SYS_EXIT,
    SYS_EXIT_GROUP, SYS_WAIT4,   SYS_WAITID,      SYS_SECCOMP, SYS_PRCTL,  SYS_CLOSE_RANGE, SYS_CLOSE,
    SYS_DUP,        SYS_DUP2,    SYS_DUP3,        SYS_FCNTL,   SYS_CHDIR,  SYS_FCHDIR,      SYS_IO_URING_REGISTER,
    SYS_SIGACTION,  SYS_UNSHARE, SYS_SIGALTSTACK,
};

/* A call that transfers nothing is often on a new name. Its part of the index can be fetched while it runs. */
INLINE void prefetch_row(struct thread *thread, const struct function *function) {
    if (IS_CONSTANT(function->flags) && (counts_transfers(function) || function->handles == HANDLES_MPI)) return;
    struct row_key key = key_of(thread, top_frame(thread));
    prefetch_block(&rows, (u64 *)&key);
}

RARE void enter_any_syscall(struct thread *thread, u64 number, u64 sp) {
    enter_syscall(thread, number, sp, 0);
    const struct function *function = function_row(number);
    prefetch_row(thread, function);
    struct frame *frame = top_frame(thread);
    if (!is_queue_call(function) || !(frame->state & FRAME_SYSCALL) || frame->sp != sp) return;
    begin_queue_call(thread, frame, function);
    if (function->effect == EFFECT_ENTER_RING) follow_uring_enter(thread, frame, true);
}

#define ROW(name, ...)                                                                                                 \
    RARE void enter_##name(struct thread *thread, u64 number, u64 sp) {                                                \
        enter_syscall_as(thread, &row_##name, number, sp, 0);                                                          \
        prefetch_row(thread, &row_##name);                                                                             \
    }
FREQUENT_SYSCALLS(ROW)
#undef ROW

/* Returns whether the call is being recorded. The recorder then stays busy until end_syscall, because a signal that
 * came during the call is handled before that. */
INLINE bool begin_syscall(struct recorder *recorder, u64 number, const u64 *args, u64 sp) {
    u64 function = syscall_functions[number];
    struct thread *thread = recorder->thread;
    if (!function) return false;
    recorder->transfers += hooked_syscalls[number] >> 1;
    for (int i = 0; i < 6; i++) thread->args[i + 1] = args[i];
    recorder->distrusts_pages = true, recorder->proved_page = 0;
#define ROW(name, ...)                                                                                                 \
    case COPY_##name:                                                                                                  \
        enter_##name(thread, function, sp);                                                                            \
        break;
    switch (function_row(function)->frequent) {
        FREQUENT_SYSCALLS(ROW)
    default:
        enter_any_syscall(thread, function, sp);
    }
#undef ROW
    const struct frame *frame = top_frame(thread);
    if (!(frame->state & FRAME_SYSCALL) || frame->sp != sp) return recorder->distrusts_pages = false;
    recorder->syscall = number + 1;
    return true;
}

INLINE void leave_syscall_as(ON_FRAME, u64 number, s64 result) {
    if (result >= 0 && function->size == SIZE_RESULT) {
        if (frame->offset < 0) frame->offset = position_before(frame->handle, result);
        if (function->args.other) stop_following_position(frame->other);
    }
    struct open_file *file =
        function->size != SIZE_RESULT && number == SYS_LSEEK && result >= 0 ? known_file(frame->handle) : 0;
    if (file) file->position = result;
    leave_syscall(thread, frame, function, result);
    if (function->size == SIZE_RESULT) return;
    if (number == SYS_CHDIR || number == SYS_FCHDIR || function->effect == EFFECT_RENAME)
        __sync_fetch_and_add(&folder_changes, 1);
    file = (number == SYS_OPENAT || number == SYS_OPEN) && result >= 0 ? known_file(result) : 0;
    if (file && !(thread->args[number == SYS_OPEN ? 2 : 3] & O_APPEND)) file->position = 0, file->forks = forks;
    if (file) follow_unit(thread, result, file->descriptor.name);
}

RARE void leave_any_syscall(struct thread *thread, struct frame *frame, u64 number, s64 result) {
    const struct function *function = function_row(frame->function);
    if (function->effect == EFFECT_ENTER_RING) follow_uring_enter(thread, frame, false);
    if (is_queue_call(function)) end_queue_call(thread, frame, function, result);
    leave_syscall_as(thread, frame, function, number, result);
}

#define ROW(name, ...)                                                                                                 \
    RARE void leave_##name(struct thread *thread, struct frame *frame, u64 number, s64 result) {                       \
        leave_syscall_as(thread, frame, &row_##name, number, result);                                                  \
    }
FREQUENT_SYSCALLS(ROW)
#undef ROW

INLINE void end_syscall(struct recorder *recorder, s64 result) {
    struct thread *thread = recorder->thread;
    struct frame *frame = top_frame(thread);
    read_time(recorder);
    recorder->proved_page = 0;
#define ROW(name, ...)                                                                                                 \
    case COPY_##name:                                                                                                  \
        leave_##name(thread, frame, recorder->syscall - 1, result);                                                    \
        break;
    switch (frame->frequent) {
        FREQUENT_SYSCALLS(ROW)
    default:
        leave_any_syscall(thread, frame, recorder->syscall - 1, result);
    }
#undef ROW
    recorder->distrusts_pages = false, recorder->syscall = 0;
    end_recording(recorder);
}

/* Comes before the call, after which another thread may at once get a closed descriptor's number. */
INLINE void follow_descriptors(u64 number, const u64 *args) {
    enum { F_DUPFD = 0, F_SETFL = 4, F_DUPFD_CLOEXEC = 1030, ONLY_ON_EXEC = 4 };
    switch (number) {
    case SYS_EXIT:
    case SYS_EXIT_GROUP:
        return settle_queues(number == SYS_EXIT_GROUP);
    case SYS_CLOSE:
        if (unlikely(urings_used)) close_urings(args[0], args[0]);
        return forget_descriptor(0, args[0]);
    case SYS_CLOSE_RANGE:
        if (!(args[2] & ONLY_ON_EXEC)) close_urings(args[0], args[1]), forget_descriptors(args[0], args[1]);
        return;
    case SYS_DUP2:
    case SYS_DUP3:
        if (unlikely(urings_used) && args[0] != args[1]) close_urings(args[1], args[1]);
        forget_descriptor(0, args[1]);
        return stop_following_position(args[0]);
    case SYS_FCNTL:
        if ((s32)args[1] != F_DUPFD && (s32)args[1] != F_SETFL && (s32)args[1] != F_DUPFD_CLOEXEC) return;
        return stop_following_position(args[0]);
    case SYS_DUP:
        return stop_following_position(args[0]);
    }
}

enum { CLONE_VM = 0x100, CLONE_FILES = 0x400, CLONE_THREAD = 0x10000 };

/* Returns true if it has made the call. A child that shares its parent's stack or has a new one cannot return through
 * the hook, so such a call is left to the stub. */
COLD bool follow_fork(u64 number, const u64 *args, u64 *result) {
    u64 flags = number == SYS_VFORK ? CLONE_VM : number == SYS_CLONE ? args[0] : 0;
    if (number == SYS_CLONE3 && is_readable(args[0])) flags = *(u64 *)args[0];
    if (flags & CLONE_THREAD) return note_thread_start(number, args), false;
    __sync_fetch_and_add(&forks, 1);
    tls.child_shares_memory = flags & CLONE_VM, tls.fork_time = read_clock(CLOCK_MONOTONIC);
    tls.forking_thread = sys(SYS_GETTID);
    if (number != SYS_FORK && (number != SYS_CLONE || (flags & CLONE_VM) || args[1])) return false;
    u64 parent = process.key;
    *result = sys(number, args[0], args[1], args[2], args[3], args[4]);
    if (!*result && process.is_traced && process.key == parent) begin_child();
    tls.forking_thread = 0;
    return true;
}

/* Only a parent learns which signal killed a process. */
COLD void follow_wait(u64 number, const u64 *args, s64 result) {
    enum { SIGNAL_MASK = 0x7f, CLD_KILLED = 2, CLD_DUMPED = 3 };
    const s32 *told = (s32 *)args[number == SYS_WAIT4 ? 1 : 2];
    if (result < (number == SYS_WAIT4) || !told || !process.is_traced) return;
    struct process_note note = {.kind = NOTE_EXIT, .pid = result, .exit_code = *told & SIGNAL_MASK};
    if (number == SYS_WAITID)
        note.pid = told[4], note.exit_code = told[2] == CLD_KILLED || told[2] == CLD_DUMPED ? told[6] : 0;
    if (!note.exit_code || note.exit_code == SIGNAL_MASK) return;
    note.time = read_clock(CLOCK_MONOTONIC);
    send_note(&note, sizeof note, false);
}

/* The library's own system calls could break a filter's rules, and that kills. */
COLD void follow_seccomp(u64 number, const u64 *args) {
    enum { PR_SET_SECCOMP = 22, STRICT = 0, FILTER = 1 };
    u64 mode = number == SYS_SECCOMP ? (u32)args[0] : (u32)args[0] == PR_SET_SECCOMP ? args[1] - 1 : (u64)-1;
    /* libseccomp tries out the kernel with calls that set nothing. */
    if (mode == STRICT ? number == SYS_SECCOMP && args[1] : mode != FILTER || !args[2]) return;
    report_trouble(TROUBLE_SECCOMP);
    process.is_traced = false;
}

/* Handlers for crashes do not count, nor does that with which glibc changes the user, as it always returns. */
COLD void follow_sigaction(u32 signal, u64 action) {
    enum { SIGILL = 4, SIGFPE = 8, SIGSEGV = 11, GLIBC_SETXID = 33, SIG_IGN = 1 };
    if ((signal >= SIGILL && signal <= SIGFPE) || signal == SIGSEGV || (signal == GLIBC_SETXID && !&_dl_debug_addr))
        return;
    u64 handler;
    if (!read_unproven(&handler, sizeof handler, action) && handler > SIG_IGN) publish(has_handlers, true);
}

COLD void follow_sigaltstack(u64 address) {
    const u32 disarms = 1U << 31;
    u64 stack[3];
    if (read_unproven(stack, sizeof stack, address)) return;
    tls.disarmed_stack = stack[0], tls.disarmed_bytes = (u32)stack[1] == disarms ? stack[2] : 0;
}

/* What descriptors stand for is kept for the whole process. */
COLD void follow_unshare(u64 flags) {
    /* This does nothing in a lone thread, and fails beside any other, even one that has no recorder yet. */
    if ((flags & CLONE_FILES) && sys(SYS_UNSHARE, CLONE_THREAD)) report_trouble(TROUBLE_OWN_DESCRIPTORS);
}

/* A child in its parent's memory has no counters. Many tell their parent through a pipe that exec has failed. */
COLD void follow_unrecorded(u64 number, s32 descriptor) {
    bool is_transfer = number < MAX_SYSCALLS && hooked_syscalls[number] >> 1;
    if (!is_transfer || !process.is_traced || !tls.forking_thread) return;
    u64 status[18];
    if (!sys(SYS_FSTAT, descriptor, status) && (((u32 *)status)[NUMBER(6, 4)] & TYPE_MASK) == REGULAR)
        report_trouble(TROUBLE_SHARED_MEMORY);
}

INLINE bool is_exec(u64 number) { return number == SYS_EXECVE || number == SYS_EXECVEAT; }
INLINE bool is_wait(u64 number) { return number == SYS_WAIT4 || number == SYS_WAITID; }

/* Returns true if it has made the call. */
INLINE bool follow_process(u64 number, u64 *args, u64 *result) {
    switch (number) {
    case SYS_CLONE:
    case SYS_CLONE3:
    case SYS_FORK:
    case SYS_VFORK:
        return follow_fork(number, args, result);
    case SYS_EXECVE:
    case SYS_EXECVEAT:
        *result = run_program(number, args);
        return true;
    case SYS_WAIT4:
    case SYS_WAITID:
        *result = sys(number, args[0], args[1], args[2], args[3], args[4]);
        follow_wait(number, args, *result);
        return true;
    case SYS_CHDIR:
    case SYS_FCHDIR:
        *result = sys(number, args[0]);
        __sync_fetch_and_add(&folder_changes, 1);
        return true;
    case SYS_IO_URING_SETUP:
    case SYS_IO_URING_REGISTER:
        *result = follow_uring(number, args);
        return true;
    case SYS_EXIT:
        end_thread();
        return false;
    case SYS_EXIT_GROUP:
        end_process();
        return false;
    case SYS_SIGACTION:
        follow_sigaction(args[0], args[1]);
        return false;
    case SYS_SIGALTSTACK:
        follow_sigaltstack(args[0]);
        return false;
    case SYS_UNSHARE:
        follow_unshare(args[0]);
        return false;
    case SYS_SECCOMP:
    case SYS_PRCTL:
        follow_seccomp(number, args);
    }
    return false;
}

/* Returns true if it has made the call, and put the result into the registers. */
bool on_syscall(struct registers *r, u64 sp) {
    u64 number = syscall_number(r), args[6];
    for (int i = 0; i < 6; i++) args[i] = syscall_argument(r, i);
    if (number >= MAX_SYSCALLS || !hooked_syscalls[number]) return false;
    struct recorder *recorder = begin_recording(sp);
    if (unlikely(!recorder)) {
        follow_unrecorded(number, args[0]);
        return process.is_traced && is_exec(number) && follow_process(number, args, result_register(r));
    }
    note_syscall_origin(recorder->thread, r, sp);
    bool is_recorded = begin_syscall(recorder, number, args, sp);
    follow_descriptors(number, args);
    if (!is_recorded) {
        /* A call that the program has jumped out of would pass for one that was still running. */
        if (number == SYS_EXIT_GROUP || is_exec(number)) abandon_stale_frames(recorder->thread, 0, sp);
        end_recording(recorder);
        return follow_process(number, args, result_register(r));
    }
    s64 result = syscall6(number, args[0], args[1], args[2], args[3], args[4], args[5]);
    end_syscall(recorder, *result_register(r) = result);
    return true;
}

/* The same for the function that makes cancellable system calls, whose arguments follow a flag and the number.
 * Returns whether its return is wanted. */
static __attribute__((noinline)) bool enter_cancellable(const struct registers *r, u64 sp, u64 return_address) {
    u64 number = r->args[1], args[6];
    for (int i = 2; i < 8; i++) args[i - 2] = i < REGISTER_ARGS ? r->args[i] : ((u64 *)sp)[1 + i - REGISTER_ARGS];
    struct recorder *recorder = number < MAX_SYSCALLS && hooked_syscalls[number] ? begin_recording(sp) : 0;
    if (!recorder) return follow_unrecorded(number, args[0]), false;
    note_call_origin(recorder->thread, r, sp, return_address);
    bool is_recorded = begin_syscall(recorder, number, args, sp);
    follow_descriptors(number, args);
    if (is_recorded) return true;
    if (!is_wait(number)) return end_recording(recorder), false;
    recorder->syscall = number + 1;
    memcpy(recorder->syscall_args, args, sizeof args);
    return true;
}

COLD void leave_cancellable(struct recorder *recorder, s64 result) {
    if (!is_wait(recorder->syscall - 1)) return end_syscall(recorder, result);
    follow_wait(recorder->syscall - 1, recorder->syscall_args, result);
    recorder->syscall = 0;
    end_recording(recorder);
}
