// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

//go:build ignore

/* The programs. Each one finds the thread and hands over to the recording logic. */
#include "faults.h"
#include "interruptions.h"
#include "probes.h"
#include "syscalls.h"
#include "uring.h"
#include "watches.h"

char licence[] SEC("license") = "Dual BSD/GPL";

SETTING bool has_cookies;

/* Without cookies, each probe has a stub that leaves one here and jumps to its program. */
MAP(stub_cookies, MAP_TYPE_LRU_HASH, 0, u32, u64, 1 << 13);

/* Puts the types that no map holds into the BTF, for the generated Go. */
struct {
    struct mapping_note mapping;
    enum limit limit;
    enum detail_limit detail_limit;
    enum selection_form selection_form;
    enum loss loss;
    enum site_kind site_kind;
    enum name_id name_id;
    enum group_id group_id;
    enum name_form name_form;
    enum note_kind note_kind;
    enum mapping_source mapping_source;
    enum frame_state frame_state;
    enum member_flag member_flag;
    enum probe_limit probe_limit;
    enum watch watch;
} shared_types;

INLINE u64 cookie_of(struct registers *r) {
    if (has_cookies) return bpf_get_attach_cookie(r);
    u32 tid = bpf_get_current_pid_tgid();
    const u64 *cookie = map_lookup(&stub_cookies, &tid);
    return cookie ? *cookie : 0;
}

SEC("uprobe")
int probe_hit(struct registers *r) {
    if (may_be_member(bpf_get_current_pid_tgid())) on_instruction(r, cookie_of(r));
    return 0;
}

/* Follows the entry of a system call for io_uring or Linux AIO. */
INLINE void follow_queues(struct thread *thread, const struct function *function) {
    bool submits = function->effect == EFFECT_ENTER_RING && (u32)arg(thread, function->args.count);
    if ((submits || function->effect == EFFECT_SET_UP_RING) && !sees_rings) lose(LOSS_ASYNC_IO);
    if (is_queue_call(function) && (top_frame(thread)->state & FRAME_SYSCALL))
        begin_queue_call(thread, top_frame(thread), function);
}

/* Counts what can be seen only while the thread's memory is still there. */
INLINE void settle_thread(struct thread *thread) {
    settle_fault(thread);
    reap_aio_ring(thread);
}

/* The copy of the registers would take up stack in the deepest chains of calls, were this inlined. */
GLOBAL int read_syscall(struct thread *thread, u64 registers) {
    u64 sp, ip;
    if (!thread || !load_syscall(thread->args, &sp, &ip, (void *)registers)) return false;
    note_syscall_origin(thread, registers, sp, ip);
    return true;
}

SEC("raw_tracepoint/sys_enter")
int syscall_enter(struct tracepoint_args *context) {
    u64 number = context->args[1];
    pin(number);
    if (number >= MAX_SYSCALLS) return 0;
    u64 function = syscall_functions[number], watch = syscall_watches[number];
    if (watch == WATCH_END || watch == WATCH_UNMAP) settle_thread(known_thread());
    if (watch == WATCH_END) repair_before_end(known_thread(), context->args[0]);
    if (watch && watch != WATCH_UNMAP) watch_syscall(watch, context->args[0]);
    struct thread *thread = function ? traced_thread() : 0;
    if (!thread) return 0;
    if (read_syscall(thread, context->args[0])) {
        if (resumes_syscall(thread, function)) return 0;
        enter_syscall(thread, function, thread->entry.sp, thread->entry.pc);
        follow_queues(thread, function_row(function));
        return 0;
    }
    lose(LOSS_NARROW_PROGRAMS);
    return 0;
}

SEC("raw_tracepoint/sys_exit")
int syscall_exit(struct tracepoint_args *context) {
    struct thread *thread = known_thread();
    if (!thread) return 0;
    if (thread->context.pending) finish_pending(thread, context->args[1]);
    struct frame *frame = top_frame(thread);
    if (!(frame->state & FRAME_SYSCALL)) return 0;
    const struct function *function = function_row(frame->function);
    s64 result = context->args[1];
    if (stays_interrupted(thread, frame, context->args[0], result)) return 0;
    if (is_queue_call(function)) end_queue_call(thread, frame, function, result);
    if (function->effect == EFFECT_MAP && result >= 0 && sees_faults) follow_mapping(thread);
    return leave_syscall_on_top(thread, result);
}

/* The loader does without the next four where the kernel lacks their tracepoints or types. */
SEC("raw_tracepoint")
int uring_submit(struct tracepoint_args *context) {
    struct thread *thread = traced_thread();
    if (thread) submit_uring_request(thread, (void *)context->args[0]);
    return 0;
}

SEC("raw_tracepoint")
int uring_complete(struct tracepoint_args *context) {
    struct thread *thread = traced_thread();
    if (thread) complete_uring_request(thread, (void *)context->args[1]);
    return 0;
}

SEC("raw_tracepoint")
int fault_begin(struct tracepoint_args *context) {
    begin_fault(context->args[0], context->args[2]);
    return 0;
}

SEC("perf_event")
int fault_end(struct sample_context *context) {
    end_major_fault(context->address);
    return 0;
}

/* These two need a kernel that can signal another task, and the loader does without them elsewhere. */
SEC("tp_btf/sched_process_wait")
int parent_waits(void *context __attribute__((unused))) {
    u64 pid_tgid = bpf_get_current_pid_tgid();
    struct member *parent = may_be_member(pid_tgid) ? find_member(pid_tgid >> 32) : 0;
    if (parent && (parent->flags & MEMBER_NOTICES_STOPS)) continue_below(parent, true);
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
    struct task_struct *task = task_of(context->args[0]);
    return task && adopt(task, context->args[1], context->args[2]);
}

/* Never attached: the loader runs it when it has given a forked child its probes. */
SEC("raw_tracepoint")
int fork_is_probed(struct tracepoint_args *context) {
    struct task_struct *task = task_of(context->args[0]);
    return task && settle_fork((u64)task);
}
