/* The functions that the user names with --alloc, --free, --probe and their kin. */
#ifndef MW_HEAP_CUSTOM_SPEC_H
#define MW_HEAP_CUSTOM_SPEC_H

#include "heap/custom/expr.h"
#include "util/error.h"
#include "util/scoped.h"

#define MW_MAX_VALUES 6

enum mw_spec_kind {
	MW_SPEC_ALLOC,   /* size, [arena]: returns the block. */
	MW_SPEC_FREE,    /* ptr */
	MW_SPEC_REALLOC, /* ptr, size, [arena]: returns the block. */
	MW_SPEC_RESET,   /* [arena]: releases its blocks, and those of the arenas under it. */
	MW_SPEC_ARENA,   /* parent, [arena]: makes an arena under another, or else returns it. */
	MW_SPEC_PROBE,
	MW_SPEC_KIND_COUNT
};

/* Where each value stands in a spec that is not a probe. */
enum mw_spec_role {
	MW_ROLE_PTR,
	MW_ROLE_SIZE,
	MW_ROLE_ARENA,
	MW_ROLE_PARENT,
	MW_ROLE_COUNT
};

struct mw_spec {
	enum mw_spec_kind kind;
	const char *option; /* Without dashes. */
	char *pattern;
	bool optional; /* It began with `?`, and need not match. */
	struct mw_expr values[MW_MAX_VALUES];
	char *names[MW_MAX_VALUES]; /* NULL where no value was given. */
};

struct mw_specs;

struct mw_specs *mw_specs_new(void);
void mw_specs_free(struct mw_specs *specs);
MW_DEFINE_DROP(mw_specs)

/*
 * option is the name without dashes: "alloc", "free", "realloc", "reset", "arena" or "probe". The
 * text is checked here, so that a mistake is refused before the run.
 */
struct mw_error *mw_specs_add(struct mw_specs *specs, const char *option, const char *text);

/* After the last option: refuses a set that makes no sense, such as --free with no --alloc. */
struct mw_error *mw_specs_check(const struct mw_specs *specs);

size_t mw_specs_count(const struct mw_specs *specs);
const struct mw_spec *mw_specs_get(const struct mw_specs *specs, size_t index);
bool mw_specs_have(const struct mw_specs *specs, enum mw_spec_kind kind);

/* Whether they name an allocator, so that `custom` is measured. specs may be NULL. */
bool mw_specs_allocate(const struct mw_specs *specs);

#endif
