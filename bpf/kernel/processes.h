/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Following a process tree through fork, exec and exit. Each program image is a
 * process of its own, under a key that pid reuse cannot repeat. */
#pragma once

#include "holds.h"

enum { VARIABLE_BATCH = 128, AUXV_PAIRS = 24, AUXV_BASE = 7, AUXV_SECURE = 23, PROGRAM_UNREADABLE = 1 };

/* The start of an environment variable to report, up to its equals sign. */
struct variable {
    u64 text[3], mask[3];
};

SETTING struct variable variables[MAX_VARIABLES];
/* Stop following a process that gains privilege. */
SETTING bool ends_at_privileged_exec;

MAP(exec_scratch, MAP_TYPE_PERCPU_ARRAY, 0, u32, struct exec_note, 1);

GLOBAL u64 auxiliary_value(u64 task, u64 wanted) {
    struct mm_struct *mm = BPF_CORE_READ((struct task_struct *)task, mm);
    u64 *vector = (void *)mm + bpf_core_field_offset(struct mm_struct, saved_auxv);
    for (u64 i = 0; i < AUXV_PAIRS; i++) {
        u64 pair[2];
        if (bpf_probe_read_kernel(pair, sizeof pair, vector + 2 * i) || !pair[0]) break;
        if (pair[0] == wanted) return pair[1];
    }
    return 0;
}

INLINE struct process_note process_note(u32 kind, struct task_struct *task) {
    /* A main thread that has ended is not in the sum until the whole process has. */
    struct task_struct *main = BPF_CORE_READ(task, group_leader);
    u64 main_time = main == task ? 0 : BPF_CORE_READ(main, se.sum_exec_runtime);
    return (struct process_note){
        .kind = kind,
        .pid = visible_process_id(task),
        .time = now(),
        .cpu_time =
            main_time + BPF_CORE_READ(task, signal, sum_sched_runtime) + BPF_CORE_READ(task, se.sum_exec_runtime),
    };
}

INLINE bool enrol(struct task_struct *task, struct member *member, struct process_note *note) {
    u32 tgid = BPF_CORE_READ(task, tgid);
    if (!member->process) member->process = derive_id(tgid, note->time);
    note->process = member->process;
    if (!add_member(tgid, member)) return false;
    if (member->flags != MEMBER_DORMANT) send_note(note, sizeof *note, false);
    return true;
}

/* A dormant child sends no note, so its children answer to the process that was adopted. */
INLINE u64 known_as(const struct member *member) {
    return member->flags == MEMBER_DORMANT ? member->forked_from : member->process;
}

/* The threads that MPI's start-up makes, and those that they make, are the library's own. */
INLINE void follow_thread(struct task_struct *child) {
    struct thread *creator = known_thread();
    if (!creator || !(creator->context.is_runtime || (top_frame(creator)->state & FRAME_IN_RUNTIME))) return;
    struct thread *thread = add_thread((u64)child) ? find_thread(BPF_CORE_READ(child, pid)) : 0;
    if (thread) thread->context.is_runtime = true;
}

INLINE void follow_fork(struct task_struct *parent, struct task_struct *child) {
    u32 tgid = BPF_CORE_READ(parent, tgid), child_id = BPF_CORE_READ(child, tgid);
    if (tgid == child_id) return follow_thread(child);
    const struct member *from = find_member(tgid);
    if (!from) return;
    struct member member = {.forked_from = known_as(from),
                            .loader_base = from->loader_base,
                            .flags = from->flags & (MEMBER_DORMANT | MEMBER_MAPS_FILES)};
    struct process_note note = process_note(NOTE_FORK, child);
    note.parent = from->process;
    /* Probes that are bound to a process are not inherited. A child of vfork only runs a new program. */
    s32 parent_pid = visible_process_id(parent);
    bool needs_probes = map_lookup(&linked, &parent_pid) && BPF_CORE_READ(child, mm) != BPF_CORE_READ(parent, mm);
    if (needs_probes) member.flags |= MEMBER_FORKED;
    if (!enrol(child, &member, &note)) lose(LOSS_PROCESSES);
    struct thread *thread = needs_probes && add_thread((u64)child) ? find_thread(child_id) : 0;
    if (!thread) return;
    thread->context.pending = PENDING_FORK;
    map_entry(&linked, &note.pid);
}

