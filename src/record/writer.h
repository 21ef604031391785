/* --record: saves paired events. Naming, compressing and writing are on a thread of its own. */
#ifndef MW_RECORD_WRITER_H
#define MW_RECORD_WRITER_H

#include "core/event.h"
#include "core/names.h"
#include "util/error.h"

struct mw_recorder;

/* Takes fd. In a live run, a file that stays blocked is given up rather than waited for. */
struct mw_error *mw_recorder_new(int fd, const char *path, struct mw_names *names, bool addresses,
				 bool live, struct mw_recorder **recorder);
struct mw_sink *mw_recorder_sink(struct mw_recorder *recorder);

/* After MW_EV_BEGIN: ends the segment when time next moves on, however small it is. */
void mw_recorder_end_segment(struct mw_recorder *recorder);

/* Writes the rest and frees the recorder. The error says what was lost. */
struct mw_error *mw_recorder_close(struct mw_recorder *recorder);

#endif
