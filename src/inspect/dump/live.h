/* A dump that reads a living process, or its copy. */
#ifndef MW_INSPECT_DUMP_LIVE_H
#define MW_INSPECT_DUMP_LIVE_H

#include "inspect/dump/source.h"

/* A range that is not read from the copy. */
struct mw_live_piece {
	uint64_t start, end;
	char *saved; /* NULL: it is read from the process, which goes on. */
};

struct mw_live_source {
	struct mw_dump_source source;
	struct mw_memory process, copy;      /* The second has tid 0 if there is none. */
	MW_VEC(struct mw_live_piece) pieces; /* In rising order. */
	struct mw_holder *holder;            /* Or NULL. */
};

static inline struct mw_live_source *mw_live_source_of(const struct mw_dump *dump)
{
	return (struct mw_live_source *)dump->source;
}

struct mw_dump *mw_live_dump_new(pid_t pid, enum mw_dump_method method);

/* Opens the memory and reads the mappings, through a living thread. */
bool mw_live_dump_open(struct mw_dump *dump, pid_t tid);

/* With its registers, if it is in a ptrace stop of the calling thread's. */
void mw_live_dump_add_thread(struct mw_dump *dump, pid_t tid);
void mw_live_dump_name_threads(struct mw_dump *dump);

/* Lists the pages of the process itself. */
void mw_live_dump_find_pages(struct mw_dump *dump);

#endif
