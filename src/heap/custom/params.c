#include "heap/custom/params.h"

#include <dwarf.h>
#include <limits.h>
#include <string.h>

#include "heap/custom/params_type.h"
#include "util/text.h"
#include "util/vec.h"

#define WORD_BYTES 8
#define MAX_PARAMETERS 256

struct parameter {
	const char *name; /* May be NULL. */
	struct mw_type type;
	Dwarf_Die die; /* In this copy of the function, if is_listed. */
	bool is_listed;
	bool has_location; /* The ABI's, which needs the shapes of all that come before. */
	struct mw_arg_location location;
};

typedef MW_VEC(Dwarf_Die) die_list;

struct mw_params {
	struct mw_function_entry entry;
	bool has_die;
	bool is_changed; /* The compiler may have moved or dropped arguments. */
	bool is_foreign; /* Its language does not follow the ABI. */
	bool is_variadic;
	bool is_laid_out; /* Every parameter has its location. */
	struct mw_type result;
	struct mw_call_layout layout;
	MW_VEC(struct parameter) list;
};

static bool is_changed_clone(const char *symbol)
{
	static const char *const kinds[] = { ".constprop.",   ".isra.",   ".part.",
					     ".specialized.", ".argprom", ".argelim" };

	for (size_t i = 0; i < MW_COUNT(kinds); i++)
		if (strstr(symbol, kinds[i]))
			return true;
	return false;
}

/* Returns whether more may follow: the list ends in an ellipsis, or is too long. */
static bool list_parameters(Dwarf_Die *function, die_list *dies)
{
	bool is_variadic = false;
	Dwarf_Die child;
	Dwarf_Die packed;

	for (int end = dwarf_child(function, &child); !end && dies->count < MAX_PARAMETERS;
	     end = dwarf_siblingof(&child, &child)) {
		is_variadic |= dwarf_tag(&child) == DW_TAG_unspecified_parameters;
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			MW_VEC_PUSH(dies, child);
		if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack)
			continue;
		for (int last = dwarf_child(&child, &packed); !last;
		     last = dwarf_siblingof(&packed, &packed))
			MW_VEC_PUSH(dies, packed);
	}
	return is_variadic || dies->count >= MAX_PARAMETERS;
}

/* GCC declares these for every constructor and destructor, and passes them to few. */
static bool is_never_passed(const struct parameter *parameter)
{
	return !parameter->is_listed && parameter->name &&
	       (strcmp(parameter->name, "__in_chrg") == 0 ||
		strcmp(parameter->name, "__vtt_parm") == 0);
}

/* A copy of a function may list its parameters in any order; its origin has the source's. */
static void read_parameters(struct mw_params *params)
{
	Dwarf_Die origin = mw_die_origin(&params->entry.function);
	die_list declared = { 0 };
	die_list listed = { 0 };

	params->is_variadic = list_parameters(&origin, &declared);
	list_parameters(&params->entry.function, &listed);
	for (size_t i = 0; i < declared.count; i++) {
		Dwarf_Die *die = &declared.items[i];
		struct parameter parameter = { .name = dwarf_diename(die),
					       .type = mw_type_of(die) };

		for (size_t at = 0; at < listed.count && !parameter.is_listed; at++) {
			parameter.die = listed.items[at];
			parameter.is_listed = mw_die_origin(&parameter.die).addr == die->addr;
		}
		if (!is_never_passed(&parameter))
			MW_VEC_PUSH(&params->list, parameter);
	}
	MW_VEC_FREE(&declared);
	MW_VEC_FREE(&listed);
}

static void lay_out(struct mw_params *params)
{
	params->result = mw_type_of(&params->entry.function);
	params->layout = mw_call_begin(params->entry.abi, &params->result.shape);
	params->is_laid_out = params->result.is_known && !params->is_foreign;
	for (size_t i = 0; i < params->list.count && params->is_laid_out; i++) {
		struct parameter *parameter = &params->list.items[i];

		params->is_laid_out = parameter->has_location = parameter->type.is_known;
		parameter->location = mw_call_next(&params->layout, &parameter->type.shape);
	}
}

static bool locate_by_dwarf(struct mw_params *params, struct parameter *parameter,
			    struct mw_operand *operand)
{
	return parameter->is_listed && mw_location_read(&params->entry, &parameter->die, operand);
}

