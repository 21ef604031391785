/* The thread of ours that traces a process for as long as its dump lives. */
#ifndef MW_INSPECT_DUMP_HOLDER_H
#define MW_INSPECT_DUMP_HOLDER_H

#include "inspect/dump/dump.h"

struct mw_holder;

struct mw_holder *mw_holder_new(struct mw_dump *dump, int *refusal);
void mw_holder_free(struct mw_holder *holder);

#endif
