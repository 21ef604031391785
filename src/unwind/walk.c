#include "unwind/walk.h"

#include <fcntl.h>

#include "unwind/row.h"
#include "unwind/sigframe.h"
#include "unwind/state.h"

#define LEAST_FETCH_BYTES 1024
#define FETCH_DECAY 16
#define BUSY_WALKS 128
#define MAX_AGENT_FRAMES 16

/* Until a thread has told us better: arm64 gives programs 48 bits of address unless they ask. */
#define DEFAULT_SIGNATURE_MASK (~UINT64_C(0) << 48)

enum step {
	STEP_DONE,
	STEP_END,
	STEP_NEEDS_ROWS /* It may succeed if every register is followed from the start. */
};

static bool find_cfa(const struct mw_cursor *cursor, const struct mw_rule *rule, uint64_t *cfa)
{
	const struct mw_regs *regs = &cursor->regs;
	unsigned base = rule->kind == MW_RULE_SP ? regs->arch->dwarf_sp : regs->arch->dwarf_fp;
	int64_t offset = rule->cfa_offset;

	/* A function that saves the frame pointer also points it at where it did so. */
	if (cursor->sp_is_vague && rule->kind == MW_RULE_SP) {
		if (!rule->fp_offset)
			return false;
		base = regs->arch->dwarf_fp;
		offset = -(int64_t)rule->fp_offset;
	}
	if (base == regs->arch->dwarf_fp && rule->guessed)
		mw_trail_guess_fp(cursor->trail, regs);
	else if (base == regs->arch->dwarf_fp)
		mw_trail_use_fp(cursor->trail);
	*cfa = regs->dwarf[base] + (uint64_t)offset;
	return mw_regs_have(regs, base);
}

/* Follows only the pc and the stack and frame pointers. */
static bool step_by_rule(struct mw_cursor *cursor, const struct mw_rule *rule)
{
	struct mw_regs *regs = &cursor->regs;
	const struct mw_arch *arch = regs->arch;
	uint64_t sp = regs->dwarf[arch->dwarf_sp];
	uint64_t fp = regs->dwarf[arch->dwarf_fp];
	bool has_fp = mw_regs_have(regs, arch->dwarf_fp);
	uint64_t cfa = 0;
	uint64_t pc = 0;

	if (!find_cfa(cursor, rule, &cfa))
		return false;
	if (rule->kind == MW_RULE_FP && (!fp || fp % arch->word_bytes))
		return false;
	/* Only a frame pointer leads to another stack, and only a leaf can have no frame. */
	if (cfa == sp && cursor->pc_is_return)
		return false;

	uint64_t fp_addr = cfa + (uint64_t)rule->fp_offset;

	/* In an epilogue it has been popped, though the table may not say so. */
	if (rule->fp_offset && (rule->kind == MW_RULE_FP || fp_addr >= sp)) {
		has_fp = mw_cursor_peek(cursor, fp_addr, &fp);
		mw_trail_restore_fp(cursor->trail, fp_addr, fp);
	}
	if (!rule->ra_offset && mw_regs_have(regs, arch->dwarf_ra))
		pc = regs->dwarf[arch->dwarf_ra];
	else if (!rule->ra_offset || !mw_cursor_read(cursor, cfa + (uint64_t)rule->ra_offset, &pc))
		return false;
	regs->pc = pc & ~regs->signature_mask;
	regs->known = 0;
	mw_regs_put(regs, arch->dwarf_sp, cfa);
	if (has_fp)
		mw_regs_put(regs, arch->dwarf_fp, fp);
	cursor->pc_is_return = true;
	cursor->sp_is_vague = rule->guessed && arch->has_link_register;
	return true;
}

static enum step step(struct mw_cursor *cursor, struct mw_pc_info *info, bool by_rows)
{
	bool is_full = info->rule.kind == MW_RULE_FULL;