/* LLVM drops the unused and constant arguments of a local function, and keeps its name. */
static bool may_have_lost_arguments(struct mw_params *params, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));

	if (!producer || mw_text_starts(producer, "GNU "))
		return false;
	for (size_t i = 0; i < params->list.count; i++)
		if (!params->list.items[i].is_listed ||
		    !mw_location_is_passed(&params->entry, &params->list.items[i].die))
			return true;
	return false;
}

/*
 * Whether the function says that it has another convention, or an argument is seen to come in
 * another register: GCC marks no ms_abi.
 */
static bool defies_layout(struct mw_params *params)
{
	Dwarf_Attribute attribute;
	Dwarf_Word convention = DW_CC_normal;

	dwarf_formudata(
		dwarf_attr_integrate(&params->entry.function, DW_AT_calling_convention, &attribute),
		&convention);
	for (size_t i = 0; i < params->list.count; i++) {
		struct parameter *parameter = &params->list.items[i];
		struct mw_operand seen;

		if (parameter->has_location && parameter->type.is_integer &&
		    locate_by_dwarf(params, parameter, &seen) &&
		    mw_location_is_list(&parameter->die) && seen.kind == MW_OPERAND_REGISTER &&
		    (parameter->location.on_stack || parameter->location.number != seen.number))
			return true;
	}
	return convention != DW_CC_normal;
}

/* These have conventions of their own, or pass by reference what they describe as a value. */
static bool is_foreign(Dwarf_Die *function)
{
	static const int languages[] = {
		DW_LANG_Rust,      DW_LANG_Swift,     DW_LANG_D,         DW_LANG_Ada83,
		DW_LANG_Ada95,     DW_LANG_Pascal83,  DW_LANG_Fortran77, DW_LANG_Fortran90,
		DW_LANG_Fortran95, DW_LANG_Fortran03, DW_LANG_Fortran08,
	};
	Dwarf_Die unit;
	int language = dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

	for (size_t i = 0; i < MW_COUNT(languages); i++)
		if (language == languages[i])
			return true;
	return false;
}

struct mw_params *mw_params_new(struct mw_die_index *index, const struct mw_abi *abi,
				const struct mw_elf_symbol *function)
{
	struct mw_params *params = mw_alloc(1, sizeof(*params));
	Dwarf_Die unit;

	params->entry.abi = abi;
	params->entry.addr = function->addr;
	params->is_changed = is_changed_clone(function->name);
	if (!mw_die_index_find(index, function->addr, &params->entry.function) ||
	    !dwarf_diecu(&params->entry.function, &unit, NULL, NULL))
		return params;
	read_parameters(params);
	/* With -g1, and for assembly, a function is described with no parameters and no result. */
	params->has_die = params->list.count ||
			  dwarf_hasattr_integrate(&params->entry.function, DW_AT_prototyped);

	Dwarf_Die origin = mw_die_origin(&params->entry.function);

	/* After link-time optimization, only the origin's unit has the source's language. */
	params->is_foreign = is_foreign(&params->entry.function) || is_foreign(&origin);
	if (function->binding == STB_LOCAL)
		params->is_changed |= may_have_lost_arguments(params, &unit);
	lay_out(params);
	params->is_changed |= !params->is_foreign && defies_layout(params);
	return params;
}

void mw_params_free(struct mw_params *params)
{
	if (params)
		MW_VEC_FREE(&params->list);
	free(params);
}

static void take_location(struct mw_arg_location location, struct mw_operand *operand)
{
	operand->kind = location.on_stack ? MW_OPERAND_STACK : MW_OPERAND_REGISTER;
	operand->number = location.number;
}

/* The location of the nth of some integers that follow what the layout holds. */
static void take_nth(struct mw_call_layout layout, uint64_t nth, struct mw_operand *operand)
{
	while (nth--)
		take_location(mw_call_next(&layout, &mw_shape_of_pointer), operand);
}

static bool locate_parameter(struct mw_params *params, struct parameter *parameter,
			     struct mw_operand *operand)
{
	if (!operand->width_bytes) {
		operand->width_bytes = (uint8_t)parameter->type.shape.size_bytes;
		operand->is_signed = parameter->type.is_signed;
	}
	if (params->is_changed || !parameter->has_location)
		return locate_by_dwarf(params, parameter, operand);
	take_location(parameter->location, operand);
	return true;
}