/* Says whether a forked child has missed calls, once it has its probes or leaves its program. Until then it traps at
 * its parent's breakpoints, and the kernel makes a thread's `utask` at the first trap. */
GLOBAL int settle_fork(u64 task_address) {
    struct task_struct *task = (void *)task_address;
    struct member *member = find_member(BPF_CORE_READ(task, tgid));
    if (!member || !(member->flags & MEMBER_FORKED)) return 0;
    member->flags &= ~MEMBER_FORKED;
    if (!BPF_CORE_READ(task, utask) && BPF_CORE_READ(task, signal, live.counter) <= 1) return 0;
    struct mapping_note note = {.kind = NOTE_MAPPING, .process = member->process, .descriptor = MAPPING_LATE_FORK};
    return send_note(&note, sizeof note, false);
}

/* Copies the environment entry at `slot` if it is a wanted one. Returns whether more follow. */
GLOBAL int copy_variable(struct exec_note *note, u64 slot) {
    u64 address = read_word(slot, false), text[4] = {0};
    if (!note || !address) return false;
    read_user_string(text, sizeof text, address);
    for (int i = 0; i < MAX_VARIABLES; i++) {
        const volatile struct variable *wanted = &variables[i];
        u64 difference = 0;
        for (int word = 0; word < 3; word++) difference |= (text[word] & wanted->mask[word]) ^ wanted->text[word];
        if (!difference && wanted->mask[0]) {
            read_user_string(note->variables[i], sizeof note->variables[i], address);
            break;
        }
    }
    return true;
}

GLOBAL int copy_variable_batch(struct exec_note *note, u64 first) {
    for (u64 i = 0; i < VARIABLE_BATCH; i++)
        if (!copy_variable(note, first + i * sizeof(u64))) return false;
    return true;
}

/* A short process is gone before the loader could read its arguments and environment. */
GLOBAL int describe_program(struct exec_note *note) {
    if (!note) return 0;
    struct mm_struct *mm = current_task()->mm;
    bpf_get_current_comm(note->program, sizeof note->program);
    __builtin_memset(note->args, 0, sizeof note->args);
    u64 length = mm->arg_end - mm->arg_start;
    pin(length);
    if (length > sizeof note->args) length = sizeof note->args;
    read_user(note->args, length, mm->arg_start);
    for (int i = 0; i < MAX_VARIABLES; i++) note->variables[i][0] = 0;
    u64 environment = mm->start_stack + (read_word(mm->start_stack, false) + 2) * sizeof(u64);
    for (u64 batch = 0; batch < VARIABLE_BATCH; batch++)
        if (!copy_variable_batch(note, environment + batch * VARIABLE_BATCH * sizeof(u64))) break;
    return 0;
}

