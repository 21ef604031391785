/* The metric `custom`, and probes: what the observer asks of the user's custom functions. */
#ifndef MW_HEAP_CUSTOM_CUSTOM_H
#define MW_HEAP_CUSTOM_CUSTOM_H

#include "heap/custom/spec.h"
#include "inject/injection.h"

struct mw_custom;

struct mw_custom *mw_custom_new(const struct mw_feed *feed, const struct mw_specs *specs,
				bool is_sampled);
void mw_custom_free(struct mw_custom *custom);

/* The agent has started in a process (exec, attach or fork), or cannot: sends MW_EV_MEASURE. */
void mw_custom_measure(struct mw_custom *custom, int32_t pid, uint32_t flags);

/* Once for each executable range of a file, before its code runs. Calls mw_hooks_install. */
void mw_custom_code(struct mw_custom *custom, struct mw_injection *injection,
		    const struct mw_code *code);

struct mw_error *mw_custom_finish(struct mw_custom *custom);

#endif
