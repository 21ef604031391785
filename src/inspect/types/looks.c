#include "inspect/types/looks.h"

#include <inttypes.h>
#include <string.h>

#include "util/scoped.h"

#define JUDGED_WORDS 32
/* A pointer has at most six bytes before its first zero, and they may all be printable. */
#define MIN_TEXT_BYTES 7
#define SAMPLE_READ_BYTES 128
#define SAMPLE_TEXT_BYTES 48
#define SAMPLE_HEX_BYTES 16
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static bool is_text_byte(uint8_t byte)
{
	return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\t' || byte == '\r';
}

static size_t text_length(const uint8_t *bytes, size_t len_bytes)
{
	size_t len = 0;

	while (len < len_bytes && is_text_byte(bytes[len]))
		len++;
	return len;
}

static bool is_text_word(const uint64_t *word)
{
	/* Most other words have a byte below the tab or above ASCII, which one test shows. */
	if ((*word | (*word - EACH_BYTE('\t'))) & EACH_BYTE(0x80))
		return false;
	return text_length((const uint8_t *)word, sizeof(*word)) == sizeof(*word);
}

static bool is_c_string(const uint64_t *words, size_t count)
{
	const uint8_t *bytes = (const uint8_t *)words;
	size_t len = text_length(bytes, count * sizeof(*words));

	return len >= MIN_TEXT_BYTES && (len == count * sizeof(*words) || !bytes[len]);
}

static bool is_all_zeros(const uint64_t *words, size_t count)
{
	return !words[0] && !memcmp(words, words + 1, (count - 1) * sizeof(*words));
}

static enum mw_look look_of(const struct mw_heap_piece *piece)
{
	if (!piece->count)
		return MW_LOOK_ANY;

	/* The last word of one of glibc's chunks is seldom asked for, and keeps a stale size. */
	size_t count = MW_MAX(piece->count - 1, 1);
	size_t judged = MW_MIN(count, JUDGED_WORDS), text = 0, filled = 0, pointers = 0;

	for (size_t i = 0; i < judged; i++) {
		filled += piece->words[i] != 0;
		text += is_text_word(&piece->words[i]);
	}
	while (pointers < piece->pointer_count && piece->pointers[pointers].word < judged)
		pointers++;
	if (2 * text > filled || is_c_string(piece->words, judged))
		return MW_LOOK_TEXT;
	if (piece->pointer_count && 2 * pointers >= filled)
		return MW_LOOK_POINTERS;
	return is_all_zeros(piece->words, count) ? MW_LOOK_ZEROS : MW_LOOK_ANY;
}

static char *name_look(uint64_t size_bytes, enum mw_look look)
{
	static const char *const looks[MW_LOOK_COUNT] = { "", " of zeros", " of text",
							  " of pointers" };
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };

	if (size_bytes <= MW_EXACT_SIZE_BYTES)
		return mw_format("%" PRIu64 " B%s", size_bytes, looks[look]);

	int power = 63 - __builtin_clzll(size_bytes);

	return mw_format("%d-%d %s%s", 1 << power % 10, 2 << power % 10, units[power / 10],
			 looks[look]);
}

mw_type_id mw_looks_type(struct mw_looks *looks, const struct mw_heap_piece *piece,
			 uint64_t size_bytes)
{
	enum mw_look look = look_of(piece);
	size_t row = size_bytes <= MW_EXACT_SIZE_BYTES
			     ? size_bytes
			     : MW_EXACT_SIZE_BYTES + (size_t)(63 - __builtin_clzll(size_bytes));
	mw_type_id *id = &looks->ids[row][look];

	if (*id == MW_NO_TYPE) {
		MW_FREED char *name = name_look(size_bytes, look);

		*id = mw_type_table_add(looks->table, name, MW_TYPE_LOOK);
	}
	return *id;
}

char *mw_looks_sample(const struct mw_dump *dump, struct mw_range block)
{
	uint8_t bytes[SAMPLE_READ_BYTES];
	size_t len = MW_MIN(block.end - block.start, sizeof(bytes));
	char hex[3 * SAMPLE_HEX_BYTES + 1] = "";

	mw_dump_read(dump, (struct mw_range){ block.start, block.start + len }, bytes);
	/* An object's text often follows a header. */
	for (size_t at = 0; at < len; at++) {
		size_t text = text_length(bytes + at, len - at);

		if (text >= MIN_TEXT_BYTES)
			return mw_format("\"%.*s\"", (int)MW_MIN(text, SAMPLE_TEXT_BYTES),
					 (const char *)bytes + at);
	}
	for (size_t at = 0; at < MW_MIN(len, SAMPLE_HEX_BYTES); at++)
		snprintf(hex + 3 * at, sizeof(hex) - 3 * at, " %02x", bytes[at]);
	return mw_strdup(hex + (len > 0));
}
