/* Where one build of V8 keeps things. Offsets are in bytes, from the start of an object. */
#ifndef MW_RUNTIMES_V8_LAYOUT_H
#define MW_RUNTIMES_V8_LAYOUT_H

#include "symbols/module.h"

#define MW_V8_OPERAND_WIDTHS 3

/* What V8's v8dbg_* constants leave out. */
struct mw_v8_release {
	int32_t major, minor;
	uint8_t source_url;         /* Script */
	uint8_t bytecode_positions; /* BytecodeArray */
	bool has_raw_scope_flags;   /* ScopeInfo: they are no Smi. */

	bool has_instruction_stream; /* Else the instructions are in the Code object. */
	uint8_t code_data;           /* Deoptimization data, or baseline code's bytecode. */
	uint8_t code_offsets;        /* Baseline code's table of bytecode offsets. */
	uint8_t code_flags, code_size;
	uint8_t safepoint_count;                   /* In the table's header. */
	uint8_t deopt_literals, first_deopt_entry; /* Indexes in the deoptimization data. */

	/* Translations. A release that can refer to an earlier one has opcodes of one byte. */
	const char *operand_counts; /* A digit for each opcode. */
	uint8_t begin_opcodes[2], frame_opcodes[2];
	bool can_match_previous;
};

/* Values of v8dbg_* constants. */
struct mw_v8_constants {
	int32_t tagged_bytes;
	int32_t fp_marker, fp_function, fp_bytecode, fp_bytecode_offset, entry_frame;
	int32_t map_instance_type, function_shared;
	int32_t shared_name, shared_script, shared_flags;
	int32_t scope_local_count, scope_first_variable; /* Indexes. */
	int32_t script_source, script_name;
	int32_t bytecode_header, code_header, baseline_kind;
	int32_t map_type, shared_type, script_type, scope_type, debug_info_type;
	int32_t bytecode_type, code_type;
};

/* Addresses of the ELF file. */
struct mw_v8_range {
	uint64_t start, end;
};

struct mw_v8_layout {
	int32_t major, minor;
	const struct mw_v8_release *release;
	struct mw_v8_constants constants;
	struct mw_v8_range builtins;

	struct mw_module *module;
	bool sought_bytecode_sizes;
	size_t bytecode_count;
	uint8_t bytecode_sizes[MW_V8_OPERAND_WIDTHS * (UINT8_MAX + 1)];
};

/* False if the build is not one that we know. The version is filled in all the same. */
bool mw_v8_layout_read(struct mw_v8_layout *layout, struct mw_module *module);

/* With operands of 1 << width bytes. 0 if it is not known: a stripped file may lack the table. */
unsigned mw_v8_bytecode_size(struct mw_v8_layout *layout, unsigned width, uint8_t bytecode);

/* The function that makes a full collection; empty if the file has no symbol for it. */
struct mw_v8_range mw_v8_find_collector(const struct mw_v8_layout *layout);

static inline bool mw_v8_range_has(struct mw_v8_range range, uint64_t addr)
{
	return addr >= range.start && addr < range.end;
}

#endif
