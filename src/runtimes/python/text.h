/* The characters of a str. Freestanding: the agent includes it. */
#ifndef MW_RUNTIMES_PYTHON_TEXT_H
#define MW_RUNTIMES_PYTHON_TEXT_H

#include <stddef.h>

#include "runtimes/python/layout.h"

enum {
	MW_PYTHON_MAX_TEXT_BYTES = 2048, /* Longer text is cut. */
	MW_PYTHON_TEXT_KIND = 7,
	MW_PYTHON_TEXT_COMPACT = 8,
	MW_PYTHON_TEXT_ASCII = 16,
};

struct mw_python_text {
	const uint8_t *data;
	uint32_t len_bytes;
	uint32_t char_bytes; /* 1, 2 or 4. */
};

/* Empty if it cannot be read. */
MW_PYTHON_INLINE struct mw_python_text mw_python_view_text(const struct mw_python_layout *layout,
							   mw_python_viewer *view, void *context,
							   uint64_t addr)
{
	const struct mw_python_text none = { .char_bytes = 1 };
	const uint8_t *object = view(context, addr, layout->string.ascii_data);

	if (!object)
		return none;

	const uint32_t state =
		(uint32_t)mw_python_int(object, layout->string.state) >> layout->string.kind_shift;
	const uint32_t width = state & MW_PYTHON_TEXT_KIND;
	const uint64_t chars = mw_python_word(object, layout->object.size);
	uint64_t data = addr + layout->string.compact_data;

	if (!width || (width & (width - 1)) || !chars)
		return none;
	if (!(state & MW_PYTHON_TEXT_COMPACT))
		data = mw_python_view_word(view, context, data); /* An instance of a subclass. */
	else if (state & MW_PYTHON_TEXT_ASCII)
		data = addr + layout->string.ascii_data;

	const uint32_t len_bytes = chars < MW_PYTHON_MAX_TEXT_BYTES / width
					   ? (uint32_t)chars * width
					   : MW_PYTHON_MAX_TEXT_BYTES;
	const uint8_t *bytes = view(context, data, len_bytes);

	return bytes ? (struct mw_python_text){ bytes, len_bytes, width } : none;
}

#endif
