/* The layout is that of pcHeader and _func in Go's runtime package. */
#include "runtimes/go/pclntab.h"

#include <string.h>

#include "runtimes/go/locate.h"
#include "util/alloc.h"

/* Offsets in a function's record. */
enum {
	FIELD_ENTRY = 0,
	FIELD_NAME = 4,
	FIELD_STACK_SIZES = 16,
	FIELD_FILES = 20,
	FIELD_LINES = 24,
	FIELD_UNIT = 32,
	FIELD_FLAGS_1_18 = 37,
	FIELD_FLAGS_1_20 = 41
};
enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2
};

static struct mw_bytes skip(struct mw_bytes bytes, uint64_t count)
{
	return count < bytes.len ? (struct mw_bytes){ bytes.data + count, bytes.len - count }
				 : (struct mw_bytes){ 0 };
}

/* 0 if out of bounds. */
static uint64_t number(struct mw_bytes bytes, uint64_t at, size_t width)
{
	bytes = skip(bytes, at);
	return bytes.data && bytes.len >= width ? mw_little_endian(bytes.data, width) : 0;
}

static uint32_t u32(struct mw_bytes bytes, uint64_t at)
{
	return (uint32_t)number(bytes, at, sizeof(uint32_t));
}

static const char *string(struct mw_bytes bytes, uint64_t at)
{
	bytes = skip(bytes, at);
	return bytes.len && memchr(bytes.data, '\0', bytes.len) ? (const char *)bytes.data : NULL;
}

void mw_go_open(struct mw_go *go, Elf *elf)
{
	const struct mw_go_table table = mw_go_locate(elf);

	if (!table.bytes.len)
		return;
	*go = (struct mw_go){
		.text_addr = table.text_addr,
		.function_count = (uint32_t)table.words[MW_GO_WORD_FUNCTION_COUNT],
		.instruction_bytes =
			(unsigned)number(table.bytes, MW_GO_HEADER_INSTRUCTION_BYTES, 1),
		.flags_at = u32(table.bytes, 0) == MW_GO_MAGIC_1_18 ? FIELD_FLAGS_1_18
								    : FIELD_FLAGS_1_20,
		.names = skip(table.bytes, table.words[MW_GO_WORD_NAMES]),
		.units = skip(table.bytes, table.words[MW_GO_WORD_UNITS]),
		.files = skip(table.bytes, table.words[MW_GO_WORD_FILES]),
		.values = skip(table.bytes, table.words[MW_GO_WORD_VALUES]),
		.functions = skip(table.bytes, table.words[MW_GO_WORD_FUNCTIONS]),
	};
}

/* The index has pairs (entry, where its record is), and a last entry for the end of the code. */
static struct mw_bytes find_function(const struct mw_go *go, uint64_t addr)
{
	const uint64_t pair_bytes = 2 * sizeof(uint32_t);
	uint64_t offset = addr - go->text_addr;
	uint64_t low = 0;
	uint64_t high = go->function_count;

	if (offset < u32(go->functions, 0) || offset >= u32(go->functions, high * pair_bytes))
		return (struct mw_bytes){ 0 };
	while (low + 1 < high) {
		uint64_t middle = (low + high) / 2;

		if (u32(go->functions, middle * pair_bytes) <= offset)
			low = middle;
		else
			high = middle;
	}
	return skip(go->functions, u32(go->functions, low * pair_bytes + sizeof(uint32_t)));
}

static uint32_t take_varint(struct mw_bytes *bytes)
{
	uint32_t value = 0;

	for (unsigned shift = 0; bytes->len && shift < 32; shift += 7) {
		uint8_t byte = *bytes->data;

		*bytes = skip(*bytes, 1);
		value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

/* Follows pairs (zigzag change of the value, instructions that it holds for); -1 if none does. */
static int32_t value_at(const struct mw_go *go, struct mw_bytes function, size_t field,
			uint64_t addr)
{
	struct mw_bytes pairs = skip(go->values, u32(function, field));
	uint64_t end = go->text_addr + u32(function, FIELD_ENTRY);
	uint32_t value = UINT32_MAX;

	for (bool first = true; u32(function, field) && pairs.len; first = false) {
		uint32_t change = take_varint(&pairs);

		if (!change && !first)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += (uint64_t)take_varint(&pairs) * go->instruction_bytes;
		if (addr < end)
			return (int32_t)value;
	}
	return -1;
}

enum mw_go_frame mw_go_frame(const struct mw_go *go, uint64_t addr)
{
	struct mw_bytes function = find_function(go, addr);
	uint64_t flags = number(function, go->flags_at, 1);
	int32_t stack_bytes = value_at(go, function, FIELD_STACK_SIZES, addr);

	if (stack_bytes < 0)
		return MW_GO_NONE;
	if (flags & FLAG_TOP_FRAME)
		return MW_GO_OUTERMOST;
	if (flags & FLAG_WRITES_SP)
		return MW_GO_SWITCHING;
	return stack_bytes ? MW_GO_FRAMED : MW_GO_BARE;
}

bool mw_go_is_code(const struct mw_go *go, Elf *elf, uint64_t addr)
{
	if (go->function_count)
		return mw_go_frame(go, addr) != MW_GO_NONE;
	/* With a table that we cannot read, any of it may be. */
	return mw_elf_section(elf, ".note.go.buildid") != NULL;
}

static void *open_names(Elf *elf)
{
	struct mw_go *go = mw_alloc(1, sizeof(*go));

	mw_go_open(go, elf);
	return go;
}

static bool find_name(const void *table, uint64_t addr, struct mw_symbol *symbol)
{
	const struct mw_go *go = table;
	struct mw_bytes function = find_function(go, addr);
	int32_t file = value_at(go, function, FIELD_FILES, addr);
	int32_t line = value_at(go, function, FIELD_LINES, addr);

	if (file < 0 || line < 0)
		return false;

	uint64_t file_index = (uint64_t)u32(function, FIELD_UNIT) + (uint32_t)file;

	symbol->function = string(go->names, u32(function, FIELD_NAME));
	symbol->file = string(go->files, u32(go->units, file_index * sizeof(uint32_t)));
	symbol->line = (uint32_t)line;
	return symbol->function != NULL;
}

const struct mw_runtime_names mw_go_names = { open_names, find_name };
