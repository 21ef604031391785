/* What an inspection found in the heaps, ranked. It borrows from the snapshot and its stacks. */
#ifndef MW_QUERY_CONTENTS_H
#define MW_QUERY_CONTENTS_H

#include "core/observed/contents.h"
#include "core/owner_kinds.h"
#include "core/snapshot.h"
#include "util/vec.h"

/* A type or an owner. */
struct mw_held_row {
	const char *name;
	enum mw_owner_kind kind;
	int32_t pid;
	mw_stack_id labels; /* The stack of its observation. */
	int64_t values[MW_HELD_SUM_COUNT];
};

typedef MW_VEC(struct mw_held_row) mw_held_rows;
typedef MW_VEC(const struct mw_observation *) mw_observation_list;

struct mw_heap_contents {
	mw_observation_list heaps; /* Largest first. If there is none, nothing was inspected. */
	mw_observation_list arenas;
	const char *allocator; /* That of the first heap that has one; or NULL. */
	const char *doubt;     /* That of the first heap that has one; or NULL. */
	size_t walked_count;   /* If it is 0, the figures are unknown. */
	bool is_partial;
	enum mw_contents_method method; /* The least exact that was used. */
	uint64_t interval_ns;           /* The longest between two looks; 0: growth is unknown. */
	uint64_t pause_ns;              /* The longest. */
	int64_t sums[MW_CONTENTS_SUM_COUNT];
	mw_held_rows types, owners; /* By growth if that is known, and then by bytes. */
};

/* Whether it is an inspection with that one of the modes of core/observed/contents.h. */
bool mw_is_inspection_of(const struct mw_stacks *stacks, const struct mw_snapshot *snapshot,
			 const char *mode);

struct mw_heap_contents mw_heap_contents_of(const struct mw_stacks *stacks,
					    const struct mw_snapshot *snapshot);
void mw_heap_contents_clear(struct mw_heap_contents *contents);
#define MW_HEAP_CONTENTS __attribute__((cleanup(mw_heap_contents_clear))) struct mw_heap_contents

/* Makes the growth of each row and figure that since `old`, whose names it then borrows too. */
void mw_heap_contents_compare(struct mw_heap_contents *contents,
			      const struct mw_heap_contents *old);

/* Largest first; ties go by bytes and by name. */
void mw_held_rows_rank(mw_held_rows *rows, enum mw_held_value by);

/* Makes one last row, MW_LABEL_OTHER, of all past `limit`. 0 is no limit. */
void mw_held_rows_fold(mw_held_rows *rows, size_t limit);

/* The member or local through which an owner holds most; or NULL. */
const char *mw_owner_variable(const struct mw_stacks *stacks, const struct mw_held_row *owner);

/*
 * "server.sessions → Session → 300 B". Steps in its middle give way if it is wider than `columns`.
 * Unescaped; free it.
 */
char *mw_owner_path_text(const struct mw_stacks *stacks, const struct mw_held_row *owner,
			 size_t columns, bool utf8);

/* The same of the stack of one of an inspection's heap sites, in full. */
char *mw_path_text(const struct mw_stacks *stacks, mw_stack_id stack, bool utf8);

/* "12,000 blocks of 200 B", "1 Session". Unescaped; free it. */
char *mw_type_count_text(const char *type, int64_t count);

enum mw_contents_method mw_heap_method(const struct mw_observation *heap);

#endif
