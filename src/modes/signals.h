/* Signals are blocked and read from a descriptor, so no disposition is ever changed. */
#ifndef MW_MODES_SIGNALS_H
#define MW_MODES_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

struct mw_signal {
	int number;
	pid_t sender;
	bool from_kernel;
	uint64_t time_ns; /* When it was read. */
};

/* Blocks all but faults. *fd delivers them, but for SIGCHLD, which is the tracer's. */
struct mw_error *mw_signals_open(int *fd, sigset_t *mask_before);
bool mw_signals_next(int fd, struct mw_signal *signal);

/* Whether the signal asks to end, and was not ignored by whoever started us (as nohup does). */
bool mw_signals_ask_to_end(int number);

/*
 * For the time in which the report is written, which a reader can make endless. After a second, a
 * request to end, from fd or as a struct mw_signal from relay (or -1), calls farewell and exits.
 */
void mw_signals_allow_giving_up(int fd, int relay, void (*farewell)(void));

/*
 * Stops this process with a blocked stop signal, unless *still (if given) is zero once the signal
 * is pending. Whoever clears it and then sends SIGCONT cannot leave us stopped.
 */
void mw_signals_stop_self(int number, const _Atomic int *still);

#endif
