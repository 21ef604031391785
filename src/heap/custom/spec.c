#include "heap/custom/spec.h"

#include <string.h>

#include "util/pattern.h"
#include "util/vec.h"

#define ROLE(name) (1U << MW_ROLE_##name)

struct mw_specs {
	MW_VEC(struct mw_spec) list;
};

static const char *const role_names[MW_ROLE_COUNT] = { "ptr", "size", "arena", "parent" };

static const struct grammar {
	const char *option, *usage;
	unsigned required, optional;
} grammars[MW_SPEC_KIND_COUNT] = {
	[MW_SPEC_ALLOC] = { "alloc", "PATTERN@size=EXPR[,arena=EXPR]", ROLE(SIZE), ROLE(ARENA) },
	[MW_SPEC_FREE] = { "free", "PATTERN@ptr=EXPR", ROLE(PTR), 0 },
	[MW_SPEC_REALLOC] = { "realloc", "PATTERN@ptr=EXPR,size=EXPR[,arena=EXPR]",
			      ROLE(PTR) | ROLE(SIZE), ROLE(ARENA) },
	[MW_SPEC_RESET] = { "reset", "PATTERN[@arena=EXPR]", 0, ROLE(ARENA) },
	[MW_SPEC_ARENA] = { "arena", "PATTERN@parent=EXPR[,arena=EXPR]", ROLE(PARENT),
			    ROLE(ARENA) },
	[MW_SPEC_PROBE] = { "probe", "PATTERN[@NAME=EXPR,...]", 0, 0 },
};

struct mw_specs *mw_specs_new(void)
{
	return mw_alloc(1, sizeof(struct mw_specs));
}

static void clear_spec(struct mw_spec *spec)
{
	free(spec->pattern);
	for (size_t i = 0; i < MW_MAX_VALUES; i++) {
		mw_expr_clear(&spec->values[i]);
		free(spec->names[i]);
	}
}

void mw_specs_free(struct mw_specs *specs)
{
	if (!specs)
		return;
	for (size_t i = 0; i < specs->list.count; i++)
		clear_spec(&specs->list.items[i]);
	MW_VEC_FREE(&specs->list);
	free(specs);
}

/* Where a value of that name belongs; MW_MAX_VALUES if nowhere. */
static size_t index_of(const struct mw_spec *spec, const char *name)
{
	const struct grammar *grammar = &grammars[spec->kind];
	size_t index = 0;

	if (spec->kind == MW_SPEC_PROBE) {
		while (index < MW_MAX_VALUES && spec->names[index] &&
		       strcmp(spec->names[index], name) != 0)
			index++;
		return index;
	}
	for (; index < MW_ROLE_COUNT; index++)
		if (((grammar->required | grammar->optional) >> index & 1) &&
		    strcmp(role_names[index], name) == 0)
			return index;
	return MW_MAX_VALUES;
}

/* These return what is wrong, for the caller to free; or NULL. */
static char *parse_value(struct mw_spec *spec, char *text)
{
	const char *name = mw_expr_trim(strsep(&text, "="));
	size_t index = index_of(spec, name);

	if (!text || !mw_expr_is_name(name))
		return mw_format("NAME=EXPR was expected at '%s'", name);
	if (index == MW_MAX_VALUES && spec->kind == MW_SPEC_PROBE)
		return mw_format("a probe takes at most %d values", MW_MAX_VALUES);
	if (index == MW_MAX_VALUES)
		return mw_format("it takes no value called '%s'", name);
	if (spec->names[index])
		return mw_format("'%s' is given twice", name);
	spec->names[index] = mw_strdup(name);

	const char *fault = mw_expr_parse(text, &spec->values[index]);

	return fault ? mw_format("in '%s=%s', %s", name, text, fault) : NULL;
}

static char *parse_spec(struct mw_spec *spec, const char *text)
{
	MW_FREED char *copy = mw_strdup(text);
	char *values = strrchr(copy, '@');

	if (values)
		*values++ = '\0';

	char *pattern = mw_expr_trim(copy);

	spec->optional = *pattern == '?';
	spec->pattern = mw_strdup(mw_expr_trim(pattern + spec->optional));
	if (mw_pattern_fault(spec->pattern))
		return mw_format("the pattern %s", mw_pattern_fault(spec->pattern));
	while (values) {
		char *fault = parse_value(spec, strsep(&values, ","));

		if (fault)
			return fault;
	}
	for (size_t role = 0; role < MW_ROLE_COUNT; role++)
		if ((grammars[spec->kind].required >> role & 1) && !spec->names[role])
			return mw_format("%s=EXPR is missing", role_names[role]);
	return NULL;
}

struct mw_error *mw_specs_add(struct mw_specs *specs, const char *option, const char *text)
{
	struct mw_spec spec = { .kind = 0 };

	while (strcmp(grammars[spec.kind].option, option) != 0)
		if (++spec.kind == MW_SPEC_KIND_COUNT)
			return mw_error_new(0, NULL, "--%s names no function", option);
	spec.option = grammars[spec.kind].option;

	MW_FREED char *fault = parse_spec(&spec, text);

	if (!fault) {
		MW_VEC_PUSH(&specs->list, spec);
		return NULL;
	}

	MW_FREED char *remedy = mw_format("write --%s '%s'", option, grammars[spec.kind].usage);

	clear_spec(&spec);
	return mw_error_new(0, remedy, "--%s '%s': %s", option, text, fault);
}

static bool allocates(const struct mw_spec *spec)
{
	return spec->kind == MW_SPEC_ALLOC || spec->kind == MW_SPEC_REALLOC;
}

/* Whether an allocator gives its blocks an arena, or with `names_arena` false, whether one does
 * not. */
static bool some_allocator(const struct mw_specs *specs, bool names_arena)
{
	for (size_t i = 0; i < specs->list.count; i++)
		if (allocates(&specs->list.items[i]) &&
		    (specs->list.items[i].names[MW_ROLE_ARENA] != NULL) == names_arena)
			return true;
	return false;
}

struct mw_error *mw_specs_check(const struct mw_specs *specs)
{
	for (size_t i = 0; i < specs->list.count; i++) {
		const struct mw_spec *spec = &specs->list.items[i];
		bool names_arena = spec->kind == MW_SPEC_ARENA || spec->names[MW_ROLE_ARENA];

		if (spec->kind == MW_SPEC_PROBE || allocates(spec))
			continue;
		if (!mw_specs_allocate(specs))
			return mw_error_new(0, "name one with --alloc, or count calls with --probe",
					    "--%s '%s' has no allocator to go with", spec->option,
					    spec->pattern);
		if (spec->kind != MW_SPEC_FREE && !some_allocator(specs, names_arena))
			return mw_error_new(
				0, "give arena=EXPR to both --alloc and --reset, or to neither",
				"--%s '%s' could release no block", spec->option, spec->pattern);
	}
	return NULL;
}

size_t mw_specs_count(const struct mw_specs *specs)
{
	return specs->list.count;
}

const struct mw_spec *mw_specs_get(const struct mw_specs *specs, size_t index)
{
	return &specs->list.items[index];
}

bool mw_specs_have(const struct mw_specs *specs, enum mw_spec_kind kind)
{
	for (size_t i = 0; i < specs->list.count; i++)
		if (specs->list.items[i].kind == kind)
			return true;
	return false;
}

bool mw_specs_allocate(const struct mw_specs *specs)
{
	return specs &&
	       (mw_specs_have(specs, MW_SPEC_ALLOC) || mw_specs_have(specs, MW_SPEC_REALLOC));
}
