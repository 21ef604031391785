/* The types that a heap's blocks have, as small numbers. */
#ifndef MW_INSPECT_TYPES_TABLE_H
#define MW_INSPECT_TYPES_TABLE_H

#include "util/map.h"
#include "util/vec.h"

typedef uint16_t mw_type_id;

#define MW_NO_TYPE 0

enum mw_type_kind {
	MW_TYPE_LOOK, /* Only a size, and what the contents look like. */
	MW_TYPE_CLASS,
	MW_TYPE_SCRIPT_CLASS,
	MW_TYPE_CONTAINER, /* Two of them in one path need not be one structure. */
};

struct mw_block_type {
	char *name;
	enum mw_type_kind kind;
};

struct mw_type_table {
	MW_VEC(struct mw_block_type) types; /* By id. */
	struct mw_map ids;                  /* By the hash of the name. */
};

void mw_type_table_init(struct mw_type_table *table);
void mw_type_table_release(struct mw_type_table *table);

/* One name has one id. When the ids run out, further names share one. */
mw_type_id mw_type_table_add(struct mw_type_table *table, const char *name, enum mw_type_kind kind);

#endif
