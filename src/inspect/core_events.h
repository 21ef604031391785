/* What a core file can tell of the things that the tracer measures in a live process. */
#ifndef MW_INSPECT_CORE_EVENTS_H
#define MW_INSPECT_CORE_EVENTS_H

#include "inspect/allocators/layout.h"

/* Begins the run, before the core is opened, since that may warn. */
void mw_core_file_begin(const struct mw_feed *feed, const char *path);

/* Sends its process, its mappings and an estimate of its footprint, and ends the run. */
void mw_core_file_send(const struct mw_feed *feed, const struct mw_dump *dump,
		       const struct mw_heap_layout *layout);

#endif
