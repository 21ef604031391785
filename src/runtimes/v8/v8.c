/* All of V8's frames are chained by the frame pointer, those of its builtins too. */
#include "runtimes/v8/v8.h"

#include "runtimes/v8/frames.h"
#include "util/alloc.h"

/* On arm64 the entry from C++ saves 18 registers above its frame pointer and return address. */
#define ARM64_ENTRY_SAVED_BYTES (UINT64_C(18) * MW_V8_WORD)
#define MAX_FRAME_BYTES (UINT64_C(16) << 20)

struct v8 {
	struct mw_v8_frames frames;
	struct mw_v8_range loaded; /* The file's segments. */
	struct mw_v8_range collector;
};

static struct mw_v8_range loaded_range(Elf *elf)
{
	struct mw_v8_range range = { UINT64_MAX, 0 };
	GElf_Phdr segment;

	for (size_t next = 0; mw_elf_next_segment(elf, PT_LOAD, &next, &segment);) {
		range.start = MW_MIN(range.start, segment.p_vaddr);
		range.end = MW_MAX(range.end, segment.p_vaddr + segment.p_memsz);
	}
	return range;
}

/* V8 may map its builtins again, near the code of each isolate. No header precedes those. */
static bool is_whole_file(const struct mw_runtime_file *file, struct mw_memory memory,
			  uint64_t start)
{
	const struct mw_bytes expected = mw_elf_loaded(mw_module_elf(file->module), start);
	uint8_t found[offsetof(Elf64_Ehdr, e_shoff)];

	return expected.len >= sizeof(found) &&
	       mw_memory_read(memory, file->bias + start, found, sizeof(found)) &&
	       memcmp(found, expected.data, sizeof(found)) == 0;
}

static void *open_v8(const struct mw_runtime_file *file, struct mw_memory memory)
{
	if (!mw_module_intact(file->module))
		return NULL;

	const struct mw_v8_range loaded = loaded_range(mw_module_elf(file->module));
	struct mw_v8_layout layout;

	if (!is_whole_file(file, memory, loaded.start))
		return NULL;
	if (!mw_v8_layout_read(&layout, file->module)) {
		mw_feed_warn(file->feed, file->pid, MW_WARN_NO_SCRIPT_FRAMES,
			     "Stacks have no JavaScript frames: %s has a build of V8 %d.%d whose "
			     "layout is not known. The usual builds of Node 18, 20, 22 and 24 are.",
			     mw_module_path(file->module), layout.major, layout.minor);
		return NULL;
	}

	struct v8 *v8 = mw_alloc(1, sizeof(*v8));

	v8->frames.file = *file;
	v8->frames.heap.layout = layout;
	v8->loaded = loaded;
	return v8;
}

static void close_v8(void *state)
{
	struct v8 *v8 = state;

	mw_v8_frames_release(&v8->frames);
	free(v8);
}

/*
 * In a trail, the address of bytecode or machine code stands for its function. Only a full
 * collection moves or frees those, and it always calls malloc. So its frame is one to ask us about.
 */
static bool start_trails(void *state)
{
	struct v8 *v8 = state;

	v8->collector = mw_v8_find_collector(&v8->frames.heap.layout);
	return v8->collector.end > v8->collector.start;
}

static bool runs_scripts_at(void *state, uint64_t pc)
{
	const struct v8 *v8 = state;
	const uint64_t addr = pc - v8->frames.file.bias;

	return mw_v8_range_has(v8->frames.heap.layout.builtins, addr) ||
	       mw_v8_range_has(v8->collector, addr) || !mw_v8_range_has(v8->loaded, addr);
}

static enum mw_script_outcome step_v8(void *state, struct mw_script_step *step)
{
	struct v8 *v8 = state;
	const struct mw_v8_layout *layout = &v8->frames.heap.layout;
	struct mw_regs *regs = step->regs;
	const struct mw_arch *arch = regs->arch;
	const uint64_t addr = regs->pc - step->pc_is_return - v8->frames.file.bias;
	const uint64_t fp = regs->dwarf[arch->dwarf_fp];
	const uint64_t marker_addr = fp + (uint64_t)layout->constants.fp_marker;
	uint64_t caller_sp = fp + UINT64_C(2) * MW_V8_WORD;
	uint64_t caller_fp = 0;
	uint64_t marker = 0;

	if (mw_v8_range_has(v8->collector, addr)) {
		mw_trail_mark_collecting(step->trail);
		return MW_SCRIPT_BY_RULE;
	}
	mw_trail_guess_fp(step->trail, regs);
	/* While V8 deoptimizes a frame, fp points below the stack, at what is left of it. */
	if (!(regs->known >> arch->dwarf_fp & 1) || fp % MW_V8_WORD ||
	    fp - regs->dwarf[arch->dwarf_sp] > MAX_FRAME_BYTES) {
		regs->pc = 0;
		return MW_SCRIPT_STEPPED;
	}
	/* A function's frame has its context there, and any other has twice its type. */
	step->peek_stack(step->stack, marker_addr, &marker);
	if (marker & MW_V8_HEAP_TAG)
		mw_v8_frames_name(&v8->frames, step, fp, mw_v8_range_has(layout->builtins, addr));
	else
		mw_trail_add(step->trail, marker_addr, marker);
	if (arch == &mw_arch_aarch64 && marker == 2 * (uint64_t)layout->constants.entry_frame)
		caller_sp += ARM64_ENTRY_SAVED_BYTES;

	if (!step->peek_stack(step->stack, fp, &caller_fp) ||
	    !step->read_stack(step->stack, fp + MW_V8_WORD, &regs->pc))
		regs->pc = 0;
	mw_trail_restore_fp(step->trail, fp, caller_fp);
	regs->dwarf[arch->dwarf_sp] = caller_sp;
	regs->dwarf[arch->dwarf_fp] = caller_fp;
	regs->known = 1U << arch->dwarf_sp | 1U << arch->dwarf_fp;
	return MW_SCRIPT_STEPPED;
}

const struct mw_runtime mw_v8_runtime = {
	.marker = "v8dbg_SmiTag",
	.open = open_v8,
	.close = close_v8,
	.runs_scripts_at = runs_scripts_at,
	.step = step_v8,
	.start_trails = start_trails,
};
