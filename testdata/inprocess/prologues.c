/* Functions whose first bytes are hard to move, to be traced as regions. Each of those named movable_* returns its
 * argument plus one. Those named fixed_* cannot take a jump. */
#include <stdio.h>

#define FUNCTION(name, code)                                                                                           \
    long name(long);                                                                                                   \
    asm(".text; .p2align 4; .globl " #name "; .type " #name ", %function; " #name ": .cfi_startproc; " code            \
        "; .cfi_endproc; .size " #name ", . - " #name "; .p2align 4")

long one = 1;
long add_one(long n) { return n + 1; }
long (*pointer)(long) = add_one;

#if defined(__x86_64__)
FUNCTION(movable_data, "add one(%rip), %rdi; mov %rdi, %rax; ret");
FUNCTION(movable_compare, "cmpq $1, one(%rip); jne 1f; lea 1(%rdi), %rax; 1: ret");
FUNCTION(movable_branch, "test %edi, %edi; jz 1f; lea 1(%rdi), %rax; ret; 1: mov $1, %eax; ret");
FUNCTION(movable_call, "push %rax; call add_one; pop %rcx; ret");
FUNCTION(movable_indirect, "endbr64; push %rax; call *pointer(%rip); pop %rcx; ret");
FUNCTION(movable_jump, "jmp add_one");
FUNCTION(movable_short, "lea 1(%edi), %eax; ret");
FUNCTION(spacer, "ret");
FUNCTION(movable_loop, "endbr64; xor %eax, %eax; 1: inc %eax; dec %edi; jns 1b; ret");
FUNCTION(falls_through, "nop");
FUNCTION(fixed_loop, "xor %eax, %eax; 1: inc %eax; dec %edi; jns 1b; ret");
#else
FUNCTION(movable_data, "adrp x1, one; ldr x1, [x1, :lo12:one]; add x0, x0, x1; ret");
FUNCTION(movable_compare, "tbz x0, 0, 1f; add x0, x0, 1; ret; 1: orr x0, x0, 1; ret");
FUNCTION(movable_branch, "cbz x0, 1f; add x0, x0, 1; ret; 1: mov x0, 1; ret");
FUNCTION(movable_call, "stp x29, x30, [sp, -16]!; bl add_one; ldp x29, x30, [sp], 16; ret");
FUNCTION(movable_indirect, "adr x1, add_one; br x1");
FUNCTION(movable_jump, "b add_one");
FUNCTION(movable_short, "add x0, x0, 1; ret");
FUNCTION(movable_loop, "mov x1, 0; 1: add x1, x1, 1; subs x0, x0, 1; bpl 1b; mov x0, x1; ret");
FUNCTION(fixed_loop, "ldr x1, 1f; add x0, x0, x1; ret; 1: .quad 1");
#endif

int main(void) {
    long (*const all[])(long) = {movable_data, movable_compare, movable_branch, movable_call, movable_indirect,
                                 movable_jump, movable_short,   movable_loop,   fixed_loop};
    for (unsigned i = 0; i < sizeof all / sizeof *all; i++) printf("%ld %ld %ld\n", all[i](0), all[i](1), all[i](41));
    return 0;
}