	if (info->rule.kind == MW_RULE_END)
		return STEP_END;
	if (info->rule.switches_stacks && cursor->trail)
		cursor->trail->stack_mark = MW_OUTER_OTHER_STACK;
	if (is_full || by_rows)
		mw_trail_use_fp(cursor->trail);
	if (info->sigframe)
		return mw_sigframe_step(info->sigframe, cursor) ? STEP_DONE : STEP_END;

	Dwarf_Frame *row =
		is_full || (by_rows && !cursor->sp_is_vague) ? mw_pc_info_row(info) : NULL;

	if (row && mw_cursor_step_by_row(cursor, row))
		return STEP_DONE;
	if (row)
		return by_rows ? STEP_END : STEP_NEEDS_ROWS;
	return !is_full && step_by_rule(cursor, &info->rule) ? STEP_DONE : STEP_END;
}

static uint64_t signature_mask(struct mw_modules *modules, const struct mw_regs *regs)
{
	if (regs->signature_mask)
		modules->signature_mask = regs->signature_mask;
	if (!regs->arch->signs_returns)
		return 0;
	return modules->signature_mask ? modules->signature_mask : DEFAULT_SIGNATURE_MASK;
}

static struct mw_memory memory_of(const struct mw_image *image, pid_t tid)
{
	struct mw_modules *modules = image->modules;

	if (!tid || (modules->busiest != image && ++modules->walks_elsewhere < BUSY_WALKS))
		return mw_memory_of(tid);
	modules->busiest_memory.tid = tid;
	if (modules->busiest != image) {
		mw_memory_close(&modules->busiest_memory);
		mw_memory_open(&modules->busiest_memory, O_RDONLY);
		modules->busiest = image;
	}
	modules->walks_elsewhere = 0;
	return modules->busiest_memory;
}

static void start(struct mw_cursor *cursor, struct mw_image *image, const struct mw_walk *walk)
{
	*cursor = (struct mw_cursor){
		.regs = *walk->regs,
		.pc_is_return = walk->pc_is_return,
		.window = walk->copy,
		.window_addr = walk->copy_addr,
		.window_bytes = walk->copy_bytes,
		.memory = memory_of(image, walk->tid),
		.buffer = image->modules->window,
		.fetch_bytes = MW_MAX(image->stack_bytes, LEAST_FETCH_BYTES),
		.trail = walk->trail,
	};
	if (walk->trail) {
		*walk->trail = (struct mw_trail){ .checks = walk->trail->checks };
		walk->trail->checks.count = 0;
		mw_trail_restore_fp(walk->trail, MW_OUTER_FP,
				    walk->regs->dwarf[walk->regs->arch->dwarf_fp]);
	}
	cursor->regs.signature_mask = signature_mask(image->modules, walk->regs);
	cursor->regs.pc &= ~cursor->regs.signature_mask;
}

/* The next read takes what this walk needed, or a little less than the last one took. */
static void note_reach(struct mw_image *image, const struct mw_walk *walk,
		       const struct mw_cursor *cursor)
{
	unsigned sp = walk->regs->arch->dwarf_sp;
	uint64_t reach = cursor->regs.dwarf[sp] - walk->regs->dwarf[sp];

	image->stack_bytes -= image->stack_bytes / FETCH_DECAY;
	if (reach <= MW_STACK_WINDOW_BYTES / 2)
		image->stack_bytes = MW_MAX(image->stack_bytes, reach);
	image->modules->stack_bytes = image->stack_bytes;
}

/* What a script's frame is called does not follow from its pc, so the agent has to ask. */
static const struct mw_rule script_rule = { .kind = MW_RULE_FULL, .is_script = true };

static void report_frame(const struct mw_walk *walk, const struct mw_cursor *cursor,
			 const struct mw_pc_info *info, bool is_script)
{
	const struct mw_regs *regs = &cursor->regs;

	if (walk->learn)
		walk->learn(walk->context, regs->pc - cursor->pc_is_return,
			    is_script ? &script_rule : &info->rule);
	if (walk->frames)
		MW_VEC_PUSH(walk->frames,
			    (struct mw_unwound_frame){ regs->pc, regs->dwarf[regs->arch->dwarf_sp],
						       info->frame, cursor->pc_is_return,
						       cursor->sp_is_vague });
}

