#include "heap/custom/params_index.h"

#include <dwarf.h>

#include "util/map.h"
#include "util/vec.h"

#define MAX_NESTING 256
#define MAX_ORIGINS 8

struct unit {
	Dwarf_Die die;
	bool is_read;
};

struct mw_die_index {
	struct mw_module *module;
	bool has_units;
	MW_VEC(struct unit) units;
	MW_VEC(Dwarf_Die) functions;
	struct mw_map by_entry; /* An index into functions. */
};

/* host is the innermost function around die, or NULL. */
typedef void die_visitor(void *context, Dwarf_Die *die, Dwarf_Die *host);

static bool may_hold_code(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static void walk(Dwarf_Die *unit, int wanted_tag, die_visitor *visit, void *context)
{
	Dwarf_Die path[MAX_NESTING];
	Dwarf_Die *hosts[MAX_NESTING] = { NULL };
	size_t depth = 0;

	if (dwarf_child(unit, &path[0]) != 0)
		return;
	for (;;) {
		Dwarf_Die *die = &path[depth];
		int tag = dwarf_tag(die);

		if (tag == wanted_tag)
			visit(context, die, hosts[depth]);
		if (may_hold_code(tag) && depth + 1 < MAX_NESTING &&
		    dwarf_child(die, die + 1) == 0) {
			hosts[depth + 1] = tag == DW_TAG_subprogram ? die : hosts[depth];
			depth++;
			continue;
		}
		while (dwarf_siblingof(&path[depth], &path[depth]) != 0)
			if (depth-- == 0)
				return;
	}
}

/* Asks for no split unit, which would have libdw open a path that the file names. */
static bool next_unit(Dwarf *dwarf, Dwarf_CU **unit, Dwarf_Die *die)
{
	return dwarf && dwarf_get_units(dwarf, *unit, unit, NULL, NULL, die, NULL) == 0;
}

struct mw_die_index *mw_die_index_new(struct mw_module *module)
{
	struct mw_die_index *index = mw_alloc(1, sizeof(*index));

	index->module = module;
	return index;
}

void mw_die_index_free(struct mw_die_index *index)
{
	if (!index)
		return;
	MW_VEC_FREE(&index->units);
	MW_VEC_FREE(&index->functions);
	mw_map_clear(&index->by_entry);
	free(index);
}

/* A function with a cold part has two ranges, and either may come first. */
static void add_function(void *context, Dwarf_Die *die, Dwarf_Die *host)
{
	struct mw_die_index *index = context;
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;

	(void)host;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (mw_map_find(&index->by_entry, start))
			continue;
		mw_map_put(&index->by_entry, start)->number = index->functions.count;
		MW_VEC_PUSH(&index->functions, *die);
	}
}

static void list_units(struct mw_die_index *index)
{
	Dwarf *dwarf = mw_module_dwarf(index->module);
	struct unit unit = { .is_read = false };

	for (Dwarf_CU *at = NULL; next_unit(dwarf, &at, &unit.die);)
		MW_VEC_PUSH(&index->units, unit);
	index->has_units = true;
}

bool mw_die_index_find(struct mw_die_index *index, uint64_t addr, Dwarf_Die *function)
{
	if (!index->has_units)
		list_units(index);
	for (size_t i = 0; i < index->units.count && !mw_map_find(&index->by_entry, addr); i++) {
		struct unit *unit = &index->units.items[i];

		if (unit->is_read || dwarf_haspc(&unit->die, addr) != 1)
			continue;
		unit->is_read = true;
		walk(&unit->die, DW_TAG_subprogram, add_function, index);
	}

	const struct mw_map_slot *slot = mw_map_find(&index->by_entry, addr);

	if (slot)
		*function = index->functions.items[slot->number];
	return slot;
}

Dwarf_Die mw_die_origin(Dwarf_Die *die)
{
	Dwarf_Die origin = *die;
	Dwarf_Die next;
	Dwarf_Attribute attribute;

	for (int i = 0;
	     i < MAX_ORIGINS &&
	     dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &attribute), &next);
	     i++)
		origin = next;
	return origin;
}

uint64_t mw_module_dwarf_bytes(struct mw_module *module)
{
	Dwarf *dwarf = mw_module_dwarf(module);
	Dwarf_Off end = 0;

	for (Dwarf_Off next = 0;
	     dwarf && dwarf_nextcu(dwarf, end, &next, NULL, NULL, NULL, NULL) == 0 && next > end;)
		end = next;
	return end;
}

static const char *symbol_of(Dwarf_Die *function)
{
	static const unsigned names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
	Dwarf_Attribute attribute;

	for (size_t i = 0; i < MW_COUNT(names); i++) {
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(function, names[i], &attribute));

		if (name)
			return name;
	}
	return "";
}

struct inlined_search {
	mw_inlined_visitor *visit;
	void *context;
};

static void report_inlined(void *context, Dwarf_Die *die, Dwarf_Die *host)
{
	const struct inlined_search *search = context;

	if (host && (dwarf_hasattr(host, DW_AT_low_pc) || dwarf_hasattr(host, DW_AT_ranges)))
		search->visit(search->context, symbol_of(die), symbol_of(host));
}

void mw_module_inlined(struct mw_module *module, mw_inlined_visitor *visit, void *context)
{
	struct inlined_search search = { visit, context };
	Dwarf *dwarf = mw_module_dwarf(module);
	Dwarf_Die unit;

	for (Dwarf_CU *at = NULL; next_unit(dwarf, &at, &unit);)
		walk(&unit, DW_TAG_inlined_subroutine, report_inlined, &search);
}
