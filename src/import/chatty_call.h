/* One call in a chattymalloc trace, in any of its binary layouts and text forms. */
#ifndef MW_IMPORT_CHATTY_CALL_H
#define MW_IMPORT_CHATTY_CALL_H

#include "import/input.h"
#include "import/slice.h"

/* The codes of the second and third layout. */
enum mw_chatty_function {
	MW_CHATTY_UNINITIALIZED,
	MW_CHATTY_MALLOC,
	MW_CHATTY_FREE,
	MW_CHATTY_REALLOC,
	MW_CHATTY_CALLOC,
	MW_CHATTY_MEMALIGN,
	MW_CHATTY_POSIX_MEMALIGN,
	MW_CHATTY_VALLOC,
	MW_CHATTY_PVALLOC,
	MW_CHATTY_ALIGNED_ALLOC,
	MW_CHATTY_THREAD_TERMINATION,
	MW_CHATTY_FUNCTION_COUNT
};

struct mw_chatty_call {
	enum mw_chatty_function function;
	int32_t tid;
	uint64_t ptr, size;
	uint64_t extra; /* realloc's old pointer, calloc's count, or an alignment. */
};

struct mw_chatty_layout {
	const char *name;
	uint8_t record_bytes;
	uint8_t ptr_at, size_at, extra_at, tid_at, function_at;
	uint8_t nanoseconds_at; /* 0 if it has none. */
	uint8_t missing_codes;  /* The first layout has no code for "uninitialized". */
};

/* Every layout's record length divides this. */
#define MW_CHATTY_COMMON_BYTES ((size_t)29 * 45)

/* The layout that fits head, which starts at a record; NULL if none does. */
const struct mw_chatty_layout *mw_chatty_layout_of(struct mw_bytes head);

/* For a file of nothing but zeros: a layout whose records fill it, or NULL. */
const struct mw_chatty_layout *mw_chatty_layout_of_padding(uint64_t file_bytes);

/* False if no chattymalloc would have written the record. */
bool mw_chatty_decode(const struct mw_chatty_layout *layout, const uint8_t *record,
		      struct mw_chatty_call *call);
bool mw_chatty_parse(struct mw_slice line, struct mw_chatty_call *call);

#endif
