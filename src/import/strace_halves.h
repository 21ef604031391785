/* Calls that another task's line has cut in two: `<unfinished ...>`, and later `resumed>`. */
#ifndef MW_IMPORT_STRACE_HALVES_H
#define MW_IMPORT_STRACE_HALVES_H

#include "import/strace_line.h"
#include "import/strace_queue.h"
#include "util/map.h"

/* The first half of a call. */
struct mw_strace_half {
	int32_t tid;
	enum mw_strace_kind kind;
	struct mw_chars text;
	size_t body_at;
	struct mw_strace_record
		*mark; /* Its place in the queue, if later calls may depend on it. */
};

/* All zeros but the queue is an empty set. */
struct mw_strace_halves {
	struct mw_strace_queue *queue;
	struct mw_map by_tid;
	struct mw_strace_half *spare;
};

void mw_strace_halves_clear(struct mw_strace_halves *halves);

/* text is the whole line, whose body has lost its `<unfinished ...>`. */
void mw_strace_halves_begin(struct mw_strace_halves *halves, struct mw_slice text,
			    const struct mw_strace_line *line, enum mw_strace_kind kind,
			    uint64_t time_ns);

/* The half that tid resumes, which may have begun under another id; NULL if there is none. */
struct mw_strace_half *mw_strace_halves_find(const struct mw_strace_halves *halves, int32_t tid,
					     enum mw_strace_kind kind);

/* Forgets the half of tid, if it has one. */
void mw_strace_halves_end(struct mw_strace_halves *halves, int32_t tid);

/* A thread that execs goes on under the id of its process. */
void mw_strace_halves_rename(struct mw_strace_halves *halves, int32_t old_tid, int32_t tid);

#endif
