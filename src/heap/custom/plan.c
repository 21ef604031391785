/* From the specs and one module to the hooks that its functions need. */
#include <gelf.h>
#include <limits.h>
#include <string.h>

#include "heap/custom/params.h"
#include "heap/custom/state.h"
#include "inject/functions.h"
#include "util/text.h"

#define WORD_BITS 64
#define MAX_FUNCTIONS (1U << MW_CUSTOM_ID_BITS)

_Static_assert(MW_MAX_VALUES == MW_CUSTOM_VALUES, "a hook carries every value of a spec");

struct hook_planner {
	struct mw_custom *custom;
	struct mw_custom_module *module;
	struct mw_functions *functions;
	struct mw_die_index *dies;
	const struct mw_abi *abi;
	const struct mw_spec *spec;
	bool has_doubted;
	struct mw_map probed, accounted; /* By address: the index of its plan. */
};

/* One function's hook in the making. */
struct hook_draft {
	struct mw_custom_function function;
	struct mw_custom_plan plan;
	struct mw_params *params; /* NULL until needed: debug information is slow to open. */
	const struct mw_elf_symbol *symbol;
	bool reads_arguments;
};

static struct mw_params *params_of(const struct hook_planner *planner, struct hook_draft *draft)
{
	if (!draft->params)
		draft->params = mw_params_new(planner->dies, planner->abi, draft->symbol);
	return draft->params;
}

static int64_t frame_offset(const struct mw_abi *abi, const struct mw_operand *operand)
{
	if (operand->kind == MW_OPERAND_STACK)
		return (int64_t)operand->number - abi->return_address_bytes +
		       MW_CUSTOM_ARGUMENTS_AT;

	const uint8_t *saved = memchr(abi->integers, (int)operand->number, abi->integer_count);

	return (saved - abi->integers) * (int64_t)sizeof(uint64_t) - MW_CUSTOM_CALL_BYTES;
}

/* These return what is wrong, for the caller to free; or NULL. */
static char *add_term(const struct hook_planner *planner, struct hook_draft *draft,
		      const struct mw_term *term, unsigned position)
{
	struct mw_custom_hook *hook = &draft->plan.hook;
	struct mw_custom_value *value = &hook->values[hook->value_count];
	struct mw_operand operand = { .kind = MW_OPERAND_CONSTANT, .number = term->number };
	char *fault = term->kind == MW_TERM_NUMBER
			      ? NULL
			      : mw_params_locate(params_of(planner, draft), term, &operand);

	if (fault)
		return fault;
	if (operand.kind == MW_OPERAND_CONSTANT || operand.kind == MW_OPERAND_ADDRESS) {
		draft->plan.biased_values |=
			(uint8_t)((operand.kind == MW_OPERAND_ADDRESS) << hook->value_count);
		value->factor *= operand.number;
		return NULL;
	}

	int64_t offset = frame_offset(planner->abi, &operand);

	draft->reads_arguments = true;
	if (offset != (int16_t)offset)
		return mw_strdup("an argument lies too far up the stack");
	value->operands[position] =
		(struct mw_custom_operand){ (int16_t)offset,
					    (uint8_t)(WORD_BITS - operand.width_bytes * CHAR_BIT),
					    operand.is_signed };
	return NULL;
}

static char *add_value(const struct hook_planner *planner, struct hook_draft *draft,
		       const struct mw_expr *expr)
{
	struct mw_custom_hook *hook = &draft->plan.hook;

	if (hook->value_count == MW_CUSTOM_VALUES)
		return mw_format("its probes have more than %d values", MW_CUSTOM_VALUES);
	hook->values[hook->value_count] = (struct mw_custom_value){ .factor = 1 };
	for (unsigned i = 0; i < expr->count; i++) {
		char *fault = add_term(planner, draft, &expr->terms[i], i);

		if (fault)
			return fault;
	}
	draft->function.value_count = ++hook->value_count;
	return NULL;
}

/* Of several probes on one function, the first to name a value gives it. */
static char *add_probe_values(const struct hook_planner *planner, struct hook_draft *draft)
{
	struct mw_custom_function *function = &draft->function;

	for (size_t i = 0; i < MW_MAX_VALUES && planner->spec->names[i]; i++) {
		mw_string_id name = mw_stacks_add_string(planner->custom->feed->stacks,
							 planner->spec->names[i]);
		size_t at = 0;

		while (at < function->value_count && function->value_names[at] != name)
			at++;
		if (at < function->value_count)
			continue;

		char *fault = add_value(planner, draft, &planner->spec->values[i]);

		if (fault)
			return fault;
		function->value_names[at] = name;
	}
	return NULL;
}

static enum mw_custom_action action_of(const struct mw_spec *spec)
{
	switch (spec->kind) {
	case MW_SPEC_ALLOC:
		return MW_CUSTOM_ALLOCATE;
	case MW_SPEC_FREE:
		return MW_CUSTOM_RELEASE;
	case MW_SPEC_REALLOC:
		return MW_CUSTOM_RESIZE;
	case MW_SPEC_ARENA:
		return spec->names[MW_ROLE_ARENA] ? MW_CUSTOM_NOTE : MW_CUSTOM_NOTE_RESULT;
	default:
		return MW_CUSTOM_NOTE;
	}
}

