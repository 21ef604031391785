/* What smaps says of each mapping, as far as a dump has to know. */
#ifndef MW_INSPECT_DUMP_SURVEY_H
#define MW_INSPECT_DUMP_SURVEY_H

#include "core/event.h"
#include "target/smaps.h"

/* In rising order. The entries have no names. */
typedef MW_VEC(struct mw_smaps_entry) mw_survey;

mw_survey mw_survey_take(pid_t tid);

/* Resident or swapped; 0 for a device, which is never read. */
static inline uint64_t mw_survey_data_bytes(const struct mw_smaps_entry *entry)
{
	return entry->is_device
		       ? 0
		       : entry->rss_bytes + entry->swap_bytes + entry->private_hugetlb_bytes +
				 entry->shared_hugetlb_bytes;
}

/* The part of that which only this mapping has, and which a fork may have to double. */
static inline uint64_t mw_survey_private_bytes(const struct mw_smaps_entry *entry)
{
	return entry->is_device || entry->vma.flags & MW_F_SHARED
		       ? 0
		       : entry->anonymous_bytes + entry->swap_bytes + entry->private_hugetlb_bytes +
				 entry->shared_hugetlb_bytes;
}

#endif
