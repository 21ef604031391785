/* The entry for an allocator's own operator new; see mw_try_new. */
	.text
	.globl mw_enter_new
	.type mw_enter_new, @function
mw_enter_new:
	.cfi_startproc
	sub $40, %rsp
	.cfi_def_cfa_offset 48
	mov %rdi, (%rsp)
	mov %rsi, 8(%rsp)
	mov %rdx, 16(%rsp)
	mov %r8, 24(%rsp)
	mov 40(%rsp), %rdx
	call mw_try_new
	mov (%rsp), %rdi
	mov 8(%rsp), %rsi
	mov 16(%rsp), %rdx
	mov 24(%rsp), %r8
	add $40, %rsp
	.cfi_def_cfa_offset 8
	test %rax, %rax
	jz 1f
	ret
1:	jmp *(%r8)
	.cfi_endproc
	.size mw_enter_new, . - mw_enter_new

	.section .note.GNU-stack, "", @progbits
