/* The agent's ELF file, as data of memwatch. */
	.section .rodata
	.balign 16
	.globl mw_agent_elf, mw_agent_elf_end
mw_agent_elf:
	.incbin "src/agent/agent.elf"
mw_agent_elf_end:

	.section .note.GNU-stack, "", %progbits
