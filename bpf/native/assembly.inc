/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What amd64.S and arm64.S share. */

#define CALL_SITES 8192
#define DW_CFA_expression 0x10
#define DW_OP_deref_size 0x94
#define DW_OP_const1s 0x09
#define DW_OP_dup 0x12
#define DW_OP_and 0x1a
#define DW_OP_plus 0x22
#define DW_OP_plus_uconst 0x23
#define DW_OP_shl 0x24
#define DW_OP_lit(n) (0x30 + n)

    .macro function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
    .endm

    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm

    .section .note.GNU-stack, "", %progbits
