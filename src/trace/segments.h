/*
 * At a program's start, glibc's loader maps the whole of each library, and then its segments over
 * that. Where those cannot fail, they are recorded without a stop at their exit.
 */
#ifndef MW_TRACE_SEGMENTS_H
#define MW_TRACE_SEGMENTS_H

#include <stdbool.h>

struct mw_task;
struct mw_tracer;

/* Whether the call that the task is about to make is such a one, if the loader is its caller. */
bool mw_segment_is_sure(const struct mw_tracer *tracer, const struct mw_task *task);

#endif
