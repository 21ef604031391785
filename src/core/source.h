/* What the loop needs from anything that produces events: a tracer, a recording, an importer. */
#ifndef MW_CORE_SOURCE_H
#define MW_CORE_SOURCE_H

#include <stdbool.h>

#include "core/event.h"
#include "core/warning_kinds.h"
#include "util/error.h"

struct mw_core;

/* Where a source delivers. It outlives the source. */
struct mw_feed {
	struct mw_sink *sink;
	struct mw_stacks *stacks;
	const struct mw_core *core; /* For pure questions; sources that read files ask none. */
	uint64_t now_ns;            /* A live source keeps this at the run's time. */
};

/* Sends MW_EV_WARNING at now_ns. The text is one or two sentences: the cause, then the remedy. */
void mw_feed_warn(const struct mw_feed *feed, int32_t pid, enum mw_warning_kind kind,
		  const char *format, ...) __attribute__((format(printf, 4, 5)));

/* A source embeds this as its first member. */
struct mw_source {
	/*
	 * Delivers some events and returns within milliseconds; sets `done` after the last. A
	 * source that reads a file stops before the first event later than until_ns, and sets
	 * `waiting`.
	 */
	struct mw_error *(*step)(struct mw_source *source, uint64_t until_ns);
	void (*destroy)(struct mw_source *source);
	bool waiting, done;
};

static inline void mw_source_free(struct mw_source *source)
{
	if (source)
		source->destroy(source);
}
MW_DEFINE_DROP(mw_source)

#endif
