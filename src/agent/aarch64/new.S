/* The entry for an allocator's own operator new; see mw_try_new. */
	.text
	.globl mw_enter_new
	.type mw_enter_new, %function
mw_enter_new:
	.cfi_startproc
	stp x29, x30, [sp, #-48]!
	.cfi_def_cfa_offset 48
	.cfi_offset x29, -48
	.cfi_offset x30, -40
	mov x29, sp
	stp x0, x1, [sp, #16]
	stp x2, x4, [sp, #32]
	mov x2, x30
	bl mw_try_new
	ldp x9, x1, [sp, #16]
	ldp x2, x4, [sp, #32]
	ldp x29, x30, [sp], #48
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa_offset 0
	cbz x0, 1f
	ret
1:	mov x0, x9
	ldr x16, [x4]
	br x16
	.cfi_endproc
	.size mw_enter_new, . - mw_enter_new

	.section .note.GNU-stack, "", %progbits
