/* What is in one process's heap, who holds it and what is lost: plain data, largest first. */
#ifndef MW_INSPECT_CONTENTS_H
#define MW_INSPECT_CONTENTS_H

#include "core/owner_kinds.h"
#include "inspect/allocators/layout.h"

struct mw_amount {
	uint64_t bytes, count;
};

static inline void mw_amount_add(struct mw_amount *sum, struct mw_amount more)
{
	sum->bytes += more.bytes;
	sum->count += more.count;
}

/* Every block has one type, so the types add up to what is in use. */
struct mw_type_contents {
	char *name; /* "Session", "300 B of text". It is the same from one look to the next. */
	struct mw_amount in_use, lost;
	struct mw_amount lost_roots; /* The part of `lost` that no other lost block leads to. */
	uint64_t pinned_bytes;       /* Free and resident memory that its blocks pin. */
	char *sample;                /* With show_contents: a few bytes of one, as text; or NULL. */
};

/* The owners and `lost` add up to what is in use. */
struct mw_owner_contents {
	char *name; /* Of several: all their names. It is the same from one look to the next. */
	enum mw_owner_kind kind;
	struct mw_amount held;
	uint64_t pinned_bytes;
	char *variable; /* The member or local through which most is held, or NULL. */
	size_t typical; /* An index into the paths: the way to a typical block. */
};

#define MW_NO_INDEX SIZE_MAX

/* The blocks that are reached from an owner through one row of types. They form a forest. */
struct mw_path_contents {
	size_t owner;  /* MW_NO_INDEX: they are lost, and the row starts at a lost root. */
	size_t parent; /* An earlier path, or MW_NO_INDEX. */
	size_t type;
	/* Without the paths below it, but for those too small to list. All add up to what is in
	 * use. */
	struct mw_amount own;
};

struct mw_contents {
	struct mw_heap_layout layout; /* The rest is empty unless it is walked. */
	struct mw_amount in_use, lost;
	uint64_t pooled_bytes; /* The part of in_use that is in the pools of Python's own allocator.
				*/
	const char *doubt;     /* Why what seems lost may be held, as a clause; or NULL. */
	MW_VEC(struct mw_type_contents) types;
	MW_VEC(struct mw_owner_contents) owners;
	MW_VEC(struct mw_path_contents) paths;
};

/* False if it was interrupted. Release the contents either way. */
bool mw_contents_read(const struct mw_dump *dump, const struct mw_feed *feed, bool show_contents,
		      struct mw_progress *progress, struct mw_contents *contents);

/* The same, but if the layout is partial it reads no more than that, and gives no warning. */
bool mw_contents_read_if_whole(const struct mw_dump *dump, const struct mw_feed *feed,
			       bool show_contents, struct mw_progress *progress,
			       struct mw_contents *contents);
void mw_contents_release(struct mw_contents *contents);

#endif
