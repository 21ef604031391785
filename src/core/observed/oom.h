/* What a cgroup, or the machine, held when it ran out of memory or nearly did. */
#ifndef MW_CORE_OBSERVED_OOM_H
#define MW_CORE_OBSERVED_OOM_H

/* The parts of a cgroup's charge. */
enum mw_charge_kind {
	MW_CHARGE_ANONYMOUS,
	MW_CHARGE_MEMORY_FILES,
	MW_CHARGE_FILE_CACHE,
	MW_CHARGE_PAGE_TABLES,
	MW_CHARGE_HUGETLB,
	MW_CHARGE_SOCKETS,
	MW_CHARGE_KERNEL,
	MW_CHARGE_REMAINDER,
	MW_CHARGE_KIND_COUNT
};

/* pid: the process that was killed, or 0 if the limit was only near. detail: the group, if any. */
#define MW_OBSERVED_SHORTAGE "shortage"

enum mw_shortage_cause {
	MW_SHORTAGE_OF_GROUP,
	MW_SHORTAGE_OF_ANCESTOR,
	MW_SHORTAGE_OF_MACHINE,
	MW_SHORTAGE_UNKNOWN
};

enum mw_shortage_value {
	MW_SHORTAGE_CAUSE,
	MW_SHORTAGE_LIMIT_BYTES, /* The group's limit, else the machine's memory. */
	MW_SHORTAGE_KINDS,       /* The group's charge, which adds up to no more than the limit. */
	MW_SHORTAGE_NEEDED_BYTES = MW_SHORTAGE_KINDS + MW_CHARGE_KIND_COUNT, /* Not droppable. */
	MW_SHORTAGE_IS_UNCERTAIN, /* The kill that was counted may have been of another process. */
	MW_SHORTAGE_VALUE_COUNT
};

/*
 * Whose the anonymous memory was. It comes with each shortage, and has its pid and time. The
 * holder is the process that had most; stack: where most of its unshared pages were mapped.
 */
#define MW_OBSERVED_HOLDERS "shortage-holders"

enum mw_holders_value {
	MW_HOLDERS_TREE_BYTES, /* A shared page once. */
	MW_HOLDERS_TREE_COUNT,
	MW_HOLDERS_MEMWATCH_BYTES,
	MW_HOLDERS_HAS_OTHERS, /* Whether the group had processes besides those and memwatch. */
	MW_HOLDERS_PID,
	MW_HOLDERS_OWN_BYTES,
	MW_HOLDERS_SITE_BYTES,
	MW_HOLDERS_LACK_VICTIM, /* Its pages were gone already, and are in none of these figures. */
	MW_HOLDERS_VALUE_COUNT
};

/* Likewise; stack: where most of the pages were mapped that the holder shares since a fork. */
#define MW_OBSERVED_SHARED_SITE "shortage-shared-site"

enum mw_shared_site_value {
	MW_SHARED_SITE_BYTES,
	MW_SHARED_SITE_VALUE_COUNT
};

#endif