static char *list_names(const struct mw_params *params)
{
	char *names = NULL;

	for (size_t i = 0; i < params->list.count; i++) {
		const struct parameter *parameter = &params->list.items[i];
		MW_FREED char *before = names;

		if (parameter->name && parameter->type.is_integer)
			names = before ? mw_format("%s, %s", before, parameter->name)
				       : mw_strdup(parameter->name);
		else
			before = NULL;
	}
	return names ? names : mw_strdup("none");
}

static char *locate_name(struct mw_params *params, const char *name, struct mw_operand *operand)
{
	if (!params->has_die)
		return mw_format("it has no debug information to say where '%s' is; write argN",
				 name);
	for (size_t i = 0; i < params->list.count; i++) {
		struct parameter *parameter = &params->list.items[i];

		if (!parameter->name || strcmp(parameter->name, name) != 0)
			continue;
		if (!parameter->type.is_integer)
			return mw_format("its parameter '%s' is neither an integer nor a pointer",
					 name);
		if (!locate_parameter(params, parameter, operand))
			return mw_format(
				"its debug information does not say where '%s' is on entry%s", name,
				params->is_foreign && !params->is_changed ? "; write argN" : "");
		return NULL;
	}

	MW_FREED char *names = list_names(params);

	return mw_format("it has no parameter '%s' (it has: %s)", name, names);
}

static char *locate_argument(struct mw_params *params, unsigned nth, struct mw_operand *operand)
{
	unsigned seen = 0;

	if (!params->has_die && params->is_changed)
		return mw_strdup(
			"it is a compiler's clone, whose arguments may have moved, and has "
			"no debug information; build with -g");
	if (params->is_foreign && params->is_changed)
		return mw_strdup(
			"the compiler may have moved its arguments; write a parameter's name");
	if (!params->has_die || params->is_foreign) {
		take_nth(mw_call_begin(params->entry.abi, NULL), nth, operand);
		return NULL;
	}
	for (size_t i = 0; i < params->list.count; i++) {
		struct parameter *parameter = &params->list.items[i];

		if (!parameter->type.is_integer || ++seen < nth)
			continue;
		if (!locate_parameter(params, parameter, operand))
			return mw_format(
				"its debug information does not say where arg%u is on entry", nth);
		return NULL;
	}
	if (!params->is_variadic || !params->is_laid_out || params->is_changed)
		return mw_format("it has no arg%u: it takes %u integer or pointer argument%s", nth,
				 seen, seen == 1 ? "" : "s");
	take_nth(params->layout, nth - seen, operand);
	return NULL;
}

/* As the agent narrows what it reads. */
static uint64_t narrowed(const struct mw_operand *constant)
{
	unsigned unused_bits = (WORD_BYTES - constant->width_bytes) * CHAR_BIT;
	uint64_t top = constant->number << unused_bits;

	return constant->is_signed ? (uint64_t)((int64_t)top >> unused_bits) : top >> unused_bits;
}

char *mw_params_locate(struct mw_params *params, const struct mw_term *term,
		       struct mw_operand *operand)
{
	char *fault = NULL;

	*operand = (struct mw_operand){ MW_OPERAND_CONSTANT, term->number, term->width_bytes,
					term->is_signed };
	if (term->kind == MW_TERM_ARGUMENT)
		fault = locate_argument(params, (unsigned)term->number, operand);
	else if (term->kind == MW_TERM_PARAMETER)
		fault = locate_name(params, term->name, operand);
	if (!operand->width_bytes)
		operand->width_bytes = WORD_BYTES;
	if (!fault && operand->kind == MW_OPERAND_CONSTANT)
		operand->number = narrowed(operand);
	return fault;
}

bool mw_params_are_described(const struct mw_params *params)
{
	return params->has_die;
}

bool mw_params_stack_bytes(const struct mw_params *params, uint64_t *stack_bytes)
{
	*stack_bytes = params->layout.stack_bytes;
	return params->has_die && params->is_laid_out && !params->is_variadic &&
	       !params->is_changed;
}

bool mw_params_returns_no_address(const struct mw_params *params)
{
	const struct mw_type *result = &params->result;

	if (!params->has_die || !result->is_known)
		return false;
	return result->shape.by_reference || result->shape.is_misaligned ||
	       !(result->shape.integer_words & 1) ||
	       result->shape.size_bytes > UINT64_C(2) * WORD_BYTES;
}