static void add_frame(struct mw_modules *modules, mw_frame_id frame, size_t *count)
{
	if (frame && *count < modules->depth)
		modules->frames[(*count)++] = frame;
}

/* Of the frames from `first` up to `count`. */
static void note_place(struct mw_modules *modules, size_t first, size_t count,
		       struct mw_frame_place place)
{
	MW_VEC_RESERVE(&modules->places, count);
	while (first < count)
		modules->places.items[first++] = place;
}

static bool read_stack(void *cursor, uint64_t addr, uint64_t *word)
{
	return mw_cursor_read(cursor, addr, word);
}

static bool peek_stack(void *cursor, uint64_t addr, uint64_t *word)
{
	return mw_cursor_peek(cursor, addr, word);
}

/* Adds the calls that a runtime sees in the frame. True if it has also moved on to the caller. */
static bool add_script_calls(struct mw_image *image, const struct mw_image_runtime *loaded,
			     struct mw_cursor *cursor, const struct mw_pc_info *info, size_t *count)
{
	const bool is_generated =
		!mw_image_code_at(image, cursor->regs.pc - cursor->pc_is_return)->module;
	struct mw_script_step script = {
		.regs = &cursor->regs,
		.pc_is_return = cursor->pc_is_return,
		.memory = cursor->memory.tid ? cursor->memory : mw_memory_of(image->pid),
		.is_late = !cursor->memory.tid,
		.read_stack = read_stack,
		.peek_stack = peek_stack,
		.stack = cursor,
		.trail = cursor->trail,
	};
	enum mw_script_outcome outcome = loaded->runtime->step(loaded->state, &script);

	if (!loaded->keeps_trail)
		mw_trail_mark_incomplete(cursor->trail);
	for (size_t i = 0; i < script.frame_count; i++)
		add_frame(image->modules, script.frames[i], count);
	if (!script.frame_count || !is_generated)
		add_frame(image->modules, info->frame, count);
	if (outcome != MW_SCRIPT_STEPPED)
		return false;
	cursor->regs.pc &= ~cursor->regs.signature_mask;
	cursor->pc_is_return = true;
	cursor->sp_is_vague = false;
	return true;
}

/* Adds frames after the first *count. False if it has to be done again by rows. */
static bool collect(struct mw_image *image, const struct mw_walk *walk, bool by_rows, size_t *count)
{
	struct mw_modules *modules = image->modules;
	const bool wants_frames = walk->learn || walk->frames;
	struct mw_cursor cursor;
	enum step last = STEP_DONE;

	start(&cursor, image, walk);
	for (size_t left = modules->depth + MAX_AGENT_FRAMES - *count; left && last == STEP_DONE;
	     left--) {
		uint64_t pc = cursor.regs.pc - cursor.pc_is_return;
		struct mw_pc_info *info = mw_image_pc_info(image, pc);

		if (!info)
			break;

		const struct mw_image_runtime *runtime =
			image->runtimes.count ? mw_scripts_runtime_at(image, pc) : NULL;
		const struct mw_frame_place place = {
			pc, cursor.regs.dwarf[cursor.regs.arch->dwarf_sp]
		};
		const size_t first = *count;
		bool has_stepped = false;

		if (wants_frames)
			report_frame(walk, &cursor, info, runtime);
		if (runtime)
			has_stepped = add_script_calls(image, runtime, &cursor, info, count);
		else
			add_frame(modules, info->frame, count);
		if (image->runtimes.count)
			note_place(modules, first, *count, place);
		if (*count == modules->depth && !walk->learn)
			break;
		if (!has_stepped)
			last = step(&cursor, info, by_rows);
	}
	if (walk->tid)
		note_reach(image, walk, &cursor);
	return last != STEP_NEEDS_ROWS;
}

