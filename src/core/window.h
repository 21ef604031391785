/*
 * Limits a core's snapshots to a window of time. At its start a checkpoint goes to a fresh core,
 * whose time 0 that is, and which takes the events up to its end. So the figures are the same
 * whether the events before it were all seen or began with a recording's checkpoint.
 */
#ifndef MW_CORE_WINDOW_H
#define MW_CORE_WINDOW_H

#include "core/core.h"

#define MW_NO_END UINT64_MAX

/* What is held at an edge includes the events of that very time. */
struct mw_time_range {
	uint64_t from_ns, to_ns;
	bool is_from_first; /* No event is earlier, so it holds even if none is later. */
};

/*
 * Before the first event. With answers_questions the core also goes on following the whole run,
 * as a live source and the log need.
 */
void mw_window_set(struct mw_core *core, struct mw_time_range range, bool answers_questions);

/* After the last event. */
void mw_window_finish(struct mw_core *core);

/* Whether no further event can change a snapshot. */
bool mw_window_has_passed(const struct mw_core *core);

/* For the core's own files. The core that snapshots are made of: the window's, once it has begun.
 */
const struct mw_core *mw_window_core(const struct mw_core *core);
void mw_window_free(struct mw_core *core);

#endif
