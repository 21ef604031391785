/* One scan of the blocks that the agent has logged. Its results go out as MW_EV_SCANNED. */
#ifndef MW_HEAP_LEAKS_SCAN_H
#define MW_HEAP_LEAKS_SCAN_H

#include "core/blocks.h"
#include "inspect/dump/dump.h"

struct mw_leak_scan {
	const struct mw_feed *feed;
	const struct mw_blocks *blocks; /* As they were when the dump was taken. */
	const struct mw_dump *dump;
	const char *program; /* For warnings. */
	bool is_from_start;  /* The agent has been there since the exec. */
	bool has_objects;    /* Some blocks may be of a runtime's own allocator. */
};

/* NULL, or why it could not be done, as a sentence that starts in lower case. */
const char *mw_leaks_scan(const struct mw_leak_scan *scan);

/* All that there is to say of a process with no blocks. */
void mw_leaks_send_begin(const struct mw_feed *feed, pid_t pid);

#endif
