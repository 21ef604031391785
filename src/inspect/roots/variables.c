/* The member or local that holds a word, from DWARF. */
#include <dwarf.h>
#include <string.h>

#include "inspect/roots/members.h"
#include "inspect/roots/state.h"
#include "symbols/data.h"

#define MAX_NESTING 32
/* Among the keys of a file's globals, it marks an offset in the thread-local block. */
#define TLS_KEY (UINT64_C(1) << 63)

static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_name, &attribute));
}

/* 0 unless the variable has a fixed place. */
static uint64_t key_of(Dwarf_Die *variable)
{
	Dwarf_Attribute location;
	Dwarf_Attribute indexed;
	Dwarf_Addr addr = 0;
	Dwarf_Op *ops = NULL;
	size_t count = 0;

	if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &location), &ops, &count) != 0)
		return 0;
	if (count == 2 &&
	    (ops[1].atom == DW_OP_form_tls_address || ops[1].atom == DW_OP_GNU_push_tls_address))
		return TLS_KEY | ops[0].number;
	if (count == 1 && ops->atom == DW_OP_addrx &&
	    dwarf_getlocation_attr(&location, ops, &indexed) == 0 &&
	    dwarf_formaddr(&indexed, &addr) == 0)
		return addr;
	return count == 1 && ops->atom == DW_OP_addr ? ops->number : 0;
}

static void add_globals(struct mw_map *globals, Dwarf_Die *unit)
{
	Dwarf_Die path[MAX_NESTING];
	int level = dwarf_child(unit, path) == 0 ? 0 : -1;

	while (level >= 0) {
		const int tag = dwarf_tag(&path[level]);
		const uint64_t key = tag == DW_TAG_variable ? key_of(&path[level]) : 0;

		if (key)
			mw_map_put(globals, key)->number = dwarf_dieoffset(&path[level]);
		if ((tag == DW_TAG_namespace || tag == DW_TAG_subprogram) &&
		    level + 1 < MAX_NESTING && dwarf_child(&path[level], &path[level + 1]) == 0) {
			level++;
			continue;
		}
		while (level >= 0 && dwarf_siblingof(&path[level], &path[level]) != 0)
			level--;
	}
}

/* offset is from the start of the symbol. NULL unless DWARF adds to the symbol's name. */
static char *member_of_global(struct mw_root_file *file, const struct mw_elf_symbol *symbol,
			      uint64_t offset)
{
	Dwarf *dwarf = symbol ? mw_module_dwarf(file->module) : NULL;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (!dwarf)
		return NULL;
	while (!file->has_read_globals &&
	       dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
		add_globals(&file->globals, &die);
	file->has_read_globals = true;

	const struct mw_map_slot *slot =
		mw_map_find(&file->globals, symbol->addr | (symbol->is_tls ? TLS_KEY : 0));

	if (!slot || !dwarf_offdie(dwarf, slot->number, &die) || !name_of(&die))
		return NULL;

	MW_FREED char *members = mw_members_at(&die, offset);

	return members && *members ? mw_format("%s%s", name_of(&die), members) : NULL;
}

/* What locations in one frame are relative to. What is not known is 0. */
struct frame {
	const struct mw_arch *arch;
	uint64_t pc; /* In the file. */
	uint64_t sp, fp, cfa, base;
};

static uint64_t register_value(const struct frame *frame, unsigned number)
{
	if (number == frame->arch->dwarf_sp)
		return frame->sp;
	return number == frame->arch->dwarf_fp ? frame->fp : 0;
}

static size_t location_of(const struct frame *frame, Dwarf_Die *die, unsigned name, Dwarf_Op **ops)
{
	Dwarf_Attribute attribute;
	size_t count = 0;

	return dwarf_attr(die, name, &attribute) &&
			       dwarf_getlocation_addr(&attribute, frame->pc, ops, &count, 1) == 1
		       ? count
		       : 0;
}

static uint64_t base_of(const struct frame *frame, Dwarf_Die *function)
{
	Dwarf_Op *op = NULL;

	if (location_of(frame, function, DW_AT_frame_base, &op) != 1)
		return 0;
	return op->atom == DW_OP_call_frame_cfa
		       ? frame->cfa
		       : register_value(frame, (unsigned)op->atom - DW_OP_reg0);
}

/* Whether the word lies in the place that one operation gives, and how far into it. */
static bool is_in_place(const struct frame *frame, const Dwarf_Op *op, struct mw_frame_slot slot,
			uint64_t *offset)
{
	const uint64_t base = op->atom == DW_OP_fbreg
				      ? frame->base
				      : register_value(frame, (unsigned)op->atom - DW_OP_breg0);

	*offset = slot.addr ? slot.addr - (base + op->number) : 0;
	return slot.addr ? base != 0 : op->atom == DW_OP_reg0 + slot.dwarf_number;
}

/* The members of a local that hold the word; NULL if it does not. It may be in pieces. */
static char *members_of_local(const struct frame *frame, Dwarf_Die *local,
			      struct mw_frame_slot slot)
{
	Dwarf_Op *ops = NULL;
	const size_t count = location_of(frame, local, DW_AT_location, &ops);
	uint64_t offset = 0;
	uint64_t before = 0;

	if (count == 1)
		return is_in_place(frame, ops, slot, &offset) ? mw_members_at(local, offset) : NULL;
	for (size_t i = 0; i < count; i++) {
		if (ops[i].atom != DW_OP_piece)
			continue;
		if (i && (i == 1 || ops[i - 2].atom == DW_OP_piece) &&
		    is_in_place(frame, &ops[i - 1], slot, &offset) && offset < ops[i].number)
			return mw_members_at(local, before + offset);
		before += ops[i].number;
	}
	return NULL;
}

/* Goes through the function's scopes that hold the pc, outermost first. */
static char *find_local(struct frame *frame, Dwarf_Die *function, struct mw_frame_slot slot)
{
	const char *in = name_of(function);
	Dwarf_Die scope = *function;
	Dwarf_Die die;

	frame->base = base_of(frame, function);
	for (int depth = 0; depth < MAX_NESTING && dwarf_child(&scope, &die) == 0; depth++) {
		bool has_inner = false;

		do {
			const int tag = dwarf_tag(&die);
			MW_FREED char *members =
				tag == DW_TAG_variable || tag == DW_TAG_formal_parameter
					? members_of_local(frame, &die, slot)
					: NULL;

			if (members && in && name_of(&die))
				return mw_format("%s%s in %s", name_of(&die), members, in);
			if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
			    dwarf_haspc(&die, frame->pc) > 0) {
				scope = die;
				has_inner = true;
			}
		} while (dwarf_siblingof(&die, &die) == 0);
		if (!has_inner)
			break;
		in = name_of(&scope) ? name_of(&scope) : in;
	}
	return NULL;
}

