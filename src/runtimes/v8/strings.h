/* V8's strings, however they are represented. */
#ifndef MW_RUNTIMES_V8_STRINGS_H
#define MW_RUNTIMES_V8_STRINGS_H

#include "runtimes/v8/objects.h"

#define MW_V8_FIRST_NONSTRING_TYPE 128

typedef void mw_v8_text_visitor(void *context, const uint16_t *units, size_t count);

/* Gives up to max_units of UTF-16, in pieces. False if it is no string, or cannot all be read. */
bool mw_v8_string_visit(struct mw_v8_heap *heap, uint64_t string, uint32_t max_units,
			mw_v8_text_visitor *visit, void *context);

/* As UTF-8, cut if it is longer than any path; NULL as above. The caller frees it. */
char *mw_v8_string(struct mw_v8_heap *heap, uint64_t string);

#endif
