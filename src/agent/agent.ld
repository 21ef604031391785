/* The agent is copied into a target as it stands: inject/agent_file.h has the layout. */
PHDRS {
	code PT_LOAD FILEHDR PHDRS FLAGS(5);
	frames PT_GNU_EH_FRAME;
	control PT_LOAD FLAGS(6);
}

SECTIONS {
	. = SIZEOF_HEADERS;
	.text : { *(.text .text.*) } :code
	.rodata : { *(.rodata .rodata.*) }
	.eh_frame_hdr : { *(.eh_frame_hdr) } :code :frames
	.eh_frame : { mw_eh_frame = .; KEEP(*(.eh_frame)) LONG(0) } :code
	.dynsym : { *(.dynsym) }
	.dynstr : { *(.dynstr) }
	.hash : { *(.hash) }
	.gnu.hash : { *(.gnu.hash) }
	.dynamic : { *(.dynamic) }
	.got : { *(.got .got.plt) }
	.rela : { *(.rela.*) }
	.data : { *(.data .data.*) }
	ASSERT(SIZEOF(.rela) == 0 && SIZEOF(.data) == 0, "the agent can have no data to set up")
	ASSERT(. <= 0xf000, "the agent's code has outgrown its room")
	. = 0x10000;
	.bss : { *(.bss .bss.* COMMON) } :control
	/DISCARD/ : { *(.note.* .comment .interp) }
}
