/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The system calls that matter for keeping a process safe, whether or not they are traced. */
#pragma once

#include "processes.h"
#include "registers.h"

enum watch {
    WATCH_NONE,
    WATCH_OPEN,
    /* An exec or an exit. */
    WATCH_END,
    WATCH_PTRACE,
    /* The last moment at which the pages around a fault can be looked at. */
    WATCH_UNMAP,
    /* Calls that fail with EINTR if their process is stopped and continued, and the one that makes sockets do so. */
    WATCH_WAIT,
    WATCH_EPOLL,
    WATCH_SOCKET_OPTION,
};

SETTING u8 syscall_watches[MAX_SYSCALLS];

/* The size and time that each probed file had when it was scanned, by inode number. */
HASH_MAP(probed_files, u64, struct file_identity, 1 << 12);

/* A debugger's breakpoints and the probes would take each other's traps. */
INLINE void watch_debugger(u64 request, s32 pid) {
    enum { ATTACH = 16, SEIZE = 0x4206 };
    struct mapping_note note = {.kind = NOTE_MAPPING, .pid = pid, .descriptor = MAPPING_DEBUGGER};
    if ((request == ATTACH || request == SEIZE) && map_lookup(&linked, &pid)) send_note(&note, sizeof note, true);
}

INLINE bool sets_timeout(u32 level, u32 option) {
    enum { SOCKET_LEVEL = 1, OLD_TIMEOUTS = 20, NEW_TIMEOUTS = 66 };
    return level == SOCKET_LEVEL && ((option & ~1) == OLD_TIMEOUTS || (option & ~1) == NEW_TIMEOUTS);
}

/* The loader then sets the probes that it would otherwise have held the process for. */
INLINE void report_unholdable(const struct member *member) {
    struct mapping_note note = {.kind = NOTE_MAPPING, .process = member->process, .descriptor = MAPPING_CANNOT_HOLD};
    note.pid = visible_process_id((void *)bpf_get_current_task());
    if (!watches_refusals) send_note(&note, sizeof note, true);
}

INLINE void watch_waiter(struct member *member) {
    u64 pid_tgid = bpf_get_current_pid_tgid();
    u32 tid = pid_tgid;
    if (member->waiter == tid || (member->flags & MEMBER_WAITS)) return;
    if (member->waiter) member->flags |= MEMBER_WAITS;
    if (member->waiter || tid != pid_tgid >> 32) report_unholdable(member);
    member->waiter = tid;
}

INLINE void watch_timeout(struct member *member, u64 address) {
    bool is_set = read_word(address, false) || read_word(address + sizeof(u64), false);
    if (is_set && !member->timeouts) report_unholdable(member);
    if (is_set || member->timeouts) member->timeouts += is_set ? 1 : -1;
}

GLOBAL int watch_syscall(u64 watch, u64 registers) {
    u64 args[7], sp, ip;
    if (watch != WATCH_PTRACE && !may_be_member(bpf_get_current_pid_tgid())) return 0;
    if (!load_syscall(args, &sp, &ip, (void *)registers)) return 0;
    if (watch == WATCH_PTRACE) watch_debugger(args[1], args[2]);
    struct thread *thread = traced_thread();
    if (!thread) return 0;
    if (watch == WATCH_OPEN && is_in_dynamic_loader(thread, ip)) thread->context.pending = PENDING_OPEN;
    if (watch == WATCH_END) settle_fork(bpf_get_current_task());
    bool waits = watch == WATCH_WAIT || (watch == WATCH_EPOLL && (u32)args[4]);
    if (!waits && !(watch == WATCH_SOCKET_OPTION && sets_timeout(args[2], args[3]))) return 0;
    /* MPI's own threads and calls try again after an EINTR. */
    struct member *member = find_member(bpf_get_current_pid_tgid() >> 32);
    if (!member || thread->context.is_runtime || (top_frame(thread)->state & (FRAME_IN_RUNTIME | FRAME_IN_MPI)))
        return 0;
    if (waits)
        watch_waiter(member);
    else
        watch_timeout(member, args[4]);
    return 0;
}

/* The probes of a file that has been overwritten must go before the dynamic loader maps it. */
INLINE bool is_overwritten(s64 descriptor) {
    struct file_identity file = identity_of(BPF_CORE_READ(file_of(descriptor), f_inode));
    const struct file_identity *scanned = descriptor >= 0 ? map_lookup(&probed_files, &file.inode) : 0;
    return scanned && (scanned->size != file.size || scanned->modified != file.modified);
}

/* Acts on what had to wait for the end of a system call. */
GLOBAL int finish_pending(struct thread *thread, s64 result) {
    if (!thread) return 0;
    bool is_fork = thread->context.pending == PENDING_FORK;
    thread->context.pending = PENDING_NONE;
    if (!is_fork && !is_overwritten(result)) return 0;
    return hold_because(thread->account.process, is_fork ? MAPPING_FORK : MAPPING_OVERWRITTEN);
}
