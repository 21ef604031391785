/* The three formats of a code object's table of lines. Freestanding: the agent includes it. */
#ifndef MW_RUNTIMES_PYTHON_LINES_H
#define MW_RUNTIMES_PYTHON_LINES_H

#include "runtimes/python/chain.h"

#define MW_PYTHON_MAX_LINES_BYTES (UINT64_C(16) << 20)

enum {
	MW_PYTHON_ENTRY_START = 0x80,
	MW_PYTHON_ENTRY_LENGTH_BITS = 3,
	MW_PYTHON_ENTRY_SAME_LINE = 10, /* The next two say one and two lines on. */
	MW_PYTHON_ENTRY_NO_COLUMNS = 13,
	MW_PYTHON_ENTRY_NO_LINE = 15,
	MW_PYTHON_VARINT_BITS = 6,
};

struct mw_python_lines {
	const uint8_t *at, *end;
	int64_t line;
};

/* 3.9: pairs of steps to where a line begins. */
static inline int64_t mw_python_line_of_starts(struct mw_python_lines lines, int64_t offset)
{
	for (; lines.end - lines.at >= 2 && (offset -= lines.at[0]) >= 0; lines.at += 2)
		lines.line += (int8_t)lines.at[1];
	return lines.line;
}

/* 3.10: pairs of a range's length and the step to its line. */
static inline int64_t mw_python_line_of_ranges(struct mw_python_lines lines, int64_t offset)
{
	for (; lines.end - lines.at >= 2; lines.at += 2) {
		const bool has_line = (int8_t)lines.at[1] != INT8_MIN;

		lines.line += has_line ? (int8_t)lines.at[1] : 0;
		if ((offset -= lines.at[0]) < 0)
			return has_line ? lines.line : 0;
	}
	return 0;
}

static inline int64_t mw_python_signed_varint(const uint8_t *at, const uint8_t *end)
{
	const unsigned more = 1 << MW_PYTHON_VARINT_BITS;
	uint32_t value = 0;

	for (unsigned shift = 0; at < end && shift < 32; shift += MW_PYTHON_VARINT_BITS) {
		value |= (*at & (more - 1)) << shift;
		if (!(*at++ & more))
			break;
	}
	return value & 1 ? -(int64_t)(value >> 1) : value >> 1;
}

/* From 3.11: entries of any length, whose first byte has a form and a count of units. */
static inline int64_t mw_python_line_of_entries(struct mw_python_lines lines, int64_t offset)
{
	for (; lines.at < lines.end; lines.at++) {
		if (!(*lines.at & MW_PYTHON_ENTRY_START))
			continue;

		const int form = *lines.at >> MW_PYTHON_ENTRY_LENGTH_BITS & MW_PYTHON_ENTRY_NO_LINE;
		const int64_t units = (*lines.at & ((1 << MW_PYTHON_ENTRY_LENGTH_BITS) - 1)) + 1;

		if (form > MW_PYTHON_ENTRY_SAME_LINE && form < MW_PYTHON_ENTRY_NO_COLUMNS)
			lines.line += form - MW_PYTHON_ENTRY_SAME_LINE;
		else if (form >= MW_PYTHON_ENTRY_NO_COLUMNS && form != MW_PYTHON_ENTRY_NO_LINE)
			lines.line += mw_python_signed_varint(lines.at + 1, lines.end);
		if ((offset -= units * MW_PYTHON_UNIT_BYTES) < 0)
			return form == MW_PYTHON_ENTRY_NO_LINE ? 0 : lines.line;
	}
	return 0;
}

/* `line` is the code's first. The result is 0 for an instruction that has no line. */
static inline uint32_t mw_python_line(const struct mw_python_layout *layout,
				      struct mw_python_lines lines, int64_t offset)
{
	int64_t line = lines.line;

	if (offset >= 0 && layout->minor == MW_PYTHON_3_9)
		line = mw_python_line_of_starts(lines, offset);
	else if (offset >= 0 && layout->minor == MW_PYTHON_3_10)
		line = mw_python_line_of_ranges(lines, offset);
	else if (offset >= 0)
		line = mw_python_line_of_entries(lines, offset);
	return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

/* The table of a code object; an empty one if it cannot be read. */
MW_PYTHON_INLINE struct mw_python_lines mw_python_view_lines(const struct mw_python_layout *layout,
							     mw_python_viewer *view, void *context,
							     const struct mw_python_code *code)
{
	uint64_t len_bytes = mw_python_view_word(view, context, code->lines + layout->object.size);
	const uint8_t *table =
		len_bytes && len_bytes <= MW_PYTHON_MAX_LINES_BYTES
			? view(context, code->lines + layout->object.bytes_data, len_bytes)
			: NULL;

	return (struct mw_python_lines){ table, table ? table + len_bytes : NULL,
					 code->first_line };
}

#endif
