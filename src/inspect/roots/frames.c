/*
 * Whose a word of a stack or a register is. A callee that wants a register saves its caller's value
 * in its own frame, so that value belongs to the next frame out that has saved the register too.
 */
#include <dwarf.h>
#include <string.h>

#include "inspect/roots/state.h"
#include "symbols/demangle.h"
#include "util/text.h"

/* From _exit to exit. */
#define MAX_EXIT_FRAMES 2
#define MAX_EXIT_FRAME_BYTES 4096

/* Where each register's value for the caller is, by DWARF number; 0 if it was not saved. */
struct saves {
	uint64_t addr[MW_DWARF_REGS];
};

static Dwarf_Frame *row_at(const struct mw_roots *roots, uint64_t pc)
{
	struct mw_root_file *file = mw_root_file_at(roots, pc);
	Dwarf_Frame *row = NULL;

	if (file && !file->has_opened_cfi) {
		file->has_opened_cfi = true;
		file->cfi = dwarf_getcfi_elf(mw_module_elf(file->module));
	}
	return file && file->cfi && dwarf_cfi_addrframe(file->cfi, pc - file->bias, &row) == 0
		       ? row
		       : NULL;
}

static struct saves saves_of(const struct mw_roots *roots, const mw_unwound_frames *frames,
			     size_t index)
{
	MW_FREED Dwarf_Frame *row = row_at(roots, mw_unwound_pc(&frames->items[index]));
	struct saves saves = { 0 };

	for (int number = 0; row && index + 1 < frames->count && number < MW_DWARF_REGS; number++) {
		Dwarf_Op room[3];
		Dwarf_Op *ops = NULL;
		size_t count = 0;

		if (dwarf_frame_register(row, number, room, &ops, &count) == 0 && count == 2 &&
		    ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
			saves.addr[number] = frames->items[index + 1].sp + ops[1].number;
	}
	return saves;
}

/* The first frame from `from` outwards that uses the register. */
static bool find_user(const struct mw_roots *roots, size_t thread, size_t from, unsigned number,
		      struct mw_frame_slot *slot)
{
	const mw_unwound_frames *frames = &roots->threads[thread].frames;

	for (size_t i = from; i < frames->count; i++) {
		if (saves_of(roots, frames, i).addr[number]) {
			*slot = (struct mw_frame_slot){ thread, i, .dwarf_number = number };
			return true;
		}
	}
	return false;
}

bool mw_root_frame_slot(struct mw_roots *roots, struct mw_root_word word,
			struct mw_frame_slot *slot)
{
	if (!word.addr)
		return word.thread < roots->thread_count && word.named_register &&
		       find_user(roots, word.thread, 0, word.named_register - 1U, slot);

	const struct mw_root_area *area = mw_root_area_at(roots, word.addr);

	if (!area || area->kind != MW_AREA_FRAME)
		return false;

	const struct saves saves =
		saves_of(roots, &roots->threads[area->thread].frames, area->frame);

	for (unsigned number = 0; number < MW_DWARF_REGS; number++)
		if (saves.addr[number] == word.addr &&
		    find_user(roots, area->thread, area->frame + 1, number, slot))
			return true;
	*slot = (struct mw_frame_slot){ area->thread, area->frame, .addr = word.addr };
	return true;
}

char *mw_root_frame_name(struct mw_roots *roots, size_t thread, size_t frame)
{
	const mw_unwound_frames *frames = &roots->threads[thread].frames;

	/* The agent's frames are part of the call that it was diverted from. */
	while (!frames->items[frame].frame && frame + 1 < frames->count)
		frame++;

	const uint64_t pc = mw_unwound_pc(&frames->items[frame]);
	struct mw_root_file *file = mw_root_file_at(roots, pc);

	if (!file)
		return mw_strdup("a frame of generated code");
	if (!file->is_indexed) {
		file->is_indexed = true;
		mw_symbols_index(mw_module_view(file->module), &file->functions);
	}

	const struct mw_span *function = mw_spans_find(&file->functions, pc - file->bias);

	return function
		       ? mw_demangle(function->name)
		       : mw_format("a frame of %s", mw_text_basename(mw_module_path(file->module)));
}

static bool is_named(struct mw_roots *roots, size_t thread, size_t frame, const char *one,
		     const char *other)
{
	MW_FREED char *name = mw_root_frame_name(roots, thread, frame);

	return !strcmp(name, one) || !strcmp(name, other);
}

/* Without one, nothing tells which registers a frame uses or has saved. */
static bool has_tables(const struct mw_roots *roots, const mw_unwound_frames *frames)
{
	for (size_t i = 0; i < frames->count; i++) {
		MW_FREED Dwarf_Frame *row = row_at(roots, mw_unwound_pc(&frames->items[i]));

		if (!row)
			return false;
	}
	return true;
}

static void add_all_but_saves(struct mw_roots *roots, const mw_unwound_frames *frames, size_t index)
{
	const struct saves saves = saves_of(roots, frames, index);

	if (frames->items[index + 1].sp - frames->items[index].sp > MAX_EXIT_FRAME_BYTES)
		return;
	for (uint64_t addr = frames->items[index].sp; addr < frames->items[index + 1].sp;
	     addr += MW_ROOT_WORD_BYTES) {
		bool is_saved = false;

		for (unsigned number = 0; number < MW_DWARF_REGS; number++)
			is_saved |= saves.addr[number] == addr;
		if (!is_saved)
			MW_VEC_PUSH(&roots->dead,
				    (struct mw_range){ addr, addr + MW_ROOT_WORD_BYTES });
	}
}

/* exit's frames lie where main's did, and what they have not written over would hide its leaks. */
void mw_root_exit_find(struct mw_roots *roots, size_t thread)
{
	const mw_unwound_frames *frames = &roots->threads[thread].frames;
	size_t last = 0;

	if (!frames->count || !is_named(roots, thread, 0, "_exit", "_Exit"))
		return;
	MW_VEC_PUSH(&roots->dead, (struct mw_range){ frames->items[0].sp - MW_RED_ZONE_BYTES,
						     frames->items[0].sp });
	if (frames->count < 2 || !has_tables(roots, frames))
		return;
	for (size_t i = 1; i <= MAX_EXIT_FRAMES && i + 1 < frames->count; i++)
		last = is_named(roots, thread, i, "exit", "quick_exit") ? i : last;
	roots->threads[thread].is_exiting = true;
	for (size_t i = 0; i <= last; i++)
		add_all_but_saves(roots, frames, i);
}
