#include "inspect/roots/members.h"

#include <dwarf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/scoped.h"
#include "util/text.h"

#define MAX_STEPS 16

/* Without typedefs and qualifiers. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type, Dwarf_Word *size_bytes)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       dwarf_peel_type(type, type) == 0 && dwarf_aggregate_size(type, size_bytes) == 0;
}

/* Moves to the member or base class that holds the offset. *name is NULL if it has none. */
static bool enter_member(Dwarf_Die *type, uint64_t *offset, const char **name)
{
	Dwarf_Die member;

	if (dwarf_child(type, &member) != 0)
		return false;
	do {
		Dwarf_Attribute location;
		Dwarf_Word start = 0;
		Dwarf_Word size_bytes = 0;
		Dwarf_Die inner;

		if (dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &location),
				    &start) == 0 &&
		    type_of(&member, &inner, &size_bytes) && size_bytes >= sizeof(uint64_t) &&
		    *offset - start < size_bytes) {
			*type = inner;
			*offset -= start;
			*name = dwarf_diename(&member);
			return true;
		}
	} while (dwarf_siblingof(&member, &member) == 0);
	return false;
}

/* libstdc++'s and libc++'s members have reserved names. */
static bool is_internal(const char *name)
{
	return mw_text_starts(name, "_M_") || mw_text_starts(name, "__") ||
	       mw_text_starts(name, "_vptr");
}

/* Rust's have plain names, such as LOG.data.value.buf.ptr, so it goes by the type's crate. */
static bool is_of_rusts_library(Dwarf_Die *type)
{
	static const char *const crates[] = { "std", "core", "alloc", "hashbrown" };
	MW_FREED Dwarf_Die *scopes = NULL;
	Dwarf_Die unit;

	if (dwarf_srclang(dwarf_diecu(type, &unit, NULL, NULL)) != DW_LANG_Rust)
		return false;

	/* They run from the type itself out to its unit. */
	const int count = dwarf_getscopes_die(type, &scopes);
	const char *crate = count > 2 ? dwarf_diename(&scopes[count - 2]) : NULL;

	for (size_t i = 0; crate && i < MW_COUNT(crates); i++)
		if (!strcmp(crate, crates[i]))
			return true;
	return false;
}

static void append(char **text, const char *before, const char *name)
{
	char *longer = mw_format("%s%s%s", *text, before, name);

	free(*text);
	*text = longer;
}

static bool step_in(Dwarf_Die *type, uint64_t *offset, char **text)
{
	const int tag = dwarf_tag(type);
	const char *name = NULL;
	Dwarf_Word size_bytes = 0;

	if (tag == DW_TAG_array_type) {
		if (!type_of(type, type, &size_bytes) || !size_bytes)
			return false;
		*offset %= size_bytes;
		append(text, "", "[]");
		return true;
	}
	if ((tag != DW_TAG_structure_type && tag != DW_TAG_class_type) ||
	    is_of_rusts_library(type) || !enter_member(type, offset, &name) ||
	    (name && is_internal(name)))
		return false;
	if (name)
		append(text, ".", name);
	return true;
}

char *mw_members_at(Dwarf_Die *variable, uint64_t offset)
{
	Dwarf_Word size_bytes = 0;
	Dwarf_Die type;

	if (!type_of(variable, &type, &size_bytes) || offset >= size_bytes)
		return NULL;

	char *text = mw_strdup("");

	for (int steps = 0; steps < MAX_STEPS && step_in(&type, &offset, &text);)
		steps++;
	return text;
}