static char *add_roles(const struct hook_planner *planner, struct hook_draft *draft)
{
	/* The order that enum mw_custom_action asks for. */
	static const enum mw_spec_role order[] = { MW_ROLE_SIZE, MW_ROLE_PTR, MW_ROLE_ARENA,
						   MW_ROLE_PARENT };
	struct mw_custom_hook *hook = &draft->plan.hook;
	uint64_t stack_bytes = 0;

	for (size_t i = 0; i < MW_COUNT(order); i++) {
		const struct mw_expr *expr = &planner->spec->values[order[i]];

		draft->function.value_of[order[i]] = (int8_t)(expr->count ? hook->value_count : -1);

		char *fault = expr->count ? add_value(planner, draft, expr) : NULL;

		if (fault)
			return fault;
	}
	draft->function.action = hook->action = action_of(planner->spec);
	if (hook->action < MW_CUSTOM_NOTE_RESULT)
		return NULL;
	if (mw_params_returns_no_address(params_of(planner, draft)))
		return mw_strdup("it does not return an address");

	bool is_exact = mw_params_stack_bytes(draft->params, &stack_bytes);

	if (stack_bytes >= (is_exact ? MW_CUSTOM_STACK_UNKNOWN : MW_CUSTOM_MAX_COPY))
		return mw_strdup("its arguments take too much of the stack");
	hook->stack_bytes = is_exact ? (uint16_t)stack_bytes : MW_CUSTOM_STACK_UNKNOWN;
	return NULL;
}

static void note_unreadable(const struct hook_planner *planner, const char *name, const char *fault)
{
	struct mw_custom_tally *tally = mw_custom_tally(planner->custom, planner->spec);

	if (!tally->unreadable++)
		tally->first_complaint = mw_format("%s: %s", name, fault);
	mw_custom_skip(planner->custom, planner->spec, name, fault);
}

static bool is_built_with_llvm(Elf *elf)
{
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = elf_strptr(elf, names, header.sh_name);
		const Elf_Data *text =
			name && strcmp(name, ".comment") == 0 ? elf_rawdata(at, NULL) : NULL;

		if (text && text->d_buf)
			return memmem(text->d_buf, text->d_size, "clang", strlen("clang")) ||
			       memmem(text->d_buf, text->d_size, "rustc", strlen("rustc"));
	}
	return false;
}

/* Unlike GCC, LLVM leaves no trace in the name of a local function whose arguments it has moved. */
static void doubt_arguments(struct hook_planner *planner, const struct hook_draft *draft,
			    const char *name)
{
	if (planner->has_doubted || !draft->reads_arguments ||
	    mw_params_are_described(draft->params) || draft->symbol->binding != STB_LOCAL)
		return;
	planner->has_doubted = true;
	if (is_built_with_llvm(mw_module_elf(planner->module->module)))
		mw_feed_warn(
			planner->custom->feed, 0, MW_WARN_UNSURE_ARGUMENTS,
			"%s is a local function with no debug information, whose unused or constant "
			"arguments LLVM may have dropped. Build with -g to be sure of argN.",
			name);
}

static bool fill(struct hook_planner *planner, struct hook_draft *draft, const char *name)
{
	MW_FREED char *fault = planner->spec->kind == MW_SPEC_PROBE
				       ? add_probe_values(planner, draft)
				       : add_roles(planner, draft);

	if (!fault)
		doubt_arguments(planner, draft, name);
	mw_params_free(draft->params);
	if (fault)
		note_unreadable(planner, name, fault);
	return !fault;
}

/* A function has one role, the first that it is given, and one probe with all the values. */
static void match_again(struct hook_planner *planner, struct mw_custom_plan *plan,
			const struct mw_elf_symbol *symbol, const char *name)
{
	struct mw_custom_function *function = &planner->custom->functions.items[plan->hook.id];
	struct hook_draft draft = { .function = *function, .plan = *plan, .symbol = symbol };

	if (planner->spec->kind != function->spec->kind)
		mw_custom_skip(planner->custom, planner->spec, name,
			       "an earlier option gave it another role");
	if (planner->spec->kind != MW_SPEC_PROBE || !fill(planner, &draft, name))
		return;
	*function = draft.function;
	*plan = draft.plan;
}

static const char *obstacle(const struct hook_planner *planner, struct hook_draft *draft)
{
	enum mw_patch_verdict verdict =
		mw_functions_plan(planner->functions, draft->symbol, &draft->plan.patch);

	if (verdict != MW_PATCH_OK)
		return mw_patch_reason(verdict);
	/* On aarch64 these take or keep values in x16 and x17, which a hook spends. */
	if (mw_text_starts(draft->symbol->name, "_dl_runtime_") ||
	    mw_text_starts(draft->symbol->name, "_dl_tlsdesc_"))
		return "the dynamic linker enters it by a convention of its own";
	if (planner->spec->kind == MW_SPEC_PROBE && strstr(draft->symbol->name, ".part."))
		return "this copy of it is a part that the compiler split off, which not every call reaches";
	if (planner->custom->functions.count == MAX_FUNCTIONS)
		return "too many functions are named";
	return NULL;
}

