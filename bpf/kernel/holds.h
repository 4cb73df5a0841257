/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A process that is about to run an unseen file is stopped until the loader has
 * probed that file, so that not even its first call is missed. */
#pragma once

#include "files.h"
#include "members.h"

enum { SIGNAL_CONTINUE = 18, SIGNAL_STOP = 19, SIGNAL_CHILD = 17, IGNORING_HANDLER = 1, NOT_ON_CHILD_STOP = 1 };

/* A file as the kernel tells it from others and from its own earlier contents. */
struct file_identity {
    u64 device, inode, size, modified;
};

/* Why the loader must look at a process, where that is not the mapping of a descriptor. */
enum mapping_source {
    MAPPING_EXEC = -1,
    MAPPING_FORK = -2,
    MAPPING_COLLECTIVE = -3,
    MAPPING_RETURN_SITE = -4,
    MAPPING_OVERWRITTEN = -5,
    /* No process waits for these. */
    MAPPING_DEBUGGER = -6,
    MAPPING_LATE_FORK = -7,
    MAPPING_MAIN_THREAD_ENDED = -8,
    MAPPING_CANNOT_HOLD = -9,
};

/* Asks the loader to set or remove probes, most often as a process is about to run code from a file. */
struct mapping_note {
    u32 kind;
    s32 pid;
    u64 process, time, name;
    struct file_identity file;
    /* For a return site: the address, and the function that returns there. */
    u64 address, function;
    /* A descriptor, or a mapping_source. */
    s32 descriptor;
    /* 1 if a new hold began for this note, more if it joined one, and 0 if the process runs on. */
    u32 held;
};

/* The first 7 bytes of the names of programs that react when their child stops,
 * and of those that are known to take no harm from the SIGCHLD that tells of it. */
SETTING u64 noticing_parents[MAX_PARENT_NAMES], shells[MAX_PARENT_NAMES], tolerant_parents[MAX_PARENT_NAMES];

/* A tracer without CAP_KILL could not continue the processes of other users. For any other this is -1. */
SETTING s64 only_held_user;

/* Whether the kernel lets a hold be ended when a parent is about to wait or exit. */
bool ends_holds_early;

HASH_MAP(seen_files, struct file_identity, u8, 1 << 14);
/* The processes that have probes of their own, by pid. */
HASH_MAP(linked, s32, u8, 1 << 15);
/* How many files each stopped process waits for. A guardian continues them should the tracer fail. Key 0 permits
 * holding. */
HASH_MAP(held, s32, u8, 1 << 14);

INLINE u64 modified_nanoseconds(struct inode *inode) {
    if (bpf_core_field_exists(inode->i_mtime_nsec)) return BPF_CORE_READ(inode, i_mtime_nsec);
    if (bpf_core_field_exists(struct inode___before_6_11, __i_mtime))
        return BPF_CORE_READ((struct inode___before_6_11 *)inode, __i_mtime.tv_nsec);
    return BPF_CORE_READ((struct inode___before_6_7 *)inode, i_mtime.tv_nsec);
}

INLINE struct file_identity identity_of(struct inode *inode) {
    return (struct file_identity){BPF_CORE_READ(inode, i_sb, s_dev), BPF_CORE_READ(inode, i_ino),
                                  BPF_CORE_READ(inode, i_size), modified_nanoseconds(inode)};
}

INLINE u64 program_name(struct task_struct *task) {
    u64 name = 0;
    bpf_probe_read_kernel_str(&name, sizeof name, BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));
    return name;
}

/* A stop makes epoll_wait and a few other calls fail with EINTR in the other threads. Python then calls again. */
INLINE bool would_interrupt(struct task_struct *task, const struct member *self) {
    const u64 python = 0x6e6f68747970, six_bytes = 0xffffffffffff;
    bool others_wait = (self->flags & MEMBER_WAITS) || self->timeouts ||
                       (self->waiter && self->waiter != (u32)BPF_CORE_READ(task, pid));
    return others_wait && BPF_CORE_READ(task, signal, live.counter) > 1 && (program_name(task) & six_bytes) != python;
}

