#include "runtimes/v8/code.h"

#define CODE_ALIGNMENT 32
#define SCAN_BYTES 4096
#define MAX_CODE_BYTES (4 << 20)
#define MAX_SAFEPOINTS (1 << 20)
#define ADDRESS_BITS 48
#define STREAM_CODE_FIELD 8
#define KIND_MASK 15
#define MAGLEV_SAFEPOINT_HEADER 16
#define LAST_PREFIX_BYTECODE 1 /* Wide is 0 and ExtraWide is 1. */

/* In the order of V8's code kinds. */
enum tier {
	BASELINE,
	MAGLEV,
	TURBOFAN
};

struct code {
	struct mw_v8_object object;
	uint64_t start;
	uint32_t len_bytes; /* The table of safepoints follows. */
	int32_t tier;
};

static bool load_code(struct mw_v8_heap *heap, uint64_t addr, struct code *code)
{
	const struct mw_v8_release *release = heap->layout.release;
	const struct mw_v8_constants *constants = &heap->layout.constants;
	struct mw_v8_object *object = &code->object;

	if (mw_v8_load(heap, addr + MW_V8_HEAP_TAG, object) == MW_V8_NO_TYPE)
		return false;
	if (release->has_instruction_stream)
		mw_v8_load(heap, mw_v8_field(heap, object, STREAM_CODE_FIELD), object);
	code->start = addr + (uint64_t)constants->code_header;
	code->len_bytes = (uint32_t)mw_v8_field(heap, object, release->code_size);
	code->tier = (int32_t)(mw_v8_field(heap, object, release->code_flags) & KIND_MASK) -
		     constants->baseline_kind;
	return object->type == constants->code_type;
}

/*
 * Looks back for the header. The function's own pointer to its code would not do: a frame may run
 * code that was compiled for one loop, or that has been replaced since.
 */
static bool find_code(struct mw_v8_heap *heap, uint64_t pc, struct code *code)
{
	uint64_t addr =
		(pc & -(uint64_t)CODE_ALIGNMENT) - (uint64_t)heap->layout.constants.code_header;
	uint64_t chunk_addr = UINT64_MAX;
	uint8_t chunk[SCAN_BYTES];

	for (; addr % MW_V8_WORD == 0 && pc - addr < MAX_CODE_BYTES; addr -= CODE_ALIGNMENT) {
		if (addr < chunk_addr) {
			chunk_addr = addr & -(uint64_t)SCAN_BYTES;
			if (!mw_memory_read(heap->memory, chunk_addr, chunk, sizeof(chunk)))
				return false;
		}

		uint64_t map = mw_little_endian(chunk + (addr - chunk_addr), MW_V8_WORD);

		if (map > UINT16_MAX && !(map >> ADDRESS_BITS) && load_code(heap, addr, code))
			return pc - code->start < code->len_bytes;
	}
	return false;
}

/* The table has the length of the prologue's machine code, and then of each bytecode's. */
static int32_t baseline_offset(struct mw_v8_heap *heap, const struct code *code,
			       const struct mw_v8_object *bytecode, uint64_t pc)
{
	struct mw_v8_layout *layout = &heap->layout;
	struct mw_v8_stream lengths = mw_v8_stream_of(
		heap, mw_v8_field(heap, &code->object, layout->release->code_offsets),
		MW_V8_ARRAY_HEADER);
	struct mw_v8_stream bytecodes = mw_v8_stream_of(heap, bytecode->addr + MW_V8_HEAP_TAG,
							layout->constants.bytecode_header);
	const uint64_t first = bytecodes.addr;
	int32_t offset = -1;

	for (uint64_t end = code->start + mw_v8_next_varint(&lengths); end <= pc;
	     end += mw_v8_next_varint(&lengths)) {
		offset = (int32_t)(bytecodes.addr - first);

		const uint8_t opcode = mw_v8_next_byte(&bytecodes);
		const unsigned size = opcode <= LAST_PREFIX_BYTECODE
					      ? mw_v8_bytecode_size(layout, opcode + 1U,
								    mw_v8_next_byte(&bytecodes))
					      : mw_v8_bytecode_size(layout, 0, opcode);

		if (!size || lengths.failed || bytecodes.failed)
			return MW_V8_NO_OFFSET;
		bytecodes.addr += size - 1;
	}
	return lengths.failed ? MW_V8_NO_OFFSET : offset;
}

