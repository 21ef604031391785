/* Shows on a terminal where long work is, and ends the work when a signal asks for that. */
#ifndef MW_MODES_PROGRESS_H
#define MW_MODES_PROGRESS_H

#include "inspect/progress.h"

struct mw_progress_line {
	struct mw_progress progress;
	int signals;
	int ending_signal;   /* The first that asked to end, or 0. */
	bool wants_stop;     /* Ctrl-Z, which has to wait until no process is held. */
	char subject[64];    /* Such as "pid 71 (2 of 5)". */
	uint64_t next_ns;    /* When to look for signals again. */
	uint64_t drawing_ns; /* When to draw next. */
	bool is_drawn;
};

/* signals is from mw_signals_open. */
struct mw_progress_line mw_progress_line_of(int signals);

/* Takes the signals that are waiting; false once one has asked to end. */
bool mw_progress_line_poll(struct mw_progress_line *line);

/* Before anything else is written to the terminal. */
void mw_progress_line_erase(struct mw_progress_line *line);

#endif
