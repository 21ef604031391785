#include "runtimes/v8/lines.h"

#include "runtimes/v8/strings.h"
#include "util/vec.h"

#define MAX_KEPT_BYTES (8 << 20)
#define MAX_SOURCE_UNITS (64 << 20)
#define MAX_LINES (1 << 20)
#define LINE_SEPARATOR 0x2028
#define PARAGRAPH_SEPARATOR 0x2029
#define SCRIPT_OFFSET_MASK ((UINT64_C(1) << 30) - 1)

/* V8 makes such a table only when it prints a stack, so we count the lines of the source. */
struct script_lines {
	MW_VEC(struct line_start { uint64_t position; }) starts; /* Of all but the first. */
	uint64_t length;                                         /* Of what was counted. */
	uint16_t last_unit;
};

void mw_v8_lines_clear(struct mw_v8_lines *lines)
{
	MW_MAP_FOREACH (slot, &lines->scripts) {
		struct script_lines *script = slot->pointer;

		MW_VEC_FREE(&script->starts);
		free(script);
	}
	mw_map_clear(&lines->scripts);
	lines->bytes = 0;
}

static void count_lines(void *context, const uint16_t *units, size_t count)
{
	struct script_lines *script = context;

	for (size_t i = 0; i < count && script->starts.count < MAX_LINES; i++) {
		const uint16_t unit = units[i];

		script->length++;
		if (unit == '\n' && script->last_unit == '\r')
			script->starts.items[script->starts.count - 1].position++;
		else if (unit == '\n' || unit == '\r' || unit == LINE_SEPARATOR ||
			 unit == PARAGRAPH_SEPARATOR)
			MW_VEC_PUSH(&script->starts, (struct line_start){ script->length });
		script->last_unit = unit;
	}
}

static const struct script_lines *lines_of(struct mw_v8_lines *lines, struct mw_v8_heap *heap,
					   const struct mw_v8_function *function)
{
	struct script_lines *script = mw_map_pointer(&lines->scripts, function->script_key);

	if (script)
		return script;
	if (lines->bytes > MAX_KEPT_BYTES)
		mw_v8_lines_clear(lines);
	script = mw_alloc(1, sizeof(*script));
	mw_v8_string_visit(
		heap, mw_v8_field(heap, &function->script, heap->layout.constants.script_source),
		MAX_SOURCE_UNITS, count_lines, script);
	mw_map_put(&lines->scripts, function->script_key)->pointer = script;
	lines->bytes += sizeof(*script) + 2 * sizeof(struct mw_map_slot) +
			script->starts.capacity * sizeof(*script->starts.items);
	return script;
}

static uint64_t next_zigzag(struct mw_v8_stream *stream)
{
	const uint64_t value = mw_v8_next_varint(stream);

	return value >> 1 ^ -(value & 1);
}

/*
 * The table has pairs of steps, in the bytecode and in the position. The first is complemented
 * unless a statement starts there. Returns the offset in the source, or -1.
 */
static int64_t source_offset(struct mw_v8_stream *table, int32_t bytecode_offset)
{
	int64_t offset = -1;
	uint64_t position = 0;

	while (mw_v8_has_more(table)) {
		const int32_t step = (int32_t)next_zigzag(table);

		offset += step < 0 ? ~step : step;
		if (offset > bytecode_offset)
			break;
		position += next_zigzag(table);
	}
	/* Its lowest bit marks a position in V8's own source; 0 above that is none. */
	if (table->failed || (position & 1))
		return -1;
	return (int64_t)(position >> 1 & SCRIPT_OFFSET_MASK) - 1;
}

int64_t mw_v8_line_index(struct mw_v8_lines *lines, struct mw_v8_heap *heap,
			 const struct mw_v8_function *function, int32_t bytecode_offset)
{
	struct mw_v8_object bytecode;

	if (bytecode_offset < -1 || !mw_v8_function_bytecode(heap, function, &bytecode) ||
	    bytecode_offset >= mw_v8_length(heap, &bytecode))
		return -1;

	struct mw_v8_stream table = mw_v8_stream_of(
		heap, mw_v8_field(heap, &bytecode, heap->layout.release->bytecode_positions),
		MW_V8_ARRAY_HEADER);
	const int64_t offset = source_offset(&table, bytecode_offset);
	const struct script_lines *script = offset < 0 ? NULL : lines_of(lines, heap, function);

	if (!script || (uint64_t)offset >= script->length)
		return -1;
	return (int64_t)MW_FIRST_ABOVE(script->starts.items, script->starts.count, position,
				       (uint64_t)offset);
}
