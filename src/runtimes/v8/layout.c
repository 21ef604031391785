#include "runtimes/v8/layout.h"

#include <dwarf.h>

#include "util/alloc.h"
#include "util/text.h"

#define CONSTANT_PREFIX "v8dbg_"
#define MAJOR_SYMBOL "_ZN2v88internal7Version6major_E"
#define MINOR_SYMBOL "_ZN2v88internal7Version6minor_E"
#define SIZES_SYMBOL "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
#define COLLECTOR_SYMBOL "_ZN2v88internal20MarkCompactCollector14CollectGarbageEv"
#define LEAST_BUILTINS_BYTES (1 << 20)

static const struct mw_v8_release releases[] = {
	{ /* Node 18 */
	  .major = 10,
	  .minor = 2,
	  .source_url = 104,
	  .bytecode_positions = 32,
	  .code_data = 16,
	  .code_offsets = 24,
	  .code_flags = 48,
	  .code_size = 40,
	  .deopt_literals = 2,
	  .first_deopt_entry = 11,
	  .operand_counts = "2103113131111111115334111112",
	  .begin_opcodes = { 3, 3 },
	  .frame_opcodes = { 18, 18 } },
	{ /* Node 20 */
	  .major = 11,
	  .minor = 3,
	  .source_url = 112,
	  .bytecode_positions = 32,
	  .has_instruction_stream = true,
	  .code_data = 16,
	  .code_offsets = 24,
	  .code_flags = 48,
	  .code_size = 56,
	  .deopt_literals = 2,
	  .first_deopt_entry = 11,
	  .operand_counts = "103311313111112111111115333401111121",
	  .begin_opcodes = { 2, 3 },
	  .frame_opcodes = { 23, 24 },
	  .can_match_previous = true },
	{ /* Node 22 */
	  .major = 12,
	  .minor = 4,
	  .source_url = 112,
	  .bytecode_positions = 24,
	  .has_instruction_stream = true,
	  .code_data = 8,
	  .code_offsets = 16,
	  .code_flags = 48,
	  .code_size = 52,
	  .deopt_literals = 2,
	  .first_deopt_entry = 11,
	  .operand_counts = "5333213432103311111111111111111101111121",
	  .begin_opcodes = { 12, 13 },
	  .frame_opcodes = { 0, 1 },
	  .can_match_previous = true },
	{ /* Node 24 */
	  .major = 13,
	  .minor = 6,
	  .source_url = 112,
	  .bytecode_positions = 24,
	  .has_raw_scope_flags = true,
	  .has_instruction_stream = true,
	  .code_data = 8,
	  .code_offsets = 16,
	  .code_flags = 52,
	  .code_size = 56,
	  .safepoint_count = 4,
	  .deopt_literals = 3,
	  .first_deopt_entry = 12,
	  .operand_counts = "643321343331003311101111111111111111101111121",
	  .begin_opcodes = { 14, 15 },
	  .frame_opcodes = { 0, 1 },
	  .can_match_previous = true },
};

/* The name of a field's constant ends in its C++ type, which varies. So these are prefixes. */
#define CONSTANT(member, ...)                                                                      \
	{                                                                                          \
		offsetof(struct mw_v8_constants, member),                                          \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}
static const struct constant {
	size_t offset;
	const char *names[2];
} constants[] = {
	CONSTANT(tagged_bytes, "TaggedSize"),
	CONSTANT(fp_marker, "off_fp_context_or_frame_type"),
	CONSTANT(fp_function, "off_fp_function"),
	CONSTANT(fp_bytecode, "off_fp_bytecode_array"),
	CONSTANT(fp_bytecode_offset, "off_fp_bytecode_offset"),
	CONSTANT(entry_frame, "frametype_EntryFrame"),
	CONSTANT(map_instance_type, "class_Map__instance_type__"),
	CONSTANT(function_shared, "class_JSFunction__shared__"),
	CONSTANT(shared_name, "class_SharedFunctionInfo__name_or_scope_info__"),
	CONSTANT(shared_script, "class_SharedFunctionInfo__script__",
		 "class_SharedFunctionInfo__script_or_debug_info__"),
	CONSTANT(shared_flags, "class_SharedFunctionInfo__flags__"),
	CONSTANT(scope_local_count, "scopeinfo_idx_ncontextlocals"),
	CONSTANT(scope_first_variable, "scopeinfo_idx_first_vars"),
	CONSTANT(script_source, "class_Script__source__"),
	CONSTANT(script_name, "class_Script__name__"),
	CONSTANT(bytecode_header, "class_BytecodeArray__data__"),
	CONSTANT(code_header, "class_InstructionStream__instruction_start__",
		 "class_Code__instruction_start__uintptr_t"),
	CONSTANT(baseline_kind, "CodeKindBaseline"),
	CONSTANT(map_type, "type_Map__"),
	CONSTANT(shared_type, "type_SharedFunctionInfo__"),
	CONSTANT(script_type, "type_Script__"),
	CONSTANT(scope_type, "type_ScopeInfo__"),
	CONSTANT(debug_info_type, "type_DebugInfo__"),
	CONSTANT(bytecode_type, "type_BytecodeArray__"),
	CONSTANT(code_type, "type_Code__"),
};

struct search {
	struct mw_v8_layout *layout;
	Elf *elf;
	bool found[MW_COUNT(constants)];
};

/* One that is 0 lies in .bss. */
static int32_t int_at(Elf *elf, uint64_t addr)
{
	struct mw_bytes bytes = mw_elf_loaded(elf, addr);

	return bytes.len < sizeof(int32_t) ? 0
					   : (int32_t)mw_little_endian(bytes.data, sizeof(int32_t));
}

