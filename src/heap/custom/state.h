/* What the files behind heap/custom/custom.h share. */
#ifndef MW_HEAP_CUSTOM_STATE_H
#define MW_HEAP_CUSTOM_STATE_H

#include "agent/custom.h"
#include "heap/custom/custom.h"
#include "inject/hooks.h"

/* One function of one module, in one role. Its index is the id that its hook logs. */
struct mw_custom_function {
	const struct mw_spec *spec;
	struct mw_custom_module *module;
	mw_string_id name;
	uint64_t addr, len_bytes; /* In the ELF file. */
	uint8_t action, value_count;
	int8_t value_of[MW_ROLE_COUNT];             /* Where a record has each role, or -1. */
	mw_string_id value_names[MW_CUSTOM_VALUES]; /* Of a probe. */
	bool is_plain;                              /* It takes only a size or only a block. */
	bool is_hooked, has_failed;                 /* In some process. */
};

/* A hook with the addresses of the ELF file. */
struct mw_custom_plan {
	uint64_t addr;
	struct mw_patch patch;
	struct mw_custom_hook hook;
	uint8_t biased_values; /* A bit for each value that is such an address. */
};

/* What became of one spec. */
struct mw_custom_tally {
	size_t matched, skipped;
	bool is_inlined;
	size_t unreadable;     /* Of the skipped: because of an expression. */
	char *first_complaint; /* About those. */
};

struct mw_custom_module {
	struct mw_module *module;
	bool is_stripped;
	bool was_used, was_searched; /* For inlined calls. */
	size_t *matched;             /* By spec. */
	MW_VEC(struct mw_custom_plan) plans;
	MW_VEC(struct mw_hook) lookups; /* On the functions that unwinders ask. */
	const char *lookup_failure;
};

/* The function that a stack last called, and the stack that has both. */
struct mw_custom_entry {
	uint32_t function;
	mw_stack_id stack;
};

struct mw_custom {
	const struct mw_feed *feed;
	const struct mw_specs *specs;
	bool is_sampled, is_total_only;
	bool is_partial;    /* Some calls are not seen, so none can be called a heap error. */
	bool has_one_arena; /* A --reset names none, and releases the blocks that have none. */
	struct mw_custom_tally *tallies;
	MW_VEC(struct mw_custom_function) functions;
	MW_VEC(struct mw_custom_module *) modules;
	MW_VEC(struct mw_custom_entry) entries; /* By the caller's stack. */
};

/* Fills in the caller's entry. */
void mw_custom_add_stack(struct mw_custom *custom, uint32_t function, mw_stack_id caller);

static inline bool mw_custom_has_stack(const struct mw_custom *custom, uint32_t function,
				       mw_stack_id caller)
{
	return caller < custom->entries.count && custom->entries.items[caller].function == function;
}

/* The caller's stack, with the function as its innermost frame. */
static inline mw_stack_id mw_custom_stack(struct mw_custom *custom, uint32_t function,
					  mw_stack_id caller)
{
	if (!mw_custom_has_stack(custom, function, caller))
		mw_custom_add_stack(custom, function, caller);
	return custom->entries.items[caller].stack;
}

/* The C library's functions that unwinders ask, and the agent's entries for them. */
#define MW_CUSTOM_LOOKUPS 2
extern const struct mw_custom_lookup {
	const char *symbol, *entry;
} mw_custom_lookups[MW_CUSTOM_LOOKUPS];

/* Matches every spec against a module, and plans the hooks. */
void mw_custom_plan(struct mw_custom *custom, struct mw_custom_module *module);

/* Counts a function as skipped, and says why unless many have been. */
void mw_custom_skip(struct mw_custom *custom, const struct mw_spec *spec, const char *function,
		    const char *reason);

static inline struct mw_custom_tally *mw_custom_tally(const struct mw_custom *custom,
						      const struct mw_spec *spec)
{
	return &custom->tallies[spec - mw_specs_get(custom->specs, 0)];
}

/*
 * These look for inlined calls of the custom functions, and warn of them. The first is for when an
 * allocator of the module is first called; the second, at the end, does what that has left.
 */
void mw_custom_search_first(struct mw_custom *custom, struct mw_custom_module *module);
void mw_custom_search_last(struct mw_custom *custom, struct mw_custom_module *module);

/* Names much like a pattern, as a list in words; NULL if there are none. The caller frees it. */
char *mw_custom_nearest(const struct mw_custom *custom, const char *pattern);

#endif
