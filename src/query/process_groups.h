/* The processes of a tree, with like workers together. */
#ifndef MW_QUERY_PROCESS_GROUPS_H
#define MW_QUERY_PROCESS_GROUPS_H

#include "core/snapshot.h"

/*
 * Processes whose titles differ at most in their numbers, or in what a backend is doing just now.
 * A parent is not one of its workers.
 */
struct mw_process_group {
	const uint32_t *members; /* Indexes into the snapshot's processes, largest first. */
	size_t count;
	bool is_outlier; /* One process, which holds far more than its like and is not among them.
			  */
	int64_t bytes, least_bytes, most_bytes;
	/* The rest are sums too. Those at the start are of an attach, and need the footprint. */
	int64_t private_bytes, start_bytes;
	uint32_t threads, start_threads;
};

/* Valid while the snapshot is. */
struct mw_process_groups {
	const struct mw_snapshot *snapshot;
	enum mw_metric metric; /* The headline's. */
	enum mw_moment at;
	struct mw_process_group *items; /* Falling by bytes. */
	size_t count;
	uint32_t *members;
};

/* Of the processes that held something at the headline's peak, or at the end. */
struct mw_process_groups *mw_process_groups_new(const struct mw_stacks *stacks,
						const struct mw_snapshot *snapshot,
						enum mw_moment at);
void mw_process_groups_free(struct mw_process_groups *groups);
MW_DEFINE_DROP(mw_process_groups)

/* A process's figure at that moment; 0 if it has none. */
int64_t mw_process_bytes(const struct mw_snapshot *snapshot, const struct mw_process *process,
			 enum mw_metric metric, enum mw_moment at);

/*
 * "nginx: worker process ×8, 41 to 97 MiB each", or "nginx: master process (pid 71)". A command
 * is shortened to come within `columns`; a title stays whole. Escaped; free it.
 */
char *mw_process_group_text(const struct mw_stacks *stacks, const struct mw_process_groups *groups,
			    const struct mw_process_group *group, size_t columns, bool utf8);

/* Whether any process but the first matters: a brief or tiny helper does not. */
bool mw_has_notable_children(const struct mw_snapshot *snapshot);

#endif
