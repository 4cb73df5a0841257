// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

//go:build ignore

/* The way from a stub into the C and back. Every register is kept, as a caller within one file may know that its callee
 * leaves some alone. The C uses no vector register. Every instruction has unwind rules, so exceptions, cancellation
 * and backtraces pass through. */

#include "assembly.inc"

#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_val_offset 0x14
#define DW_OP_ge 0x2a
#define DW_OP_rsp 0x77
#define DW_OP_rip 0x80
#define RSP 7
#define RIP 16

/* Saves a `struct registers`, whose address it leaves in rdi. `above` is the distance from rsp to the frame's top. */
    .macro save above
    push %rbp
    .cfi_def_cfa_offset \above + 8
    .cfi_offset %rbp, -(\above + 8)
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push %r11; push %r10; push %rax; push %r9; push %r8; push %rcx; push %rdx; push %rsi; push %rdi
    mov %rsp, %rdi
    and $-16, %rsp
    .endm

/* Leaves the flags alone. */
    .macro restore above
    lea -72(%rbp), %rsp
    pop %rdi; pop %rsi; pop %rdx; pop %rcx; pop %r8; pop %r9; pop %rax; pop %r10; pop %r11
    pop %rbp
    .cfi_def_cfa %rsp, \above
    .cfi_restore %rbp
    .endm

    .text

/* A function's stub has pushed the address of its `struct stub` below the return address. */
function call_handler
    .cfi_def_cfa_offset 16
    push %rax
    .cfi_def_cfa_offset 24
    save 24
    lea 24(%rbp), %rsi
    mov 16(%rbp), %rdx
    mov 24(%rbp), %rcx
    call on_call
    mov %rax, 8(%rbp)
    mov 16(%rbp), %rdx
    mov 16(%rdx), %rdx
    mov %rdx, 16(%rbp)
    test %rax, %rax
    restore 24
    /* The slot and the function stay in the red zone, which no signal touches. */
    jz 1f
    lea 24(%rsp), %rsp
    .cfi_def_cfa_offset 0
    jmp *-24(%rsp)
    .cfi_def_cfa_offset 24
1:  lea 16(%rsp), %rsp
    .cfi_def_cfa_offset 8
    jmp *-8(%rsp)
end call_handler

/* The call's return address is again one in the slot, as a signal handler's hook may look at it. This keeps a copy to
 * return by, and puts the real one in its place. */
function return_handler
    .cfi_def_cfa_offset 0
    .cfi_offset %rip, 0
    push (%rsp)
    .cfi_def_cfa_offset 8
    .cfi_offset %rip, -8
    save 8
    lea 16(%rbp), %rsi
    mov 8(%rbp), %rdx
    call on_return
    mov %rax, 16(%rbp)
    restore 8
    ret
end return_handler

/* A system call's stub comes here with rcx at its own `syscall` instruction. Only rcx and r11 are free. */
function syscall_handler
    .cfi_def_cfa_offset 0
    .cfi_register %rip, %rcx
    cmp $512, %rax
    jae 1f
    lea hooked_syscalls(%rip), %r11
    cmpb $0, (%r11, %rax)
    je 1f
    lea -128(%rsp), %rsp
    .cfi_def_cfa_offset 128
    save 128
    .cfi_offset %rip, -(128 + 8 + 48)
    lea 136(%rbp), %rsi
    call on_syscall
    test %al, %al
    mov -48(%rbp), %rcx
    .cfi_register %rip, %rcx
    restore 128
    lea 128(%rsp), %rsp
    .cfi_def_cfa_offset 0
    jz 1f
    add $2, %rcx
1:  jmp *%rcx
end syscall_handler

/* A slot calls the function with the stack exactly as the caller made it, so that any number of arguments is in its
 * place. Only the return address differs, and the slot's unwind rules look up the real one in return_addresses.
 * The slot has no stack of its own, but libgcc tells frames apart by their tops, so the rules claim one word more. */
function call_sites
    .cfi_escape DW_CFA_def_cfa_expression, 11, DW_OP_rsp, 8, DW_OP_rip, 0, DW_OP_lit(15), DW_OP_and, DW_OP_lit(5), \
        DW_OP_ge, DW_OP_lit(3), DW_OP_shl, DW_OP_plus
    .cfi_escape DW_CFA_val_offset, RSP, 1
    .cfi_escape DW_CFA_expression, RIP, 11, DW_OP_rip, 0, DW_OP_const1s, 0xf0, DW_OP_and, DW_OP_plus_uconst, 12, \
        DW_OP_dup, DW_OP_deref_size, 4, DW_OP_plus
    .set site, 0
    .rept CALL_SITES
    call *-16(%rsp)
    call return_handler
    ret
    int3; int3
    .long return_addresses + 8 * site - .
    .set site, site + 1
    .endr
end call_sites

/* The tracer fills this with the C library's stubs, of 64 bytes each. None moves the stack pointer, and each ends with
 * the address after its original instruction, so these rules lead back into the C library. */
    .p2align 12
function syscall_stubs
    .cfi_def_cfa_offset 0
    .cfi_escape DW_CFA_expression, RIP, 7, DW_OP_rip, 0, DW_OP_const1s, 0xc0, DW_OP_and, DW_OP_plus_uconst, 56
    .skip 64 << 10, 0xcc
end syscall_stubs

function call_idle
    lea idle_stub(%rip), %rax
    push %rax
    .cfi_def_cfa_offset 16
    jmp call_handler
end call_idle

function idle
    ret
end idle