/* Stopping and continuing must not show: not to the process, and not to its parent. */
GLOBAL int can_hold_unnoticed(void) {
    struct task_struct *task = (void *)bpf_get_current_task(), *parent = BPF_CORE_READ(task, parent);
    u64 handler = (u64)BPF_CORE_READ(task, sighand, action[SIGNAL_CONTINUE - 1].sa.sa_handler);
    const struct member *self = find_member(BPF_CORE_READ(task, tgid));
    if (handler > IGNORING_HANDLER || !self || (self->flags & MEMBER_WATCHED) || would_interrupt(task, self))
        return false;
    /* A blocked SIGCONT waits for sigwait or a signalfd, as in srun. */
    if (BPF_CORE_READ(task, blocked.sig[0]) >> (SIGNAL_CONTINUE - 1) & 1) return false;
    if (only_held_user >= 0 && only_held_user != (u32)bpf_get_current_uid_gid()) return false;
    const struct member *member = find_member(BPF_CORE_READ(parent, tgid));
    if (!member || (member->flags & MEMBER_DORMANT)) return true;
    if (member->flags & MEMBER_NOTICES_STOPS) return false;
    u64 name = program_name(parent);
    bool has_job_control = member->flags & MEMBER_GROUPS;
    for (int i = 0; i < MAX_PARENT_NAMES; i++) {
        if (name == noticing_parents[i]) return false;
        if (name == tolerant_parents[i]) return true;
        if (name == shells[i]) return !has_job_control;
    }
    if (has_job_control || !(ends_holds_early || (member->flags & MEMBER_IGNORES_STOPS))) return false;
    struct sighand_struct *handlers = BPF_CORE_READ(parent, sighand);
    return (u64)BPF_CORE_READ(handlers, action[SIGNAL_CHILD - 1].sa.sa_handler) <= IGNORING_HANDLER ||
           (BPF_CORE_READ(handlers, action[SIGNAL_CHILD - 1].sa.sa_flags) & NOT_ON_CHILD_STOP);
}

/* The nearest ancestor in another process group. Its end orphans the group, which gets SIGHUP if a member is stopped.
 */
GLOBAL u64 group_parent(void) {
    enum { MOST_STEPS = 16, GROUP_PID = 2 };
    struct task_struct *task = (void *)bpf_get_current_task();
    struct pid *group = BPF_CORE_READ(task, signal, pids[GROUP_PID]);
    for (int i = 0; i < MOST_STEPS && BPF_CORE_READ(task, signal, pids[GROUP_PID]) == group; i++)
        task = BPF_CORE_READ(task, parent);
    return (u64)task;
}

/* A killed process can hand its children on while one of its threads still counts as live.
 * Under an init that starts no process group, the ancestor is the idle task, which counts no live thread. */
INLINE bool is_ending(struct task_struct *ancestor) {
    enum { ALL_THREADS_EXIT = 4 };
    struct signal_struct *shared = BPF_CORE_READ(ancestor, signal);
    if (BPF_CORE_READ(shared, flags) & ALL_THREADS_EXIT) return true;
    return !BPF_CORE_READ(shared, live.counter) && BPF_CORE_READ(ancestor, pid);
}

/* Launchers do not count, as their ranks end with them. Nor does the tracer, whose guardian cleans up after it. */
GLOBAL int may_orphan_group(u64 ancestor) {
    struct task_struct *above = (void *)ancestor;
    if (is_ending(above)) return true;
    const struct member *member = ends_holds_early ? 0 : find_member(BPF_CORE_READ(above, tgid));
    if (!member || (member->flags & MEMBER_DORMANT)) return false;
    u64 name = program_name(above);
    for (int i = 0; i < MAX_PARENT_NAMES; i++)
        if (name == tolerant_parents[i]) return false;
    return true;
}

INLINE void remember_below(struct task_struct *ancestor, u32 tgid) {
    struct member *member = find_member(BPF_CORE_READ(ancestor, tgid));
    if (member) member->held_below[tgid % HELD_BELOW] = tgid;
}

/* The signal goes to the thread, which tells it from a SIGSTOP that someone else sends meanwhile.
 * Returns how many requests the process now waits for, or 0 if it was not stopped. */
INLINE u32 stop_process(struct task_struct *task, s32 pid) {
    s32 permit = 0;
    struct task_struct *above = (void *)group_parent();
    remember_below(above, BPF_CORE_READ(task, tgid));
    remember_below(BPF_CORE_READ(task, parent), BPF_CORE_READ(task, tgid));
    u8 *files = map_entry(&held, &pid);
    if (!files) return false;
    /* The entry comes first, so whoever ends holding after these tests will find it. */
    bool may_stop = can_hold_unnoticed() && !may_orphan_group((u64)above) && map_lookup(&held, &permit);
    if (!may_stop || bpf_send_signal_thread(SIGNAL_STOP)) {
        if (!*files) map_delete(&held, &pid);
        return false;
    }
    /* Whoever took the entry meanwhile may have sent SIGCONT before the stop. */
    if (!map_lookup(&held, &pid) && !bpf_send_signal_thread(SIGNAL_CONTINUE)) return false;
    files = map_entry(&held, &pid);
    return files ? ++*files : 1;
}

