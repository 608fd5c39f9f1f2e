// Frames of each kind, for snapshots that tests make up. Labels that start with at_ mark the pcs.
	.text
	.globl _start
_start:
	.cfi_startproc
	.cfi_undefined x30
	bl outer
at_start:
	brk #0
	.cfi_endproc

// 48 bytes, with a signed return address in a record at the bottom, as gcc has it.
outer:
	.cfi_startproc
	hint #25 // paciasp
	.cfi_negate_ra_state
	stp x29, x30, [sp, #-48]!
	.cfi_def_cfa_offset 48
	.cfi_offset x29, -48
	.cfi_offset x30, -40
	mov x29, sp
	bl leaf
at_outer_leaf:
	bl growing
at_outer_growing:
	bl recorded
at_outer_recorded:
	bl bare
at_outer_bare:
	brk #0
	.cfi_endproc

growing:
	.cfi_startproc
	stp x29, x30, [sp, #-16]!
	mov x29, sp
	.cfi_def_cfa x29, 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	sub sp, sp, x0
	bl leaf
at_growing:
	brk #0
	.cfi_endproc

leaf:
	.cfi_startproc
	svc #0
at_leaf:
	ret
	.cfi_endproc

	.skip 128

// No CFI and no return: only its record leads on.
recorded:
	stp x29, x30, [sp, #-64]!
	mov x29, sp
	bl leaf
at_recorded:
	brk #0

// No CFI and no record: only its epilogue leads on.
bare:
	sub sp, sp, #32
	str x30, [sp, #16]
	bl leaf
at_bare:
	ldr x30, [sp, #16]
	add sp, sp, #32
	ret

at_sigreturn:
	mov x8, #139
	svc #0
