/* The type of a block of which nothing better is known: "312 B of text", "4-8 KiB". */
#ifndef MW_INSPECT_TYPES_LOOKS_H
#define MW_INSPECT_TYPES_LOOKS_H

#include "inspect/graph.h"
#include "inspect/types/table.h"

/* Up to here each size has a type of its own; above, each power of two has. */
#define MW_EXACT_SIZE_BYTES 1024

enum mw_look {
	MW_LOOK_ANY,
	MW_LOOK_ZEROS,
	MW_LOOK_TEXT,
	MW_LOOK_POINTERS,
	MW_LOOK_COUNT
};

/* Set `table`, and leave the rest zero. */
struct mw_looks {
	struct mw_type_table *table;
	mw_type_id ids[MW_EXACT_SIZE_BYTES + 64][MW_LOOK_COUNT];
};

/* From the first piece of a block. */
mw_type_id mw_looks_type(struct mw_looks *looks, const struct mw_heap_piece *piece,
			 uint64_t size_bytes);

/* Its first bytes: in quotes if they are text, and else in hexadecimal. The caller frees it. */
char *mw_looks_sample(const struct mw_dump *dump, struct mw_range block);

#endif
