// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

//go:build ignore

/* The way from a stub into the C and back, as in amd64.S. Only x16 and x17 are free at a function's entry and return. */

#include "assembly.inc"

#define DW_CFA_val_expression 0x16
#define DW_OP_shr 0x25
#define DW_OP_x30 0x8e
#define DW_OP_sp 0x8f
#define DW_OP_bregx 0x92
/* libgcc keeps the address at which a signal came under this number. */
#define INTERRUPTED_PC 96

#define SYS_SIGRETURN 139
#define SYS_CLONE 220
#define SYS_CLONE3 435

#define FRAME 176

/* Saves a `struct registers` at sp, with x16 at 128, x17 at 136 and x30 at 152. */
    .macro save
    sub sp, sp, FRAME
    .cfi_adjust_cfa_offset FRAME
    stp x0, x1, [sp]; stp x2, x3, [sp, 16]; stp x4, x5, [sp, 32]; stp x6, x7, [sp, 48]; stp x8, x9, [sp, 64]
    stp x10, x11, [sp, 80]; stp x12, x13, [sp, 96]; stp x14, x15, [sp, 112]; stp x16, x17, [sp, 128]
    stp x18, x30, [sp, 144]
    .endm

    .macro restore
    ldp x0, x1, [sp]; ldp x2, x3, [sp, 16]; ldp x4, x5, [sp, 32]; ldp x6, x7, [sp, 48]; ldp x8, x9, [sp, 64]
    ldp x10, x11, [sp, 80]; ldp x12, x13, [sp, 96]; ldp x14, x15, [sp, 112]; ldp x16, x17, [sp, 128]
    ldp x18, x30, [sp, 144]
    add sp, sp, FRAME
    .cfi_adjust_cfa_offset -FRAME
    .endm

    .text

/* A function's stub has left the address of its `struct stub` in x17. */
function call_handler
    save
    .cfi_rel_offset x30, 152
    mov x0, sp
    add x1, sp, FRAME
    mov x2, x17
    mov x3, x30
    bl on_call
    str x0, [sp, 128]
    restore
    .cfi_restore x30
    ldr x17, [x17, 16]
    cbz x16, 1f
    /* A slot's unwind rules find the slot by x30. */
    mov x30, x16
    .cfi_undefined x30
    br x16
    .cfi_restore x30
1:  br x17
end call_handler

/* The top bits of x30 may hold a signature, which the rules shift out. */
function call_sites
    .cfi_def_cfa_offset 8
    .cfi_escape DW_CFA_val_expression, 31, 2, DW_OP_sp, 0
    .cfi_escape DW_CFA_expression, 30, 15, DW_OP_x30, 0, DW_OP_lit(16), DW_OP_shl, DW_OP_lit(16), DW_OP_shr, \
        DW_OP_const1s, 0xf0, DW_OP_and, DW_OP_plus_uconst, 12, DW_OP_dup, DW_OP_deref_size, 4, DW_OP_plus
    .set site, 0
    .rept CALL_SITES
    blr x17
    b return_handler
    brk 0
    .long return_addresses + 8 * site - .
    .set site, site + 1
    .endr
end call_sites

function return_handler
    save
    .cfi_rel_offset x30, 152
    mov x0, sp
    add x1, sp, FRAME
    mov x2, x30
    bl on_return
    str x0, [sp, 152]
    restore
    .cfi_restore x30
    ret
end return_handler

/* A system call's stub ends with the address after its original instruction. x30 points into the stub's first half. */
    .macro resume_by_x30
    .cfi_escape DW_CFA_expression, 17, 7, DW_OP_x30, 0, DW_OP_const1s, 0xe0, DW_OP_and, DW_OP_plus_uconst, 56
    .endm

/* The stub has pushed x16 and x30. Returning to x30 makes it run its own `svc`, and 12 bytes further skips that. Every
 * call that can wait is made here, under rules that lead straight back into the C library. */
function syscall_handler
    .cfi_return_column x17
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -8
    resume_by_x30
    save
    mrs x9, nzcv
    ldr x10, [x30, 44]
    stp x9, x10, [sp, 160]
    .cfi_rel_offset x17, 168
    mov x0, sp
    add x1, sp, FRAME
    bl on_syscall
    tbnz w0, 0, 1f
    ldr x8, [sp, 64]
    cmp x8, SYS_CLONE
    b.eq 2f
    cmp x8, SYS_CLONE3
    b.eq 2f
    cmp x8, SYS_SIGRETURN
    b.eq 2f
    ldp x0, x1, [sp]; ldp x2, x3, [sp, 16]; ldp x4, x5, [sp, 32]
    svc 0
    str x0, [sp]
1:  ldr x30, [sp, 152]
    add x30, x30, 12
    str x30, [sp, 152]
2:  ldr x9, [sp, 160]
    msr nzcv, x9
    ldr x30, [sp, 152]
    resume_by_x30
    restore
    ret
end syscall_handler

    .macro pushed_for bytes
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -8
    .skip \bytes
    .cfi_def_cfa_offset 0
    .cfi_same_value x30
    .endm

/* The tracer fills this with the C library's stubs, of 64 bytes each. Only a signal's handler unwinds through them. */
    .p2align 16
function syscall_stubs
    .cfi_return_column x17
    .cfi_escape DW_CFA_expression, 17, 8, DW_OP_bregx, INTERRUPTED_PC, 0, DW_OP_const1s, 0xc0, DW_OP_and, \
        DW_OP_plus_uconst, 56
    .rept 1024
    .skip 4
    pushed_for 12
    .skip 8
    pushed_for 4
    .skip 36
    .endr
end syscall_stubs

function call_idle
    adrp x17, idle_stub
    add x17, x17, :lo12:idle_stub
    b call_handler
end call_idle

function idle
    ret
end idle
