/* What a memory cgroup is charged, by kind, from files that are kept open. */
#ifndef MW_TARGET_CGROUP_CHARGE_H
#define MW_TARGET_CGROUP_CHARGE_H

#include "core/observed/oom.h"
#include "target/cgroup.h"
#include "util/scoped.h"

struct mw_charge {
	int64_t bytes; /* The kinds add up to it. */
	int64_t kinds[MW_CHARGE_KIND_COUNT];
	int64_t needed_bytes; /* The part that the kernel surely cannot drop. */
	/* Version 1 tells the lowest limit from the group upwards, also one out of sight. Or 0. */
	int64_t limit_bytes;
};

struct mw_charge_files;

/* NULL if the group has no charge of its own, or it cannot be read. */
struct mw_charge_files *mw_charge_files_open(const struct mw_cgroup *cgroup);
void mw_charge_files_free(struct mw_charge_files *files);
MW_DEFINE_DROP(mw_charge_files)

/* The whole alone, which is cheap. Negative once the group is removed. */
int64_t mw_charge_read_bytes(const struct mw_charge_files *files);

bool mw_charge_read(const struct mw_charge_files *files, struct mw_charge *charge);

/* Takes whatever is above most_bytes from the largest kinds. */
void mw_charge_trim(struct mw_charge *charge, int64_t most_bytes);

#endif
