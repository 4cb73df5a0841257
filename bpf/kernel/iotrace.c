// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

// go:build ignore

/* The programs. Each one finds the thread and hands over to the recording logic. */
#include "processes.h"
#include "registers.h"
#include "syscalls.h"

char licence[] SEC("license") = "Dual BSD/GPL";

SETTING bool has_cookies;

/* Without cookies, each probe has a stub that leaves one here and jumps to its program. */
struct {
    __uint(type, MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1 << 13);
    __type(key, u32);
    __type(value, u64);
} stub_cookies SEC(".maps");

/* Puts the records that only travel through rings into the BTF, for the generated Go. */
struct {
    struct event event;
    struct site site;
    struct process_note process;
    struct interval_note interval;
    struct mapping_note mapping;
    struct sample sample;
    enum limit limit;
    enum loss loss;
    enum abi abi;
    enum site_kind site_kind;
    enum name_id name_id;
    enum group_id group_id;
    enum name_form name_form;
    enum note_kind note_kind;
    enum mapping_source mapping_source;
    enum frame_state frame_state;
    enum member_flag member_flag;
} shared_types;

INLINE u64 cookie_of(struct registers *r) {
    if (has_cookies) return bpf_get_attach_cookie(r);
    u32 tid = bpf_get_current_pid_tgid();
    const u64 *cookie = map_lookup(&stub_cookies, &tid);
    return cookie ? *cookie : 0;
}

INLINE struct site site_of(u64 cookie) {
    struct site site;
    __builtin_memcpy(&site, &cookie, sizeof site);
    return site;
}

/* Returns whether the function's return is wanted. */
INLINE bool on_instruction(struct registers *r) {
    struct thread *thread = traced_thread();
    if (!thread) return false;
    u64 cookie = cookie_of(r);
    struct site site = site_of(cookie);
    bool wants_return = false;
    if (site.function) {
        load_call_args(thread, r, site.function);
        wants_return = enter_call(thread, cookie, r->sp, r->ip);
    }
    if (site.kind & SITE_EXIT) return_at(thread, 0, r->sp, result_of(r));
    if (site.kind & SITE_TAIL_JUMP) jump_away(thread, r->sp);
    return wants_return;
}

INLINE void on_return(struct registers *r) {
    struct thread *thread = known_thread();
    if (thread) return_at(thread, site_of(cookie_of(r)).function, r->sp - RETURN_ADDRESS_SIZE, result_of(r));
}

SEC("uprobe")
int probe_entry(struct registers *r) {
    on_instruction(r);
    return 0;
}

SEC("uretprobe")
int probe_return(struct registers *r) {
    on_return(r);
    return 0;
}

/* Returning 1 from an entry declines the return probe, so a bystander never gets one.
 * The instruction pointer tells entry from return, as the kfunc for that has changed its signature. */
SEC("uprobe.multi")
int probe_session(struct registers *r) {
    if (bpf_get_func_ip(r) == r->ip) return !on_instruction(r);
    on_return(r);
    return 0;
}

SEC("raw_tracepoint/sys_enter")
int syscall_enter(struct tracepoint_args *context) {
    u64 number = context->args[1], sp, ip;
    pin(number);
    if (number >= MAX_SYSCALLS) return 0;
    u64 function = syscall_functions[number];
    struct thread *thread = function ? traced_thread() : 0;
    if (!thread) return 0;
    if (load_syscall(thread->args, &sp, &ip, (void *)context->args[0])) return enter_syscall(thread, function, sp, ip);
    lose(LOSS_NARROW_PROGRAMS);
    return 0;
}

SEC("raw_tracepoint/sys_exit")
int syscall_exit(struct tracepoint_args *context) {
    struct thread *thread = known_thread();
    if (!thread) return 0;
    if (top_frame(thread)->state & FRAME_SYSCALL) return leave_syscall(thread, context->args[1]);
    if (!thread->context.hold_pending) return 0;
    thread->context.hold_pending = false;
    struct mapping_note note = {.process = thread->account.process, .descriptor = MAPPING_FORK};
    return hold_for(&note);
}

/* These two need a kernel that can signal another task, and the loader does without them elsewhere. */
SEC("tp_btf/sched_process_wait")
int parent_waits(void *context __attribute__((unused))) {
    u64 pid_tgid = bpf_get_current_pid_tgid();
    struct member *parent = may_be_member(pid_tgid) ? find_member(pid_tgid >> 32) : 0;
    if (parent && (parent->flags & MEMBER_WARY)) continue_below(parent, true);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int parent_exits(void *context __attribute__((unused))) {
    struct member *parent = find_member(bpf_get_current_pid_tgid() >> 32);
    if (parent && is_ending((void *)bpf_get_current_task())) continue_below(parent, false);
    return 0;
}

SEC("raw_tracepoint/sched_process_fork")
int process_fork(struct tracepoint_args *context) {
    follow_fork((void *)context->args[0], (void *)context->args[1]);
    return 0;
}

SEC("raw_tracepoint/sched_process_exec")
int process_exec(struct tracepoint_args *context) {
    follow_exec((void *)context->args[0], context->args[1], (void *)context->args[2]);
    return 0;
}

SEC("raw_tracepoint/sched_process_exit")
int process_exit(struct tracepoint_args *context) {
    follow_exit((void *)context->args[0]);
    return 0;
}

/* Never attached: the loader runs it once for each process that it adopts. */
SEC("raw_tracepoint")
int adopt_process(struct tracepoint_args *context) {
    return adopt(context->args[0], context->args[1], context->args[2]);
}
