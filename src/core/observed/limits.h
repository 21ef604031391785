/* Calls that failed at a limit of one process, and limits that one came close to. */
#ifndef MW_CORE_OBSERVED_LIMITS_H
#define MW_CORE_OBSERVED_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

/* The detail of each observation here. The first two count bytes. */
#define MW_RESOURCE_ADDRESS_SPACE "address-space"
#define MW_RESOURCE_DATA "data"
#define MW_RESOURCE_MAPPINGS "mappings"

/* stack: the call. */
#define MW_OBSERVED_FAILED_CALL "failed-call"

enum mw_failed_call_value {
	MW_FAILED_CALL_LIMIT,
	MW_FAILED_CALL_USED,
	MW_FAILED_CALL_ASKED,
	MW_FAILED_CALL_OP,
	MW_FAILED_CALL_RESERVES, /* It asked for address space that it did not yet mean to use. */
	MW_FAILED_CALL_RETRIED,  /* The thread asked again, and got what it could do with. */
	MW_FAILED_CALL_REPLACED, /* What it would have mapped over. ASKED leaves that out. */
	MW_FAILED_CALL_VALUE_COUNT
};

/* At a failed call, or near the limit. stack: the site that held most of the resource. */
#define MW_OBSERVED_RESOURCE_USE "resource-use"

enum mw_resource_use_value {
	MW_RESOURCE_USE_LIMIT,
	MW_RESOURCE_USE_USED,
	MW_RESOURCE_USE_SITE,
	MW_RESOURCE_USE_INACCESSIBLE, /* The part of what was used that had PROT_NONE. */
	MW_RESOURCE_USE_VALUE_COUNT
};

/* Within a tenth. */
static inline bool mw_is_near_limit(int64_t used, int64_t limit)
{
	return limit > 0 && used >= limit - limit / 10;
}

#endif
