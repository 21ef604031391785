/* With --top, keeps a launched command's output off the dashboard, and shows it afterwards. */
#ifndef MW_UI_CAPTURE_H
#define MW_UI_CAPTURE_H

#include "util/error.h"

struct mw_capture;

/*
 * Before the command starts. stand_ins[n] becomes the descriptor that the command is to get as its
 * descriptor n, or -1 where ours is not the terminal and stays. Starts no thread: a fork follows.
 */
struct mw_error *mw_capture_new(int stand_ins[3], struct mw_capture **capture);

/* After the command has started: closes the stand-ins and begins to collect. */
struct mw_error *mw_capture_start(struct mw_capture *capture);

/* After the dashboard has closed: shows what was collected, and passes on what follows. */
void mw_capture_release(struct mw_capture *capture);

/* Returns when all that was written so far is shown. Passing on continues for a daemon. */
void mw_capture_flush(struct mw_capture *capture);

#endif
