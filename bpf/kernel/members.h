/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which processes are traced, and the state of their threads. */
#pragma once

#include "budget.h"
#include "timeline.h"

enum member_flag {
    /* Followed for its descendants' sake, and traced only from its next exec. */
    MEMBER_DORMANT = 1 << 0,
    /* Would notice if a child stopped. */
    MEMBER_NOTICES_STOPS = 1 << 1,
    MEMBER_ADOPTED = 1 << 2,
    /* Its parent is not traced, and would notice if it stopped. */
    MEMBER_WATCHED = 1 << 3,
    /* Puts its children in process groups, as a shell with job control does. */
    MEMBER_GROUPS = 1 << 4,
    /* Several of its threads make calls that a stop would interrupt. */
    MEMBER_WAITS = 1 << 5,
    /* Has its parent's breakpoints, and no probes of its own yet. */
    MEMBER_FORKED = 1 << 6,
    /* Has waited for a child without asking to hear of stops. */
    MEMBER_IGNORES_STOPS = 1 << 7,
    /* Has mapped a file as data, so its page faults matter. */
    MEMBER_MAPS_FILES = 1 << 8,
};

enum { HELD_BELOW = 8 };

struct member {
    u64 process, forked_from, loader_base, cpu_base;
    u32 flags;
    /* The last thread that made a call that a stop would interrupt. */
    u32 waiter;
    /* The timeouts that it has set on sockets and not cleared. A stop would interrupt the calls on those too. */
    u64 timeouts;
    /* The descendants that were held last, by the low bits of their pid. */
    u32 held_below[HELD_BELOW];
};

enum { FILTER_SIZE = 1 << 14 };

HASH_MAP(threads, u32, struct thread, 1 << 15);
/* A thread's state is large, and the kernel may not wait for memory here. When it finds none, these are used. */
MAP(spare_threads, MAP_TYPE_HASH, 0, u32, struct thread, 128);
bool uses_spare_threads;
HASH_MAP(members, u32, struct member, 1 << 15);
/* Members by the low bits of their pid. One load dismisses nearly every other process. */
u32 member_filter[FILTER_SIZE];
/* The depth of the tracer's pid namespace, in which all pids are reported. */
u32 namespace_level;

INLINE bool may_be_member(u64 pid_tgid) { return member_filter[(pid_tgid >> 32) % FILTER_SIZE]; }

INLINE struct member *find_member(u32 tgid) { return map_lookup(&members, &tgid); }

INLINE struct thread *find_thread(u32 tid) {
    struct thread *thread = map_lookup(&threads, &tid);
    return thread || !uses_spare_threads ? thread : map_lookup(&spare_threads, &tid);
}

INLINE bool add_member(u32 tgid, const struct member *member) {
    if (map_add(&members, &tgid, member)) return false;
    add(member_filter[tgid % FILTER_SIZE], 1);
    return true;
}

INLINE bool remove_member(u32 tgid) {
    if (map_delete(&members, &tgid)) return false;
    add(member_filter[tgid % FILTER_SIZE], -1);
    return true;
}

GLOBAL s32 visible_pid(u64 task) {
    struct pid *pid = BPF_CORE_READ((struct task_struct *)task, thread_pid);
    struct upid *number =
        (void *)pid + bpf_core_field_offset(struct pid, numbers) + namespace_level * bpf_core_type_size(struct upid);
    return BPF_CORE_READ(number, nr);
}

INLINE s32 visible_process_id(struct task_struct *task) { return visible_pid((u64)BPF_CORE_READ(task, group_leader)); }

GLOBAL int add_thread(u64 task_address) {
    struct task_struct *task = (void *)task_address;
    u32 tid = BPF_CORE_READ(task, pid), tgid = BPF_CORE_READ(task, tgid);
    const struct member *member = find_member(tgid);
    if (!member || (member->flags & MEMBER_DORMANT)) return false;
    struct thread *thread = map_entry(&threads, &tid);
    if (!thread) uses_spare_threads = true, thread = map_entry(&spare_threads, &tid);
    if (!thread) {
        lose(LOSS_THREADS);
        return false;
    }
    thread->parent_process = member->forked_from;
    thread->context.loader_base = member->loader_base;
    struct account *account = &thread->account;
    account->kind = NOTE_THREAD;
    account->tid = visible_pid(task_address);
    account->process = member->process;
    account->bin_shift = FIRST_BIN_SHIFT;
    if (tid == tgid) account->cpu_base = member->cpu_base;
    if (member->flags & MEMBER_ADOPTED) account->cpu_base = BPF_CORE_READ(task, se.sum_exec_runtime);
    return true;
}

/* Returns the current thread's state, if it has any. */
INLINE struct thread *known_thread(void) {
    u64 pid_tgid = bpf_get_current_pid_tgid();
    return may_be_member(pid_tgid) ? find_thread(pid_tgid) : 0;
}

/* Returns the current thread's state, or null if it is not traced. */
INLINE struct thread *traced_thread(void) {
    u64 pid_tgid = bpf_get_current_pid_tgid();
    if (!may_be_member(pid_tgid)) return 0;
    struct thread *thread = find_thread(pid_tgid);
    if (thread || !add_thread(bpf_get_current_task())) return thread;
    return find_thread(pid_tgid);
}

/* Sends a thread's totals, with the calls that it never left, and forgets it. */
GLOBAL int retire_thread(u32 tid) {
    struct thread *thread = find_thread(tid);
    if (!thread) return 0;
    struct account *account = &thread->account;
    u64 depth = account->depth;
    pin(depth);
    account->cpu_seen = cpu_time();
    if (budget_share) retire_sample(thread);
    if (depth < MAX_DEPTH && (depth || account->calls || account->syscalls || account->io_time))
        send_note(account, __builtin_offsetof(struct account, frames) + (depth + 1) * sizeof(struct frame), false);
    if (map_delete(&threads, &tid)) map_delete(&spare_threads, &tid);
    return 0;
}
