/* C++ classes, by the vtable pointer that an object starts with (the Itanium C++ ABI). */
#ifndef MW_INSPECT_TYPES_CLASSES_H
#define MW_INSPECT_TYPES_CLASSES_H

#include "inspect/graph.h"
#include "inspect/types/table.h"

struct mw_classes {
	const struct mw_dump *dump;
	struct mw_type_table *table;
	mw_ranges files;     /* Where vtables can be. */
	struct mw_map known; /* Types by vtable pointer; MW_NO_TYPE for what proved to be none. */
	bool has_any;
};

void mw_classes_init(struct mw_classes *classes, const struct mw_dump *dump,
		     struct mw_type_table *table);
void mw_classes_release(struct mw_classes *classes);

/* From the first piece of a block; MW_NO_TYPE if it has no vtable. */
mw_type_id mw_classes_type(struct mw_classes *classes, const struct mw_heap_piece *piece,
			   uint64_t size_bytes);

#endif
