/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The registers and the stack of a sampled call. */
#pragma once

#include "python.h"

extern u64 return_addresses[CALL_SITES];

INLINE u64 real_return_address(u64 address) {
    return is_call_site(address) ? return_addresses[(address - (u64)call_sites) / CALL_SITE_BYTES] : address;
}

INLINE void note_call_origin(struct thread *thread, const struct registers *r UNUSED, u64 sp, u64 return_address) {
    thread->entry = (struct origin){return_address, sp + RETURN_ADDRESS_SIZE, NUMBER(r->bp, 0), 0};
}

#if defined(__x86_64__)
INLINE void note_syscall_origin(struct thread *thread, const struct registers *r, u64 sp) {
    thread->entry = (struct origin){r->args[3], sp, r->bp, 0};
}

/* A system call's stub ends with the address after its original instruction. See amd64.S. */
INLINE u64 real_address(u64 pc) {
    enum { STUB_BYTES = 64, ALL_STUBS = 64 << 10 };
    extern char syscall_stubs[];
    if (pc - (u64)syscall_stubs >= ALL_STUBS) return real_return_address(pc);
    return *(u64 *)((pc | (STUB_BYTES - 1)) + 1 - sizeof(u64));
}
#else
/* The stub has pushed x16 and x30, and the handler keeps the address in the C library last in its frame. */
INLINE void note_syscall_origin(struct thread *thread, const struct registers *r UNUSED, u64 sp) {
    thread->entry = (struct origin){((u64 *)sp)[-1], sp + 2 * sizeof(u64), 0, ((u64 *)sp)[1]};
}

INLINE u64 real_address(u64 pc) { return real_return_address(pc); }
#endif

/* Past the stack's end lies memory that another thread may free at any time, so the kernel copies all but the first
 * page. It stops at the first piece that it cannot read. */
static u64 copy_stack(u8 *to, u64 sp, bool is_split) {
    u64 near = is_split ? NEAR_STACK_BYTES : STACK_BYTES, size = PAGE - sp % PAGE;
    if (size > near) size = near;
    memcpy(to, (void *)sp, size);
    u64 local[] = {(u64)to + size, STACK_BYTES - size};
    u64 remote[] = {sp + size,          near - size,          sp + MIDDLE_STACK_START,
                    MIDDLE_STACK_BYTES, sp + FAR_STACK_START, FAR_STACK_BYTES};
    s64 copied = sys(SYS_PROCESS_VM_READV, sys(SYS_GETTID), local, 1, remote, is_split ? 3 : 1);
    if (copied > 0) size += copied;
    for (u64 *word = (u64 *)to; word < (u64 *)to + size / sizeof(u64); word++) *word = real_return_address(*word);
    return size;
}

INLINE void finish_stack(struct thread *thread, const struct frame *frame, struct stack_note *note) {
    _Static_assert((int)STACK_BYTES >= PAGE, "the rest of a page fits");
    (void)thread, (void)frame;
    /* No program waits for room for a sample. */
    const struct ring_position *ring = &process.segment->notes;
    if (acquire(ring->head) - acquire(ring->tail) > NOTES_RING_BYTES / 2) return;
    struct origin *origin = &note->head.origin;
    origin->pc = real_address(origin->pc), origin->link = real_return_address(origin->link);
    u64 size = describe_python(note) ?: copy_stack(note->bytes, origin->sp, note->head.is_split);
    write_record(&notes, note, sizeof note->head + size);
}
