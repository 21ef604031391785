/* What can keep a block alive. Recordings store these numbers: only append. */
#ifndef MW_CORE_OWNER_KINDS_H
#define MW_CORE_OWNER_KINDS_H

enum mw_owner_kind {
	MW_OWNER_GLOBAL,
	MW_OWNER_STACK, /* A frame, or a thread's registers. */
	MW_OWNER_THREAD_LOCAL,
	MW_OWNER_MAPPING,
	MW_OWNER_SEVERAL, /* Of different kinds. Several of one kind have that kind. */
	MW_OWNER_KIND_COUNT
};

static inline const char *mw_owner_kind_name(enum mw_owner_kind kind)
{
	static const char *const names[MW_OWNER_KIND_COUNT] = { "global", "stack", "thread-local",
								"mapping", "several" };

	return names[kind];
}

#endif