static bool is_plain(const struct mw_custom *custom, const struct mw_custom_function *function)
{
	enum mw_spec_kind kind = function->spec->kind;

	return function->value_count == 1 && !custom->has_one_arena &&
	       (kind == MW_SPEC_ALLOC || kind == MW_SPEC_FREE);
}

static bool has_plain_hook(const struct hook_draft *draft)
{
	const struct mw_custom_value *value = &draft->plan.hook.values[0];

	return draft->function.is_plain && !(draft->plan.hook.id >> MW_BRIEF_ID_BITS) &&
	       !draft->plan.biased_values && value->factor == 1 && value->operands[0].offset &&
	       !value->operands[1].offset;
}

static void plan_function(void *context, const struct mw_elf_symbol *symbol, const char *name)
{
	struct hook_planner *planner = context;
	struct mw_custom *custom = planner->custom;
	bool is_probe = planner->spec->kind == MW_SPEC_PROBE;
	struct mw_map *planned = is_probe ? &planner->probed : &planner->accounted;
	const struct mw_map_slot *earlier = mw_map_find(planned, symbol->addr);
	struct hook_draft draft = {
		.function = { .spec = planner->spec,
			      .module = planner->module,
			      .addr = symbol->addr,
			      .len_bytes = symbol->len_bytes },
		.plan = { .addr = symbol->addr, .hook.id = (uint32_t)custom->functions.count },
		.symbol = symbol,
	};

	mw_custom_tally(custom, planner->spec)->matched++;
	planner->module->matched[planner->spec - mw_specs_get(custom->specs, 0)]++;
	if (earlier) {
		match_again(planner, &planner->module->plans.items[earlier->number], symbol, name);
		return;
	}

	const char *reason = obstacle(planner, &draft);

	if (reason)
		mw_custom_skip(custom, planner->spec, name, reason);
	if (reason || !fill(planner, &draft, name))
		return;
	draft.function.is_plain = is_plain(custom, &draft.function);
	draft.plan.hook.is_plain = has_plain_hook(&draft);
	draft.function.name = mw_stacks_add_string(custom->feed->stacks, name);
	mw_map_put(planned, symbol->addr)->number = planner->module->plans.count;
	MW_VEC_PUSH(&planner->module->plans, draft.plan);
	MW_VEC_PUSH(&custom->functions, draft.function);
}

/* See agent/custom_unwind.c. `entry` holds an index into mw_custom_lookups until it is installed.
 */
static void plan_lookups(const struct hook_planner *planner)
{
	for (size_t i = 0; i < MW_CUSTOM_LOOKUPS; i++) {
		const struct mw_elf_symbol *symbol =
			mw_functions_find(planner->functions, mw_custom_lookups[i].symbol);
		struct mw_hook hook = { .entry = i, .style = MW_HOOK_ARGUMENTS, .permanent = true };

		if (!symbol)
			continue;

		enum mw_patch_verdict verdict =
			mw_functions_plan(planner->functions, symbol, &hook.patch);

		hook.addr = symbol->addr;
		if (verdict == MW_PATCH_OK)
			MW_VEC_PUSH(&planner->module->lookups, hook);
		else
			planner->module->lookup_failure = mw_patch_reason(verdict);
	}
}

/* Probes come last and so run first, where the caller is still the program's. */
static void plan_specs(struct hook_planner *planner, bool probes)
{
	for (size_t i = 0; i < mw_specs_count(planner->custom->specs); i++) {
		planner->spec = mw_specs_get(planner->custom->specs, i);
		if ((planner->spec->kind == MW_SPEC_PROBE) == probes)
			mw_functions_match(planner->functions, planner->spec->pattern,
					   plan_function, planner);
	}
}

void mw_custom_plan(struct mw_custom *custom, struct mw_custom_module *module)
{
	MW_SCOPED(mw_functions) functions = mw_functions_new(module->module);
	Elf *elf = mw_module_elf(module->module);
	GElf_Ehdr header;
	struct hook_planner planner = {
		.custom = custom,
		.module = module,
		.functions = functions,
		.dies = mw_die_index_new(module->module),
		.abi = elf && gelf_getehdr(elf, &header) ? mw_abi_of(header.e_machine) : NULL,
	};

	module->is_stripped = mw_functions_stripped(functions);
	if (mw_specs_allocate(custom->specs))
		plan_lookups(&planner);
	plan_specs(&planner, false);
	plan_specs(&planner, true);
	mw_die_index_free(planner.dies);
	mw_map_clear(&planner.probed);
	mw_map_clear(&planner.accounted);
}
