/* What is behind a dump, and what the kinds of dump share. */
#ifndef MW_INSPECT_DUMP_SOURCE_H
#define MW_INSPECT_DUMP_SOURCE_H

#include "inspect/dump/dump.h"

/* Each kind embeds this as its first member. */
struct mw_dump_source {
	struct mw_memory_reader reader;
	mw_ranges with_data, resident;
	bool borrows_image;
	struct mw_error *(*check)(const struct mw_dump *dump); /* May be NULL. */
	void (*destroy)(struct mw_dump_source *source);
};

/* These lists are in rising order, without overlaps. Appending joins a neighbour. */
void mw_runs_append(mw_ranges *runs, uint64_t start, uint64_t end);
void mw_runs_append_within(mw_ranges *runs, const mw_ranges *from, struct mw_range range);
void mw_runs_normalize(mw_ranges *runs); /* Makes any list such a one. */
size_t mw_runs_first_ending_after(const mw_ranges *runs, uint64_t addr);

void mw_dump_thread_set_regs(struct mw_dump_thread *thread, const struct mw_regset *regset);

/* bytes are those of a regset of the kernel's; any but a vector regset is ignored. */
void mw_dump_thread_add_vectors(struct mw_dump_thread *thread, unsigned type, const void *bytes,
				size_t len_bytes);

void mw_dump_drop_threads(struct mw_dump *dump);

#endif
