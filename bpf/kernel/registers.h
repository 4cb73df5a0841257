/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where each architecture keeps arguments and results. */
#pragma once

#include "state.h"

#if defined(__TARGET_ARCH_x86)

INLINE void load_register_args(u64 *args, const volatile struct registers *r) {
    args[1] = r->di, args[2] = r->si, args[3] = r->dx, args[4] = r->cx, args[5] = r->r8, args[6] = r->r9;
}

/* In the order of their numbers in the instruction set. */
INLINE void load_registers(u64 *to, const volatile struct registers *r) {
    to[0] = r->ax, to[1] = r->cx, to[2] = r->dx, to[3] = r->bx, to[4] = r->sp, to[5] = r->bp, to[6] = r->si;
    to[7] = r->di, to[8] = r->r8, to[9] = r->r9, to[10] = r->r10, to[11] = r->r11, to[12] = r->r12, to[13] = r->r13;
    to[14] = r->r14, to[15] = r->r15;
}

#define flags_of(r) (r)->flags

/* Returns false for a 32-bit program, whose system calls have other numbers. */
INLINE bool load_syscall(u64 *args, u64 *sp, u64 *ip, const struct registers *from) {
    enum { NARROW_CODE_SEGMENT = 0x23 };
    struct {
        u64 r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs, flags, sp;
    } r;
    bpf_probe_read_kernel(&r, sizeof r, &from->r10);
    args[1] = r.di, args[2] = r.si, args[3] = r.dx, args[4] = r.r10, args[5] = r.r8, args[6] = r.r9;
    *sp = r.sp, *ip = r.ip;
    return (u16)r.cs != NARROW_CODE_SEGMENT;
}

#elif defined(__TARGET_ARCH_arm64)

INLINE void load_register_args(u64 *args, const volatile struct registers *r) {
#pragma unroll
    for (int i = 0; i < REGISTER_ARGS; i++) args[i + 1] = r->x[i];
}

/* An exit is a plain return here, and names the result and the stack pointer by their numbers on amd64. */
INLINE void load_registers(u64 *to, const volatile struct registers *r) {
    to[0] = r->x[0], to[4] = r->sp, to[LINK_REGISTER] = r->x[30];
}

#define flags_of(r) 0

INLINE bool load_syscall(u64 *args, u64 *sp, u64 *ip, const struct registers *from) {
    enum { NARROW_MODE = 0x10 };
    struct {
        u64 sp, ip, pstate;
    } r;
    bpf_probe_read_kernel(&args[1], 6 * sizeof(u64), from->x);
    bpf_probe_read_kernel(&r, sizeof r, &from->sp);
    *sp = r.sp, *ip = r.ip;
    return !(r.pstate & NARROW_MODE);
}

#endif

INLINE void load_call_args(struct thread *thread, const struct registers *r, u64 sp, u64 function) {
    enum { LAST_ARG = 12 };
    load_register_args(thread->args, r);
    if (function_row(function)->last_arg > REGISTER_ARGS)
        read_user(&thread->args[REGISTER_ARGS + 1], (LAST_ARG - REGISTER_ARGS) * sizeof(u64), sp + RETURN_ADDRESS_SIZE);
}