/* Adds frames after the first *count. False if it came upon garbage. */
static bool add_returns(struct mw_image *image, const uint64_t *returns, size_t return_count,
			size_t *count)
{
	struct mw_modules *modules = image->modules;

	for (size_t i = 0; i < return_count && *count < modules->depth; i++) {
		const uint64_t pc = (returns[i] & ~modules->signature_mask) - 1;
		const struct mw_pc_info *info = mw_image_pc_info(image, pc);

		if (!info)
			return false;
		if (!info->frame)
			continue;
		modules->frames[(*count)++] = info->frame;
		if (image->runtimes.count)
			note_place(modules, *count - 1, *count,
				   (struct mw_frame_place){ pc, i + 1 });
	}
	return true;
}

static mw_stack_id finish(struct mw_image *image, size_t count, struct mw_script_calls calls)
{
	const struct mw_modules *modules = image->modules;
	const struct mw_stack stack = { .frames = modules->frames, .depth = (uint32_t)count };

	if (calls.count && image->runtimes.count)
		return mw_merge(image, count, calls);
	if (!count)
		return mw_stacks_add_label(modules->feed->stacks, MW_LABEL_NO_STACK);
	return mw_stacks_add(modules->feed->stacks, &stack);
}

static void clear_frames(const struct mw_walk *walk)
{
	if (walk->frames)
		walk->frames->count = 0;
}

mw_stack_id mw_image_walk(struct mw_image *image, const struct mw_walk *walk)
{
	size_t inner = 0;
	bool sound = add_returns(image, walk->inner, walk->inner_count, &inner);
	size_t count = inner;
	struct mw_script_calls calls = walk->calls;

	if (image->runtimes.count)
		mw_scripts_open(image, mw_memory_of(walk->tid ? walk->tid : image->pid));
	if (walk->trail)
		mw_scripts_start_trails(image);
	clear_frames(walk);
	if (sound && !collect(image, walk, false, &count)) {
		clear_frames(walk);
		count = inner;
		collect(image, walk, true, &count);
	}
	if (!calls.count && walk->tid && walk->regs->thread_pointer)
		calls = mw_merge_read_calls(image, memory_of(image, walk->tid),
					    walk->regs->thread_pointer);
	return finish(image, count, calls);
}

mw_stack_id mw_image_unwind(struct mw_image *image, pid_t tid, const struct mw_regs *regs)
{
	const struct mw_walk walk = { .regs = regs, .tid = tid };

	/* An agent's reader keeps ids, and so chooses the moment itself. */
	if (!mw_image_has_agent(image))
		mw_image_limit_frames(image);
	return mw_image_walk(image, &walk);
}

mw_stack_id mw_image_intern_calls(struct mw_image *image, const uint64_t *returns, size_t count,
				  struct mw_script_calls calls)
{
	size_t added = 0;

	if (calls.count)
		mw_scripts_open(image, mw_memory_of(image->pid));
	add_returns(image, returns, count, &added);
	return finish(image, added, calls);
}

mw_stack_id mw_image_intern(struct mw_image *image, const uint64_t *returns, size_t count)
{
	return mw_image_intern_calls(image, returns, count, (struct mw_script_calls){ 0 });
}

mw_stack_id mw_image_intern_within(struct mw_image *image, const uint64_t *returns, size_t count,
				   mw_stack_id outer)
{
	struct mw_modules *modules = image->modules;
	const struct mw_stacks *stacks = modules->feed->stacks;
	size_t added = 0;

	if (add_returns(image, returns, count, &added) && outer &&
	    outer <= mw_stacks_count(stacks).stacks && !mw_stacks_label(stacks, outer)) {
		const struct mw_stack *stack = mw_stacks_get(stacks, outer);

		for (size_t i = 0; i < stack->depth; i++)
			add_frame(modules, stack->frames[i], &added);
	}
	return finish(image, added, (struct mw_script_calls){ 0 });
}

struct mw_rule mw_image_rule(struct mw_image *image, uint64_t pc)
{
	const struct mw_pc_info *info = mw_image_pc_info(image, pc);

	if (info && mw_scripts_runtime_at(image, pc))
		return script_rule;
	return info ? info->rule : (struct mw_rule){ .kind = MW_RULE_END };
}