static bool baseline_calls(struct mw_v8_heap *heap, const struct code *code, uint64_t pc,
			   const struct mw_v8_function *function, struct mw_v8_calls *calls)
{
	struct mw_v8_object bytecode;
	struct mw_v8_object source;

	mw_v8_load(heap, mw_v8_field(heap, &code->object, heap->layout.release->code_data),
		   &source);
	if (!mw_v8_function_bytecode(heap, function, &bytecode) || source.addr != bytecode.addr)
		return false;
	calls->items[0] = (struct mw_v8_call){ function->shared.addr + MW_V8_HEAP_TAG,
					       baseline_offset(heap, code, &bytecode, pc) };
	calls->count = 1;
	return true;
}

/* Widths of an entry's fields are in bits 1 to 9 of the table's format, three bits for each. */
static unsigned field_bytes(uint32_t format, unsigned index)
{
	return format >> (1 + 3 * index) & 7;
}

/*
 * The entry of the deoptimization data for a return address, or -1. When code is deoptimized, V8
 * changes the return addresses into it to those of trampolines, which the table has too.
 */
static int64_t deopt_entry(const struct mw_v8_heap *heap, const struct code *code, uint64_t pc)
{
	const uint64_t table_addr = code->start + code->len_bytes;
	struct mw_v8_stream table = { .memory = heap->memory,
				      .addr = table_addr + heap->layout.release->safepoint_count,
				      .end = UINT64_MAX };
	const uint32_t count = mw_v8_next_fixed(&table, sizeof(count));
	const uint32_t format = mw_v8_next_fixed(&table, sizeof(format));
	const unsigned other_bytes = field_bytes(format, 0) + (code->tier == MAGLEV);
	const unsigned pc_bytes = field_bytes(format, 1);
	const uint64_t wanted = pc - code->start;

	if (!(format & 1) || count > MAX_SAFEPOINTS)
		return -1;
	if (code->tier == MAGLEV)
		table.addr = table_addr + MAGLEV_SAFEPOINT_HEADER;
	for (uint32_t i = 0; i < count; i++, table.addr += other_bytes) {
		const uint32_t offset = mw_v8_next_fixed(&table, pc_bytes);
		const int64_t entry = (int64_t)mw_v8_next_fixed(&table, field_bytes(format, 2)) - 1;
		const uint32_t trampoline = mw_v8_next_fixed(&table, pc_bytes) - 1;

		if (table.failed)
			break;
		if (offset == wanted || trampoline == wanted)
			return entry;
	}
	return -1;
}

/* Where V8 cannot deoptimize, as at an allocation, only the outermost function is known. */
static bool optimized_calls(struct mw_v8_heap *heap, const struct code *code, int64_t entry,
			    const struct mw_v8_function *function, struct mw_v8_calls *calls)
{
	const uint64_t data = mw_v8_field(heap, &code->object, heap->layout.release->code_data);
	struct mw_v8_object outermost;

	if (!mw_v8_translate(heap, data, entry < 0 ? 0 : (uint32_t)entry, calls))
		return false;
	if (entry < 0) {
		calls->count = 1;
		calls->items[0].bytecode_offset = MW_V8_NO_OFFSET;
	}
	mw_v8_load(heap, calls->items[0].shared, &outermost);
	return outermost.addr == function->shared.addr;
}

enum mw_v8_code_match mw_v8_code_calls(struct mw_v8_heap *heap, uint64_t pc, bool pc_is_return,
				       const struct mw_v8_function *function,
				       struct mw_v8_calls *calls)
{
	struct code code;

	if (!find_code(heap, pc - pc_is_return, &code) || code.tier < BASELINE ||
	    code.tier > TURBOFAN)
		return MW_V8_NOT_COMPILED;

	const bool confirmed =
		code.tier == BASELINE
			? baseline_calls(heap, &code, pc - pc_is_return, function, calls)
			: optimized_calls(heap, &code,
					  pc_is_return ? deopt_entry(heap, &code, pc) : -1,
					  function, calls);

	return confirmed ? MW_V8_CONFIRMED : MW_V8_UNCONFIRMED;
}
