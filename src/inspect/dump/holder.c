#include "inspect/dump/holder.h"

#include <errno.h>

#include "inspect/dump/live.h"
#include "inspect/dump/seize.h"

struct mw_holder {
	struct mw_seizure seizure;
};

struct mw_holder *mw_holder_new(struct mw_dump *dump, int *refusal)
{
	struct mw_holder *holder = mw_alloc(1, sizeof(*holder));

	*refusal = mw_seizure_begin(&holder->seizure, dump->pid);
	for (size_t i = 0; i < holder->seizure.stopped.count; i++)
		mw_live_dump_add_thread(dump, holder->seizure.stopped.items[i]);
	if (!*refusal && !mw_live_dump_open(dump, mw_proc_living_thread(dump->pid)))
		*refusal = ESRCH;
	return holder;
}

void mw_holder_free(struct mw_holder *holder)
{
	if (holder)
		mw_seizure_release(&holder->seizure);
	free(holder);
}
