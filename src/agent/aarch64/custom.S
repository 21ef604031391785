/*
 * The MW_HOOK_PRESERVING entry for custom functions; agent/custom.h draws its frame. A compiler that
 * sees both sides of a call may keep values in any register but x16 and x17, so all others come
 * back as they were.
 */
#include "agent/custom.h"

#define CALL(offset) [x29, (offset) - MW_CUSTOM_CALL_BYTES]

.macro each_register pair, single
	\pair x0, x1, CALL(0)
	\pair x2, x3, CALL(16)
	\pair x4, x5, CALL(32)
	\pair x6, x7, CALL(48)
	\pair x8, x9, CALL(64)
	\pair x10, x11, CALL(80)
	\pair x12, x13, CALL(96)
	\pair x14, x15, CALL(112)
	\single x18, CALL(128)
.endm
.macro call_agent function
	sub sp, x29, MW_CUSTOM_CALL_BYTES
	mov x0, sp
	bl \function
.endm
.macro leave
	mov sp, x29
	ldp x29, x30, [sp], 16
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
.endm

	.text
	.globl mw_enter_custom, mw_custom_return
	.type mw_enter_custom, %function
mw_enter_custom:
	.cfi_startproc
	stp x29, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov x29, sp
	.cfi_def_cfa x29, 16
	sub sp, sp, MW_CUSTOM_CALL_BYTES
	each_register stp, stur
	stur x17, CALL(MW_CUSTOM_SITE_AT)
	mov x1, x17
	call_agent mw_custom_enter
	ldur x16, CALL(MW_CUSTOM_SITE_AT)
	ldr x16, [x16]
	tbnz x0, 63, .Ljump_on

	add x1, x29, MW_CUSTOM_ARGUMENTS_AT
	add x2, x0, 15
	and x2, x2, -16
	sub sp, sp, x2
	b 2f
1:	ldr x2, [x1, x0]
	str x2, [sp, x0]
2:	subs x0, x0, 8
	b.pl 1b

	each_register ldp, ldur
	blr x16
mw_custom_return:
	each_register stp, stur
	stur x0, CALL(MW_CUSTOM_RESULT_AT)
	call_agent mw_custom_leave
	each_register ldp, ldur
	.cfi_remember_state
	leave
	ret

.Ljump_on:
	.cfi_restore_state
	each_register ldp, ldur
	leave
	br x16
	.cfi_endproc
	.size mw_enter_custom, . - mw_enter_custom

	.section .note.GNU-stack, "", %progbits
