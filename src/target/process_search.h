/* Finds processes by their names. */
#ifndef MW_TARGET_PROCESS_SEARCH_H
#define MW_TARGET_PROCESS_SEARCH_H

#include "target/proc.h"
#include "util/error.h"

/* The name of the tracer of a launch. */
#define MW_TRACER_NAME "mw-trace"

/* Appends those whose comm is the name, but no memwatch. It is an error if there is none. */
struct mw_error *mw_process_search(const char *name, mw_pids *pids);

/* This one or another. Two that traced each other would both stop for good. */
bool mw_process_is_memwatch(pid_t pid);

#endif
