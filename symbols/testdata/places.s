# Each function f_NAME labels its probe at_NAME, its exits ret_NAME_N and its
# tail jumps tail_NAME_N.
	.macro function name
	.type f_\name, @function
f_\name:
	.endm
	.macro end name
	.size f_\name, . - f_\name
	.endm
	.text

function moved
	endbr64
	nopl 0(%rax, %rax)
	mov %rdi, %r10
	xor %eax, %eax
at_moved: push %r15
	pop %r15
ret_moved_1: ret
end moved

function test
	test %rdi, %rdi
at_test: je 1f
ret_test_1: ret
1:
ret_test_2: rep ret
end test

function argument
at_argument: mov %rdi, %rcx
	push %rbx
	pop %rbx
ret_argument_1: ret
end argument

function stack
	sub $8, %rsp
at_stack: push %rbx
	add $16, %rsp
ret_stack_1: ret
end stack

function store
at_store: mov %rax, (%rdi)
	push %rbx
	pop %rbx
ret_store_1: ret
end store

function loop
at_loop: endbr64
1:	push %rbx
	pop %rbx
	jne 1b
ret_loop_1: ret
end loop

function coldloop
at_coldloop: endbr64
2:	push %rbx
	pop %rbx
	jne f_coldloop.cold
ret_coldloop_1: ret
end coldloop

function coldloop.cold
	je 2b
ret_coldloop_2: ret
end coldloop.cold

function saved
at_saved: push %rbx
	sub $16, %rsp
	call *%rsi
	mov %eax, %ebx
	test %eax, %eax
ret_saved_1: jne 6f
5:	add $16, %rsp
	mov %ebx, %eax
	pop %rbx
	ret
6:	call *%rsi
	mov $-1, %eax
ret_saved_2: jmp 7f
7:	add $16, %rsp
	pop %rbx
	ret
end saved

function framed
at_framed: push %rbp
	mov %rsp, %rbp
	call *%rsi
	test %eax, %eax
ret_framed_1: jne 8f
9:	jmp 9b
8:	mov -8(%rbp), %rax
	leave
	ret
end framed

function imported
	endbr64
at_imported:
tail_imported_1: jmp abort@PLT
end imported

function pointer
at_pointer: mov (%rdi), %rax
tail_pointer_1: jmp *%rax
end pointer

function local
at_local: jmp 3f
end local
	# This one is known by its unwind data alone.
3:	.cfi_startproc
ret_local_1: ret
	.cfi_endproc

function switch
at_switch: lea 0(%rip), %rdx
	movslq (%rdx, %rdi, 4), %rax
	add %rdx, %rax
	jmp *%rax
ret_switch_1: ret
end switch

function vector
	vpternlogd $0xc3, 0xc3(%rdi), %zmm1, %zmm19
	vpshufd $0xc3, %ymm1, %ymm2
at_vector: movabs $0xc3c3c3c3c3c3c3c3, %rax
	vzeroupper
ret_vector_1: ret
end vector

function unknown
at_unknown: endbr64
	push %rbx
	.byte 0x06
	ret
end unknown

function overlap
at_overlap: jmp 4f + 1
4:	mov $0xc3, %eax
	ret
end overlap

function refused
	shlx %rsi, %rdi, %rdi
	ret
end refused

function spin
at_spin: dec %rdi
	jne f_spin
ret_spin_1: ret
end spin

	.section .note.GNU-stack, "", @progbits
