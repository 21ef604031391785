/* Turns the contents of each process into events, and adds up the types and owners of all. */
#ifndef MW_INSPECT_EVENTS_H
#define MW_INSPECT_EVENTS_H

#include "inspect/contents.h"

/* One process, read once. */
struct mw_heap_look {
	pid_t pid;
	uint64_t time_ns; /* On any clock. */
	enum mw_dump_method method;
	uint64_t pause_ns;
	struct mw_contents contents;
};

struct mw_inspection;

struct mw_inspection *mw_inspection_new(const struct mw_feed *feed);
void mw_inspection_free(struct mw_inspection *inspection);
MW_DEFINE_DROP(mw_inspection)

/* earlier is a look at the same program in the same process, or NULL. */
void mw_inspection_add(struct mw_inspection *inspection, const struct mw_heap_look *look,
		       const struct mw_heap_look *earlier);

/* After the last process. */
void mw_inspection_send(struct mw_inspection *inspection);

#endif
