/*
 * MW_HOOK_PRESERVING entries for a malloc that was compiled together with its callers, which may
 * then keep values in any register that it does not use. They call the hook's `substitute`.
 */
.macro preserving name, is_void
	.globl \name
	.type \name, @function
\name:
	.cfi_startproc
	.cfi_def_cfa_offset 16
	push %rbp
	.cfi_def_cfa_offset 24
	.cfi_offset %rbp, -24
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	.irp reg, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11
	push %\reg
	.endr
	and $-16, %rsp
	mov %rsp, %rcx
	mov 8(%rbp), %r8
	mov %rbp, %r9
	call *16(%r8)
	lea -72(%rbp), %rsp
	.irp reg, r11, r10, r9, r8, rcx, rdx, rsi, rdi
	pop %\reg
	.endr
	.if \is_void
	pop %rax
	.endif
	leave
	.cfi_def_cfa %rsp, 16
	.cfi_restore %rbp
	add $8, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size \name, . - \name
.endm

	.text
	preserving mw_enter_preserving, 0
	preserving mw_enter_preserving_void, 1

	.section .note.GNU-stack, "", @progbits
