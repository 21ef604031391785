/* --log: one TSV row per event, written by a thread of its own. */
#ifndef MW_REPORT_LOG_H
#define MW_REPORT_LOG_H

#include "core/event.h"
#include "core/names.h"
#include "util/error.h"

struct mw_log;

/* Takes fd. In a live run, a file that stays blocked is given up rather than waited for. */
struct mw_error *mw_log_new(int fd, const char *path, struct mw_names *names, bool live,
			    struct mw_log **log);
struct mw_sink *mw_log_sink(struct mw_log *log);

/* Writes the rest and frees the log. The error says what was lost. */
struct mw_error *mw_log_close(struct mw_log *log);

#endif
