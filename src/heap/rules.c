#include "heap/rules.h"

#include "unwind/code.h"
#include "unwind/walk.h"
#include "util/alloc.h"

#define ENTRIES (1U << MW_RULE_BITS)
#define MAX_RULES (ENTRIES / 4 * 3)
#define MAX_SAVED 256
#define FIRST_SHIFT 8
#define SHIFT_STEP 2
#define SPARSENESS 4 /* Entries for each rule, at least, until the whole table is in use. */
#define MAX_CFA_OFFSET (INT32_MAX >> MW_PACKED_CFA_SHIFT)

static void set_shift(struct mw_rules *rules, uint32_t shift)
{
	rules->shift = shift;
	MW_STORE(rules->shared->rule_shift, shift, RELAXED);
}

void mw_rules_init(struct mw_rules *rules, struct mw_shared_memory *shared)
{
	*rules = (struct mw_rules){ .shared = shared };
	set_shift(rules, FIRST_SHIFT);
}

void mw_rules_release(struct mw_rules *rules)
{
	mw_map_clear(&rules->packed);
	mw_map_clear(&rules->taken);
	*rules = (struct mw_rules){ 0 };
}

static bool fits(int32_t offset, int32_t most)
{
	return offset >= -most && offset <= most;
}

static uint64_t pack(const struct mw_rule *rule)
{
	uint64_t flags = MW_PACKED_VALID | (rule->guessed ? MW_PACKED_GUESSED : 0);

	if (rule->kind == MW_RULE_END)
		return flags | MW_PACKED_END;
	if (rule->is_script || rule->switches_stacks)
		return flags | MW_PACKED_TRACER_ONLY | MW_PACKED_SCRIPT;
	if ((rule->kind == MW_RULE_FULL && !rule->realigned) || !rule->ra_offset ||
	    !fits(rule->cfa_offset, MAX_CFA_OFFSET) || !fits(rule->ra_offset, INT16_MAX) ||
	    !fits(rule->fp_offset, INT16_MAX))
		return flags | MW_PACKED_TRACER_ONLY;
	if (rule->kind != MW_RULE_SP)
		flags |= MW_PACKED_FROM_FP | (rule->realigned ? MW_PACKED_REALIGNED : 0);
	return flags | (uint32_t)rule->cfa_offset << MW_PACKED_CFA_SHIFT |
	       (uint64_t)(uint16_t)rule->ra_offset << MW_PACKED_RA_SHIFT |
	       (uint64_t)(uint16_t)rule->fp_offset << MW_PACKED_FP_SHIFT;
}

/* A reader that is under way only fails to find a rule, and asks again. */
static void empty_table(struct mw_rules *rules)
{
	MW_MAP_FOREACH (slot, &rules->taken)
		MW_STORE(rules->shared->rules[slot->key].rule, 0, RELAXED);
	mw_map_clear(&rules->taken);
}

static void clear(struct mw_rules *rules)
{
	empty_table(rules);
	mw_map_clear(&rules->packed);
}

static void write_entry(struct mw_rules *rules, uint64_t pc, uint64_t packed)
{
	uint32_t at = mw_rule_home(pc, rules->shift);

	while (mw_map_find(&rules->taken, at))
		at = (at + 1) % ENTRIES;
	mw_map_put(&rules->taken, at);
	MW_STORE(rules->shared->rules[at].check, pc ^ packed, RELAXED);
	MW_STORE(rules->shared->rules[at].rule, packed, RELEASE);
}

static void spread(struct mw_rules *rules)
{
	empty_table(rules);
	set_shift(rules, rules->shift - SHIFT_STEP);
	MW_MAP_FOREACH (slot, &rules->packed)
		write_entry(rules, slot->key, slot->number);
}

/* pc is a return address. The first rule for it stays. */
static void publish(struct mw_rules *rules, uint64_t pc, uint64_t packed)
{
	if (mw_map_find(&rules->packed, pc))
		return;
	if (rules->packed.count == MAX_RULES) {
		clear(rules);
		rules->overflowed = true;
	}
	if (rules->shift && rules->packed.count == (ENTRIES >> rules->shift) / SPARSENESS)
		spread(rules);
	rules->lowest_pc = rules->packed.count ? MW_MIN(rules->lowest_pc, pc) : pc;
	rules->highest_pc = MW_MAX(rules->highest_pc, pc);
	mw_map_put(&rules->packed, pc)->number = packed;
	write_entry(rules, pc, packed);
}

/* Of scripts' frames the agent needs only the first, at which it gets stuck. */
static void learn(void *context, uint64_t pc, const struct mw_rule *rule)
{
	struct mw_rules *rules = context;

	rules->has_stack_switch |= rule->switches_stacks;
	if (!rule->is_script)
		publish(rules, pc + 1, pack(rule));
}

mw_stack_id mw_rules_answer(struct mw_rules *rules, struct mw_image *image, pid_t tid,
			    const struct mw_unwind_request *request, struct mw_trail *trail)
{
	const struct mw_arch *arch = mw_arch_native();
	struct mw_regs regs = { .arch = arch,
				.pc = request->pc,
				.known = 1U << arch->dwarf_sp | 1U << arch->dwarf_fp };
	struct mw_walk walk = { .regs = &regs,
				.pc_is_return = true,
				.copy = request->copy,
				.copy_addr = request->sp,
				.copy_bytes = request->copy_bytes,
				.tid = request->copy_bytes ? 0 : tid,
				.calls = request->calls,
				.trail = trail,
				.learn = request->is_outer ? NULL : learn,
				.context = rules };
	struct mw_rule stuck = { .kind = MW_RULE_END, .guessed = true };

	regs.dwarf[arch->dwarf_sp] = request->sp;
	regs.dwarf[arch->dwarf_fp] = request->fp;

	mw_stack_id stack = mw_image_walk(image, &walk);

	/* Our walk may have ended sooner than the agent's, which must not ask the same again. */
	if (mw_image_code_at(image, request->stuck_pc - 1))
		stuck = mw_image_rule(image, request->stuck_pc - 1);
	publish(rules, request->stuck_pc, pack(&stuck));
	return stack;
}

void mw_rules_save(const struct mw_rules *rules, struct mw_map *saved)
{
	if (rules->packed.count > MAX_SAVED)
		return;
	MW_MAP_FOREACH (slot, &rules->packed)
		if (saved->count < MAX_SAVED &&
		    !(slot->number & (MW_PACKED_TRACER_ONLY | MW_PACKED_GUESSED)))
			mw_map_put(saved, slot->key)->number = slot->number;
}

void mw_rules_restore(struct mw_rules *rules, struct mw_image *image, const struct mw_map *saved)
{
	MW_MAP_FOREACH (slot, saved) {
		const struct mw_code *code = mw_image_code_at(image, slot->key - 1);

		if (!code || !code->module)
			continue;

		const struct mw_rule rule = mw_image_rule(image, slot->key - 1);

		if (pack(&rule) == slot->number)
			publish(rules, slot->key, slot->number);
	}
}

bool mw_rules_forget(struct mw_rules *rules, uint64_t addr, uint64_t len_bytes)
{
	if (rules->overflowed) {
		clear(rules);
		rules->overflowed = false;
		return true;
	}
	if (!rules->packed.count || addr > rules->highest_pc || addr + len_bytes < rules->lowest_pc)
		return false;
	MW_MAP_FOREACH (slot, &rules->packed) {
		if (slot->key - 1 - addr < len_bytes) {
			clear(rules);
			return true;
		}
	}
	return false;
}