INLINE void follow_exec(struct task_struct *task, u32 old_tid, struct linux_binprm *program) {
    u32 tgid = BPF_CORE_READ(task, tgid), zero = 0;
    struct member *member = find_member(tgid);
    struct exec_note *note = map_lookup(&exec_scratch, &zero);
    if (!member || !note) return;
    retire_thread(old_tid);
    note->head = process_note(NOTE_EXEC, task);
    if (ends_at_privileged_exec &&
        (auxiliary_value((u64)task, AUXV_SECURE) || BPF_CORE_READ(program, interp_flags) & PROGRAM_UNREADABLE)) {
        note->head.kind = NOTE_EXIT, note->head.process = member->process;
        send_note(&note->head, sizeof note->head, false);
        remove_member(tgid);
        map_delete(&linked, &note->head.pid);
        lose(LOSS_PRIVILEGED_EXEC);
        return;
    }
    note->head.parent = known_as(member);
    note->head.process = derive_id(tgid, note->head.time);
    *member = (struct member){
        .process = note->head.process,
        .loader_base = auxiliary_value((u64)task, AUXV_BASE),
        .cpu_base = cpu_time(),
        .flags = member->flags & MEMBER_WATCHED,
    };
    describe_program(note);
    /* The loader answers with the size of the world. */
    send_note(note, sizeof *note, traces_messages);
    hold_if_unseen(traced_thread(), (u64)BPF_CORE_READ(task, mm, exe_file), MAPPING_EXEC);
}

INLINE void follow_exit(struct task_struct *task) {
    u32 tgid = BPF_CORE_READ(task, tgid);
    const struct member *member = find_member(tgid);
    struct thread *thread = member && !is_ending(task) ? find_thread(BPF_CORE_READ(task, pid)) : 0;
    if (thread) drop_unfinished_calls(thread);
    retire_thread(BPF_CORE_READ(task, pid));
    if (!member) return;
    s32 pid = visible_process_id(task);
    if (BPF_CORE_READ(task, signal, live.counter)) {
        /* The kernel finds a link's process through its main thread. */
        struct mapping_note note = {.kind = NOTE_MAPPING, .pid = pid, .descriptor = MAPPING_MAIN_THREAD_ENDED};
        if ((u32)BPF_CORE_READ(task, pid) == tgid && !is_ending(task) && map_lookup(&linked, &pid))
            send_note(&note, sizeof note, false);
        return;
    }
    map_delete(&linked, &pid);
    struct process_note note = process_note(NOTE_EXIT, task);
    note.process = member->process;
    note.exit_code = BPF_CORE_READ(task, exit_code);
    if (remove_member(tgid)) send_note(&note, sizeof note, false);
}

/* A tracer that works for one user adopts no other's process, and none that runs with privilege. */
INLINE bool is_off_limits(struct task_struct *task) {
    if (!ends_at_privileged_exec) return false;
    const struct cred *ids = BPF_CORE_READ(task, real_cred);
    u32 user = bpf_get_current_uid_gid();
    return BPF_CORE_READ(ids, uid.val) != user || BPF_CORE_READ(ids, euid.val) != user ||
           BPF_CORE_READ(ids, suid.val) != user || auxiliary_value((u64)task, AUXV_SECURE);
}

/* Finds the process whose /proc folder the caller has open, which no pid reuse can confuse. */
INLINE struct task_struct *task_of(s32 folder) {
    struct file *file = file_of(folder);
    void *inode = BPF_CORE_READ(file, f_inode);
    struct proc_inode *entry = inode - bpf_core_field_offset(struct proc_inode, vfs_inode);
    void *link = BPF_CORE_READ(entry, pid, tasks[0].first);
    return link ? link - bpf_core_field_offset(struct task_struct, pid_links) : 0;
}

INLINE bool adopt(struct task_struct *task, u32 flags, u64 key) {
    struct task_struct *self = (void *)bpf_get_current_task();
    namespace_level = BPF_CORE_READ(self, thread_pid, level);
    struct member member = {
        .process = key, .loader_base = auxiliary_value((u64)task, AUXV_BASE), .flags = flags | MEMBER_ADOPTED};
    struct process_note note = process_note(flags & MEMBER_DORMANT ? NOTE_FOLLOW : NOTE_ADOPT, task);
    u32 tgid = BPF_CORE_READ(task, tgid);
    if (is_off_limits(task) || !(enrol(task, &member, &note) || find_member(tgid))) return false;
    /* An exec on another CPU may have come between the test and the enrolment. */
    if (!is_off_limits(task)) return true;
    remove_member(tgid);
    return false;
}
