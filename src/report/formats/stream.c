#include "report/formats/stream.h"

#include "util/alloc.h"
#include "util/text.h"

static int write_piece(const char *piece, size_t len_bytes, void *out)
{
	for (size_t i = 0; i < len_bytes; i++) {
		if (piece[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(piece[i], out);
	}
	return 0;
}

void mw_stream_value(FILE *out, json_t *value)
{
	if (!value ||
	    json_dump_callback(value, write_piece, out, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
		mw_alloc_fail();
	json_decref(value);
}

void mw_stream_item(FILE *out, size_t index, json_t *value)
{
	fputs(index ? ",\n" : "\n", out);
	mw_stream_value(out, value);
}

json_t *mw_stream_text(const char *text)
{
	MW_FREED char *safe = text ? mw_text_printable(text) : NULL;

	return mw_json_text(safe);
}
