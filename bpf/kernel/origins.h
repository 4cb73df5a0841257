/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The registers and the stack of a sampled call. */
#pragma once

#include "engine.h"

#if defined(__TARGET_ARCH_x86)
#define FRAME_POINTER bp
#define link_of(r) 0
#else
#define FRAME_POINTER x[29]
#define link_of(r) (r)->x[30]
#endif

/* `sp` is as at the function's first instruction. Past that, the frame pointer may be the caller's no more. */
INLINE void note_call_origin(struct thread *thread, const volatile struct registers *r, u64 sp) {
    u64 fp = r->FRAME_POINTER;
    thread->entry.pc = link_of(r), thread->entry.sp = sp + RETURN_ADDRESS_SIZE;
    thread->entry.fp = r->sp == sp ? fp : 0, thread->entry.link = 0;
}

/* Only a sample reads the other registers, so `link` holds their place in the kernel until then. */
INLINE void note_syscall_origin(struct thread *thread, u64 registers, u64 sp, u64 ip) {
    thread->entry.pc = ip, thread->entry.sp = sp, thread->entry.fp = 0, thread->entry.link = registers;
}

INLINE void finish_stack(struct thread *thread, const struct frame *frame, struct stack_note *note) {
    struct origin *origin = &note->head.origin;
    if (ring_backlog(&notes) > NOTES_BYTES / 4) return;
    note->head.code_version = *code_version();
    if (frame->state & FRAME_SYSCALL) {
        const struct registers *r = (void *)origin->link;
        bpf_probe_read_kernel(&origin->fp, sizeof(u64), &r->FRAME_POINTER);
        origin->link = 0;
#if defined(__TARGET_ARCH_arm64)
        bpf_probe_read_kernel(&origin->link, sizeof(u64), &link_of(r));
#endif
    } else if (RETURN_ADDRESS_SIZE) {
        origin->pc = frame->return_address;
    }
    /* A read past the stack's end fails as a whole, and leaves zeros. */
    if (read_user(note->bytes, STACK_BYTES, origin->sp) && read_user(note->bytes, STACK_BYTES / 2, origin->sp))
        read_user(note->bytes, STACK_BYTES / 8, origin->sp);
    if (note->head.is_split) {
        read_user(note->bytes + NEAR_STACK_BYTES, MIDDLE_STACK_BYTES, origin->sp + MIDDLE_STACK_START);
        read_user(note->bytes + STACK_BYTES - FAR_STACK_BYTES, FAR_STACK_BYTES, origin->sp + FAR_STACK_START);
    }
    /* The loader must see the process's mappings while it lives, but each time that it wakes costs it dearly. */
    bool is_unseen = thread->context.code_announced != note->head.code_version + 1;
    bool is_urgent = is_unseen && (thread->stacks == 2 || thread->stacks == 32 || note->head.weight > 1 << 22);
    if (is_urgent) thread->context.code_announced = note->head.code_version + 1;
    ring_write(&notes, note, sizeof *note, is_urgent || ring_backlog(&notes) > NOTES_BYTES / 8);
}
