/* What the kernel limits in one address space: how much there is, and which site holds it. */
#ifndef MW_MEASURE_LIMITS_RESOURCES_H
#define MW_MEASURE_LIMITS_RESOURCES_H

#include "trace/measurer.h"

enum mw_resource {
	MW_ADDRESS_SPACE,
	MW_DATA,
	MW_MAPPINGS,
	MW_RESOURCE_COUNT
};

extern const char *const mw_resource_names[MW_RESOURCE_COUNT];

struct mw_resource_use {
	int64_t limit; /* 0 if there is none, and then `used` is not read. */
	int64_t used;
};

/* Counting mappings takes time by their number. */
struct mw_resource_use mw_resource_read(enum mw_resource resource, const struct mw_target *target);

/* How much of the range counts towards the address space or the data. */
int64_t mw_resource_within(const struct mw_measurer *measurer, enum mw_resource resource,
			   const struct mw_target *target, uint64_t start, uint64_t end);

/* Sends MW_OBSERVED_RESOURCE_USE. */
void mw_resource_observe(const struct mw_measurer *measurer, enum mw_resource resource,
			 const struct mw_target *target, struct mw_resource_use use);

#endif
