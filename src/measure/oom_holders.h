/* Whose the anonymous memory of a cgroup is: see core/observed/oom.h. */
#ifndef MW_MEASURE_OOM_HOLDERS_H
#define MW_MEASURE_OOM_HOLDERS_H

#include "core/observed/oom.h"
#include "target/cgroup.h"
#include "trace/measurer.h"

struct mw_holders {
	uint64_t values[MW_HOLDERS_VALUE_COUNT];
	mw_stack_id own_stack, shared_stack;
	uint64_t shared_bytes;
};

/* Of the tree's processes in the group, or with NULL of all. It walks their page tables. */
struct mw_holders mw_holders_find(const struct mw_measurer *measurer,
				  const struct mw_cgroup *cgroup, pid_t victim);

void mw_holders_send(const struct mw_measurer *measurer, const struct mw_holders *holders,
		     pid_t victim);

#endif