struct search {
	uint64_t pc;
	Dwarf_Die function;
};

static int take_if_holding(Dwarf_Die *function, void *context)
{
	struct search *search = context;

	search->function = *function;
	return dwarf_haspc(function, search->pc) > 0 ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static bool find_function(Dwarf *dwarf, struct search *search)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
		if (dwarf_haspc(&die, search->pc) > 0 &&
		    dwarf_getfuncs(&die, take_if_holding, search, 0) > 0)
			return true;
	return false;
}

static char *local_at(const struct mw_roots *roots, struct mw_frame_slot slot)
{
	const mw_unwound_frames *frames = &roots->threads[slot.thread].frames;
	const uint64_t pc = mw_unwound_pc(&frames->items[slot.frame]);
	const struct mw_root_file *file = mw_root_file_at(roots, pc);
	struct search search = { .pc = file ? pc - file->bias : 0 };

	if (!file || slot.frame + 1 == frames->count ||
	    !find_function(mw_module_dwarf(file->module), &search))
		return NULL;

	const struct mw_rule rule = mw_image_rule(roots->dump->image, pc);
	struct frame frame = { .arch = roots->dump->threads.items[slot.thread].regs.arch,
			       .pc = search.pc,
			       .sp = frames->items[slot.frame].sp,
			       .cfa = frames->items[slot.frame + 1].sp };

	/* A frame pointer points at where the caller's is saved. */
	if (rule.fp_offset)
		frame.fp = frame.cfa + (uint64_t)rule.fp_offset;
	return find_local(&frame, &search.function, slot);
}

static char *variable_at(struct mw_roots *roots, struct mw_root_word word)
{
	const struct mw_root_area *area = mw_root_area_at(roots, word.addr);
	struct mw_root_file *file = mw_root_file_at(roots, word.addr);
	const struct mw_elf_symbol *symbol = NULL;
	struct mw_frame_slot slot;
	uint64_t addr = 0;

	if (mw_root_frame_slot(roots, word, &slot))
		return local_at(roots, slot);
	if (area && area->kind == MW_AREA_TLS) {
		file = area->file;
		addr = word.addr - area->range.start;
		symbol = mw_module_tls_at(file->module, addr);
	} else if (!area && file) {
		addr = word.addr - file->bias;
		symbol = mw_module_data_at(file->module, addr);
	}
	return symbol ? member_of_global(file, symbol, addr - symbol->addr) : NULL;
}

const char *mw_roots_variable(struct mw_roots *roots, struct mw_root_word word)
{
	return mw_root_keep(roots, variable_at(roots, word));
}
