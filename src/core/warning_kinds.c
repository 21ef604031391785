#include "core/warning_kinds.h"

#include <string.h>

#define DESCRIPTOR(id, ...) [MW_WARN_##id] = { .name = __VA_ARGS__ },

const struct mw_warning_descriptor mw_warning_kinds[MW_WARNING_KIND_COUNT] = { MW_WARNING_KINDS(
	DESCRIPTOR) };

mw_string_id mw_warning_kind_name(struct mw_stacks *stacks, enum mw_warning_kind kind)
{
	return mw_stacks_add_string(stacks, mw_warning_kinds[kind].name);
}

bool mw_warning_kind_is(const struct mw_stacks *stacks, mw_string_id name,
			enum mw_warning_kind kind)
{
	const char *text = mw_stacks_string(stacks, name);

	return text && !strcmp(text, mw_warning_kinds[kind].name);
}

const struct mw_warning_descriptor *mw_warning_kind_find(const struct mw_stacks *stacks,
							 mw_string_id name)
{
	static const struct mw_warning_descriptor unknown;

	for (enum mw_warning_kind kind = 0; kind < MW_WARNING_KIND_COUNT; kind++)
		if (mw_warning_kind_is(stacks, name, kind))
			return &mw_warning_kinds[kind];
	return &unknown;
}
