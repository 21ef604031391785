#include "runtimes/v8/strings.h"

#include <limits.h>

#include "util/text.h"
#include "util/vec.h"

#define CHUNK_UNITS 8192
#define MAX_PIECES (1 << 16)

/* Bits of a string's instance type. */
enum {
	REPRESENTATION = 7,
	SEQUENTIAL = 0,
	CONS = 1,
	EXTERNAL = 2,
	SLICED = 3,
	THIN = 5,
	ONE_BYTE = 1 << 3,
	UNCACHED = 1 << 4, /* Only a virtual call tells where an external string's text is. */
};

enum {
	LENGTH_FIELD = 12,
	/* The text; or the first part, the parent or the actual string. */
	FIRST_FIELD = 16,
	/* The second part, the offset in the parent, or the address of external text. */
	SECOND_FIELD = 24,
};

/* Part of a string, which is still to be read. */
struct piece {
	uint64_t string;
	uint32_t start, count;
};

struct reader {
	struct mw_v8_heap *heap;
	MW_VEC(struct piece) pieces; /* The next is last. */
	mw_v8_text_visitor *visit;
	void *context;
};

/* Returns its length, or -1. */
static int64_t load_string(struct mw_v8_heap *heap, uint64_t tagged, struct mw_v8_object *string)
{
	int32_t type = mw_v8_load(heap, tagged, string);

	if (type == MW_V8_NO_TYPE || type >= MW_V8_FIRST_NONSTRING_TYPE)
		return -1;
	return (int32_t)mw_v8_field(heap, string, LENGTH_FIELD);
}

static bool read_text(const struct reader *reader, uint64_t addr, int32_t type, struct piece piece)
{
	const size_t width = type & ONE_BYTE ? 1 : 2;
	uint8_t bytes[CHUNK_UNITS];
	uint16_t units[CHUNK_UNITS];

	while (piece.count) {
		uint32_t count = MW_MIN(piece.count, CHUNK_UNITS);

		if (!mw_memory_read(reader->heap->memory, addr + piece.start * width,
				    width == 1 ? (void *)bytes : units, count * width))
			return false;
		for (uint32_t i = 0; width == 1 && i < count; i++)
			units[i] = bytes[i];
		reader->visit(reader->context, units, count);
		piece.start += count;
		piece.count -= count;
	}
	return true;
}

static void push(struct reader *reader, uint64_t string, uint32_t start, uint32_t count)
{
	if (count)
		MW_VEC_PUSH(&reader->pieces, (struct piece){ string, start, count });
}

static bool split(struct reader *reader, uint64_t first, uint64_t second, struct piece piece)
{
	struct mw_v8_object string;
	const int64_t length = load_string(reader->heap, first, &string);

	if (length < 0)
		return false;

	const uint32_t skipped = MW_MIN(piece.start, (uint32_t)length);
	const uint32_t taken = MW_MIN(piece.count, (uint32_t)length - skipped);

	push(reader, second, piece.start - skipped, piece.count - taken);
	push(reader, first, skipped, taken);
	return true;
}

static bool read_piece(struct reader *reader, struct piece piece)
{
	struct mw_v8_object string;

	if (load_string(reader->heap, piece.string, &string) < (int64_t)piece.start + piece.count)
		return false;

	const uint64_t first = mw_v8_field(reader->heap, &string, FIRST_FIELD);
	const uint64_t second = mw_v8_field(reader->heap, &string, SECOND_FIELD);

	switch (string.type & REPRESENTATION) {
	case SEQUENTIAL:
		return read_text(reader, string.addr + FIRST_FIELD, string.type, piece);
	case EXTERNAL:
		return !(string.type & UNCACHED) && read_text(reader, second, string.type, piece);
	case CONS:
		return split(reader, first, second, piece);
	case SLICED:
		push(reader, first, piece.start + (uint32_t)mw_v8_smi(second), piece.count);
		return true;
	case THIN:
		push(reader, first, piece.start, piece.count);
		return true;
	default:
		return false;
	}
}

bool mw_v8_string_visit(struct mw_v8_heap *heap, uint64_t string, uint32_t max_units,
			mw_v8_text_visitor *visit, void *context)
{
	struct reader reader = { .heap = heap, .visit = visit, .context = context };
	struct mw_v8_object whole;
	const int64_t length = load_string(heap, string, &whole);
	bool sound = length >= 0;

	if (sound)
		push(&reader, string, 0, MW_MIN((uint32_t)length, max_units));
	for (unsigned done = 0; sound && reader.pieces.count; done++)
		sound = done < MAX_PIECES &&
			read_piece(&reader, reader.pieces.items[--reader.pieces.count]);
	MW_VEC_FREE(&reader.pieces);
	return sound;
}

struct name {
	uint16_t units[PATH_MAX];
	size_t count;
};

static void append(void *context, const uint16_t *units, size_t count)
{
	struct name *name = context;

	memcpy(name->units + name->count, units, count * sizeof(*units));
	name->count += count;
}

/* What a C string of UTF-8 cannot hold becomes U+FFFD. */
static uint32_t next_character(const struct name *name, size_t *at)
{
	const uint32_t unit = name->units[(*at)++];

	if (unit >> 10 == 0x36 && *at < name->count && name->units[*at] >> 10 == 0x37)
		return 0x10000 + ((unit & 0x3ff) << 10 | (name->units[(*at)++] & 0x3ff));
	return !unit || unit >> 11 == 0x1b ? 0xfffd : unit;
}

char *mw_v8_string(struct mw_v8_heap *heap, uint64_t string)
{
	struct name name = { .count = 0 };

	if (!mw_v8_string_visit(heap, string, MW_COUNT(name.units), append, &name))
		return NULL;

	char *text = mw_alloc(name.count + 1, 3);
	char *out = text;

	for (size_t at = 0; at < name.count;)
		out = mw_text_encode(out, next_character(&name, &at));
	return text;
}
