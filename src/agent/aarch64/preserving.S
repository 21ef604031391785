/*
 * MW_HOOK_PRESERVING entries for a malloc that was compiled together with its callers, which may
 * then keep values in any register that it does not use. They call the hook's `substitute`.
 */
.macro scratch op
	\op x1, x2, [sp, #16]
	\op x3, x4, [sp, #32]
	\op x5, x6, [sp, #48]
	\op x7, x8, [sp, #64]
	\op x9, x10, [sp, #80]
	\op x11, x12, [sp, #96]
	\op x13, x14, [sp, #112]
	\op x15, x18, [sp, #128]
.endm

.macro preserving name, is_void
	.globl \name
	.type \name, %function
\name:
	.cfi_startproc
	stp x29, x30, [sp, #-160]!
	.cfi_def_cfa_offset 160
	.cfi_offset x29, -160
	.cfi_offset x30, -152
	mov x29, sp
	scratch stp
	str x0, [sp, #144]
	mov x3, sp
	mov x4, x17
	mov x5, x29
	ldr x16, [x17, #16]
	blr x16
	scratch ldp
	.if \is_void
	ldr x0, [sp, #144]
	.endif
	ldp x29, x30, [sp], #160
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa_offset 0
	ret
	.cfi_endproc
	.size \name, . - \name
.endm

	.text
	preserving mw_enter_preserving, 0
	preserving mw_enter_preserving_void, 1

	.section .note.GNU-stack, "", %progbits
