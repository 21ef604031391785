/* Gets the memory of a process at one instant, and lets the process go as soon as it can. */
#ifndef MW_INSPECT_DUMP_CAPTURE_H
#define MW_INSPECT_DUMP_CAPTURE_H

#include "inject/frozen_copy.h"
#include "inspect/dump/holder.h"
#include "inspect/dump/seize.h"

/* What is still held. One thread makes all these calls. */
struct mw_dump_capture {
	struct mw_modules *modules;
	struct mw_seizure seizure;
	struct mw_frozen_copy copy;
};

/* As mw_holder_take. End it in either case. */
int mw_dump_capture_begin(struct mw_dump_capture *capture, struct mw_dump *dump,
			  const struct mw_hold_request *request);

/* Pauses the process again, to make it reap a copy that its exec has left behind. */
void mw_dump_capture_reap(struct mw_dump_capture *capture);

/* It uses the modules only if it may. */
void mw_dump_capture_end(struct mw_dump_capture *capture, bool may_use_modules);

#endif
