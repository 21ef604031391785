/* The functions that the user names with --alloc, --free, --probe and their kin. */
#ifndef MW_PROBE_SPEC_H
#define MW_PROBE_SPEC_H

#include "util/error.h"

struct mw_specs;

struct mw_specs *mw_specs_new(void);
void mw_specs_free(struct mw_specs *specs);

/*
 * option is the name without dashes: "alloc", "free", "realloc", "reset" or "probe". The text is
 * checked here, so that a mistake is refused before the run.
 */
struct mw_error *mw_specs_add(struct mw_specs *specs, const char *option, const char *text);

#endif