static bool is_named(const char *name, const char *wanted)
{
	return wanted && mw_text_starts(name, wanted) &&
	       (!name[strlen(wanted)] || mw_text_ends(wanted, "__"));
}

static void take_constant(struct search *search, const char *name, uint64_t addr)
{
	for (size_t i = 0; i < MW_COUNT(constants); i++) {
		if (!is_named(name, constants[i].names[0]) &&
		    !is_named(name, constants[i].names[1]))
			continue;

		int32_t value = int_at(search->elf, addr);

		memcpy((char *)&search->layout->constants + constants[i].offset, &value,
		       sizeof(value));
		search->found[i] = true;
	}
}

static void take_bytecode_sizes(void *context, const struct mw_elf_symbol *symbol)
{
	struct mw_v8_layout *layout = context;

	if (strcmp(symbol->name, SIZES_SYMBOL) != 0)
		return;

	struct mw_bytes bytes = mw_elf_loaded(mw_module_elf(layout->module), symbol->addr);

	if (symbol->len_bytes > MW_MIN(bytes.len, sizeof(layout->bytecode_sizes)) || !bytes.len)
		return;
	memcpy(layout->bytecode_sizes, bytes.data, symbol->len_bytes);
	layout->bytecode_count = symbol->len_bytes / MW_V8_OPERAND_WIDTHS;
}

static void take_export(void *context, const struct mw_elf_symbol *symbol)
{
	struct search *search = context;

	if (mw_text_starts(symbol->name, CONSTANT_PREFIX))
		take_constant(search, symbol->name + strlen(CONSTANT_PREFIX), symbol->addr);
	else if (strcmp(symbol->name, MAJOR_SYMBOL) == 0)
		search->layout->major = int_at(search->elf, symbol->addr);
	else if (strcmp(symbol->name, MINOR_SYMBOL) == 0)
		search->layout->minor = int_at(search->elf, symbol->addr);
	else
		take_bytecode_sizes(search->layout, symbol);
}

/* .eh_frame_hdr, as linkers write it. Its entries are relative to it, and sorted. */
struct frame_index {
	uint8_t encodings[4];
	int32_t eh_frame;
	uint32_t count;
};

struct frame_index_entry {
	int32_t function, fde;
};

/*
 * The builtins have no symbol in a stripped file. But they are one block of over a megabyte with no
 * unwind table, which nothing else comes near.
 */
static struct mw_v8_range find_builtins(Elf *elf)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const size_t fde_length_at = 3 * sizeof(uint32_t);
	struct mw_v8_range widest = { 0 };
	struct frame_index index;
	struct frame_index_entry pair[2];
	GElf_Phdr segment;
	size_t next = 0;

	if (!mw_elf_next_segment(elf, PT_GNU_EH_FRAME, &next, &segment))
		return widest;

	const uint64_t base = segment.p_vaddr;
	const struct mw_bytes bytes = mw_elf_loaded(elf, base);

	if (bytes.len < sizeof(index) || memcmp(bytes.data, usual, sizeof(usual)) != 0)
		return widest;
	memcpy(&index, bytes.data, sizeof(index));
	index.count = (uint32_t)MW_MIN(index.count, (bytes.len - sizeof(index)) / sizeof(*pair));
	for (size_t i = 0; i + 1 < index.count; i++) {
		memcpy(pair, bytes.data + sizeof(index) + i * sizeof(*pair), sizeof(pair));
		if ((int64_t)pair[1].function - pair[0].function < LEAST_BUILTINS_BYTES)
			continue;

		uint32_t len_bytes =
			(uint32_t)int_at(elf, base + (uint64_t)pair[0].fde + fde_length_at);
		struct mw_v8_range gap = { base + (uint64_t)pair[0].function + len_bytes,
					   base + (uint64_t)pair[1].function };

		if (gap.end >= gap.start + MW_MAX(widest.end - widest.start, LEAST_BUILTINS_BYTES))
			widest = gap;
	}
	return widest;
}

bool mw_v8_layout_read(struct mw_v8_layout *layout, struct mw_module *module)
{
	struct search search = { .layout = layout, .elf = mw_module_elf(module) };

	*layout = (struct mw_v8_layout){ .module = module };
	mw_symbols_visit_exported_data(mw_module_view(module), take_export, &search);
	for (size_t i = 0; i < MW_COUNT(releases); i++)
		if (releases[i].major == layout->major && releases[i].minor == layout->minor)
			layout->release = &releases[i];
	for (size_t i = 0; i < MW_COUNT(constants); i++)
		if (!search.found[i])
			return false;
	if (!layout->release || layout->constants.tagged_bytes != sizeof(uint64_t))
		return false;
	layout->builtins = find_builtins(search.elf);
	return layout->builtins.end != 0;
}

unsigned mw_v8_bytecode_size(struct mw_v8_layout *layout, unsigned width, uint8_t bytecode)
{
	if (!layout->bytecode_count && !layout->sought_bytecode_sizes &&
	    mw_module_intact(layout->module))
		mw_symbols_visit_data(mw_module_view(layout->module), take_bytecode_sizes, layout);
	layout->sought_bytecode_sizes = true;
	if (bytecode >= layout->bytecode_count)
		return 0;
	return layout->bytecode_sizes[width * layout->bytecode_count + bytecode];
}

static void take_collector(void *context, const struct mw_elf_symbol *symbol)
{
	struct mw_v8_range *range = context;

	if (strcmp(symbol->name, COLLECTOR_SYMBOL) == 0)
		*range = (struct mw_v8_range){ symbol->addr, symbol->addr + symbol->len_bytes };
}

struct mw_v8_range mw_v8_find_collector(const struct mw_v8_layout *layout)
{
	struct mw_v8_range range = { 0 };

	if (mw_module_intact(layout->module))
		mw_module_functions(layout->module, take_collector, &range);
	return range;
}
