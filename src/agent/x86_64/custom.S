/*
 * The MW_HOOK_PRESERVING entry for custom functions; agent/custom.h draws its frame. A compiler that
 * sees both sides of a call may keep values in any register, so all come back as they were.
 */
#include "agent/custom.h"

#define CALL(offset) (offset - MW_CUSTOM_CALL_BYTES)(%rbp)
#define ORIGINAL CALL(MW_CUSTOM_RESULT_AT) /* Until there is a result. */
#define VECTOR_ALIGNMENT 64
#define EMPTY_COPY_BELOW (MW_CUSTOM_CALL_BYTES + VECTOR_ALIGNMENT) /* The arguments. */

.macro each_register operation
	.set .Lslot, 0
	.irp name, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
	\operation %\name, .Lslot
	.set .Lslot, .Lslot + 8
	.endr
.endm
.macro save name, slot
	mov \name, CALL(\slot)
.endm
.macro save_by_sp name, slot
	mov \name, \slot(%rsp)
.endm
.macro restore name, slot
	mov CALL(\slot), \name
.endm
.macro call_agent function
	lea CALL(0), %rdi
	mov %rdi, %rsp
	and $-16, %rsp
	call \function
.endm

	.text
	.globl mw_enter_custom, mw_custom_return
	.type mw_enter_custom, @function
mw_enter_custom:
	.cfi_startproc
	.cfi_def_cfa_offset 16
	lea -MW_CUSTOM_CALL_BYTES(%rsp), %rsp
	.cfi_adjust_cfa_offset MW_CUSTOM_CALL_BYTES
	each_register save_by_sp
	/* The frame pointer takes the place of the site. */
	mov MW_CUSTOM_CALL_BYTES(%rsp), %rsi
	mov %rbp, MW_CUSTOM_CALL_BYTES(%rsp)
	.cfi_offset %rbp, -16
	lea MW_CUSTOM_CALL_BYTES(%rsp), %rbp
	.cfi_def_cfa %rbp, 16
	mov (%rsi), %rax
	mov %rsi, CALL(MW_CUSTOM_SITE_AT)
	mov %rax, ORIGINAL
	call_agent mw_custom_enter
	test %rax, %rax
	js .Ljump_on

	/* The copy is aligned as the arguments were. Most often it is empty. */
	lea MW_CUSTOM_ARGUMENTS_AT - EMPTY_COPY_BELOW(%rbp), %rsp
	jz .Lcall
	lea MW_CUSTOM_ARGUMENTS_AT(%rbp), %rsi
	lea (MW_CUSTOM_CALL_BYTES + MW_CUSTOM_ARGUMENTS_AT + VECTOR_ALIGNMENT - 1)(%rax), %rcx
	and $-VECTOR_ALIGNMENT, %rcx
	mov %rsi, %rdi
	sub %rcx, %rdi
	mov %rdi, %rsp
	jmp 2f
1:	mov (%rsi,%rax), %rcx
	mov %rcx, (%rdi,%rax)
2:	sub $8, %rax
	jns 1b

.Lcall:
	each_register restore
	call *ORIGINAL
mw_custom_return:
	each_register save
	mov %rax, CALL(MW_CUSTOM_RESULT_AT)
	call_agent mw_custom_leave
	each_register restore
	.cfi_remember_state
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret

.Ljump_on:
	.cfi_restore_state
	mov ORIGINAL, %rax
	mov %rax, -8(%rbp)
	each_register restore
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	jmp *-16(%rsp) /* Signals leave the red zone alone. */
	.cfi_endproc
	.size mw_enter_custom, . - mw_enter_custom

	.section .note.GNU-stack, "", @progbits