enum { SENDER_IS_BUSY = -16 };
enum pid_type { WHOLE_PROCESS = 1 };
extern struct task_struct *bpf_task_from_pid(s32 pid) __ksym __weak;
extern void bpf_task_release(struct task_struct *task) __ksym __weak;
extern int bpf_send_signal_task(struct task_struct *task, int signal, enum pid_type to, u64 value) __ksym __weak;

/* Ends holds early, before an ancestor could see its children stopped, or orphan a group. */
INLINE void continue_below(struct member *ancestor, bool only_children) {
    u32 tgid = bpf_get_current_pid_tgid() >> 32;
    for (int i = 0; i < HELD_BELOW; i++) {
        u32 below = ancestor->held_below[i];
        struct task_struct *task = below && find_member(below) ? bpf_task_from_pid(below) : 0;
        if (!task) continue;
        /* The negated pid stands for a process that the loader is about to continue. */
        s32 pid = visible_process_id(task), leaving = -pid;
        bool is_meant = pid && (!only_children || BPF_CORE_READ(task, parent, tgid) == tgid) &&
                        (map_lookup(&held, &pid) || map_lookup(&held, &leaving));
        if (is_meant) {
            /* The entry goes first, as the process may at once make a new one. */
            map_delete(&held, &pid);
            if (bpf_send_signal_task(task, SIGNAL_CONTINUE, WHOLE_PROCESS, 0) == SENDER_IS_BUSY)
                bpf_map_update_elem(&held, &pid, &zeros, MAP_NOEXIST);
        }
        bpf_task_release(task);
    }
}

/* The stop is queued before the loader hears of it, so that its SIGCONT cannot come first. */
GLOBAL int hold_for(const struct mapping_note *request) {
    if (!request) return 0;
    struct mapping_note *note = bpf_ringbuf_reserve(&notes, sizeof *note, 0);
    if (!note) {
        lose(LOSS_NOTES);
        return 0;
    }
    *note = *request;
    struct task_struct *task = (void *)bpf_get_current_task();
    note->kind = NOTE_MAPPING;
    note->time = now();
    note->pid = visible_process_id(task);
    note->held = stop_process(task, note->pid);
    bpf_ringbuf_submit(note, RING_FORCE_WAKEUP);
    return 0;
}

GLOBAL int hold_because(u64 process, s32 source) {
    return hold_for(&(struct mapping_note){.process = process, .descriptor = source});
}

GLOBAL int hold_if_unseen(struct thread *thread, u64 file_address, s32 descriptor) {
    struct file *file = (void *)file_address;
    if (!thread || !file) return 0;
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    struct mapping_note note = {.process = thread->account.process, .descriptor = descriptor};
    note.file = identity_of(inode);
    /* A new program's libraries must not be mapped while the system calls are unwatched, and the process's present
     * probes may be unsafe for it. */
    bool must_ask = false;
    if (descriptor == MAPPING_EXEC) {
        s32 pid = visible_process_id((void *)bpf_get_current_task());
        must_ask = (budget_share && is_shedding()) || map_lookup(&linked, &pid);
    }
    if ((map_lookup(&seen_files, &note.file) && !must_ask) || !is_stored((u64)inode)) return 0;
    /* The engine remembers only the latest names, so this one is sent even if it has been before. */
    if (name_file(thread, file) != NAME_FOLDED || rows_are_full) send_name(&thread->scratch.name);
    note.name = thread->scratch.name.head.id;
    return hold_for(&note);
}

INLINE void on_code_mapped(struct thread *thread, s32 descriptor) {
    __sync_fetch_and_add(code_version(), 1);
    hold_if_unseen(thread, (u64)file_of(descriptor), descriptor);
}

/* The probe for refusals costs every transfer a trap, so it is set only once collective I/O is asked for. */
bool watches_refusals;

INLINE void on_collective_io_asked(const struct thread *thread) {
    if (!watches_refusals) hold_because(thread->account.process, MAPPING_COLLECTIVE);
}

INLINE void on_child_watched(const struct thread *thread, const struct function *function) {
    enum { WAIT_FOR_STOPS = 2 };
    s32 key = arg(thread, function->args.key);
    u32 flag = key && key != thread->account.tid ? MEMBER_GROUPS : 0;
    if (function->effect == EFFECT_WAIT_CHILD)
        flag = key & WAIT_FOR_STOPS ? MEMBER_NOTICES_STOPS : MEMBER_IGNORES_STOPS;
    struct member *member = flag ? find_member(bpf_get_current_pid_tgid() >> 32) : 0;
    if (member) member->flags |= flag;
}
