#include "findings/unseen_allocator.h"

#include <string.h>

#include "core/amount.h"
#include "core/memory_kinds.h"
#include "core/observed/slack.h"
#include "util/text.h"
#include "util/units.h"

/* Whether that file's own code asked the kernel for the memory, and not malloc on its behalf. */
static bool is_mapped_by(const struct mw_evidence *evidence, const struct mw_site *site,
			 const char *path)
{
	struct mw_stack_walk walk =
		mw_stack_walk_all(mw_frames_names(evidence->frames), site->stack);
	const struct mw_frame *wrapper = NULL;
	struct mw_stack_call step;

	if (mw_stacks_label(evidence->stacks, site->stack))
		return false;
	/* The innermost frame is libc's mmap or brk; sbrk stands before the second. */
	while (mw_stack_walk_next(&walk, &step)) {
		if (step.module && !strcmp(step.module, path))
			return true;
		if (wrapper && wrapper != step.frame &&
		    !(step.function && strstr(step.function, "sbrk")))
			return false;
		wrapper = step.frame;
	}
	return false;
}

static int64_t bytes_mapped_by(const struct mw_evidence *evidence,
			       const struct mw_observation *unseen)
{
	const struct mw_snapshot *snapshot = evidence->snapshot;
	const char *path = mw_stacks_string(evidence->stacks, unseen->detail);
	int64_t bytes = 0;

	for (size_t i = 0; i < snapshot->site_count; i++) {
		const struct mw_site *site = &snapshot->sites[i];

		if (site->metric == MW_RSS && site->at[MW_AT_PEAK] > 0 && !site->detail &&
		    site->process != MW_NO_PROCESS &&
		    snapshot->processes[site->process].pid == unseen->pid &&
		    is_mapped_by(evidence, site, path))
			mw_add(&bytes, site->at[MW_AT_PEAK]);
	}
	return bytes;
}

static char *remedy_for(const struct mw_evidence *evidence, const struct mw_observation *unseen,
			const char *file)
{
	if (!strcmp(mw_stacks_label(evidence->stacks, unseen->stack), "mimalloc") &&
	    (mw_text_starts(file, "python3") || mw_text_starts(file, "libpython3")))
		return mw_strdup(
			"These are Python's objects: --objects counts them, by the line that makes them.");
	if (unseen->values[MW_UNSEEN_IS_STRIPPED])
		return mw_format(
			"Use an unstripped %s or install its debug symbols, for --heap to count those blocks. --touched shows the code that fills them.",
			file);
	return mw_strdup(
		"Name the functions that wrap it with --alloc and --free. --touched shows the code that fills its blocks.");
}

void mw_find_unseen_allocator(const struct mw_evidence *evidence, mw_findings *findings)
{
	const struct mw_total *totals = evidence->snapshot->totals;
	const struct mw_observation *worst = NULL;
	int64_t worst_bytes = 0;

	for (const struct mw_observation *one = NULL;
	     (one = mw_evidence_next(evidence, MW_OBSERVED_UNSEEN_ALLOCATOR, one));) {
		int64_t bytes = one->detail && mw_stacks_label(evidence->stacks, one->stack)
					? bytes_mapped_by(evidence, one)
					: 0;

		if (bytes > worst_bytes) {
			worst = one;
			worst_bytes = bytes;
		}
	}
	/* A runtime may have an allocator built in, as Python has mimalloc, and map its own heap
	 * too. */
	mw_add(&worst_bytes, -MW_MAX(mw_evidence_kind_bytes(evidence, MW_FOOTPRINT,
							    MW_KIND_RUNTIME_HEAP, MW_AT_PEAK),
				     0));
	/* With --objects, the blocks of a free-threaded Python's mimalloc are counted after all. */
	if (!worst || !mw_is_notable(worst_bytes, totals[MW_FOOTPRINT].at[MW_AT_PEAK]) ||
	    totals[MW_HEAP].at[MW_AT_PEAK] > totals[MW_FOOTPRINT].at[MW_AT_PEAK] - worst_bytes / 2)
		return;

	const char *file = mw_text_basename(mw_stacks_string(evidence->stacks, worst->detail));

	MW_VEC_PUSH(
		findings,
		(struct mw_finding){
			.kind = "unseen-allocator",
			.bytes = worst_bytes,
			.text = mw_format(
				"%s is in no figure of the heap: it was mapped by %s, which has %s built in, with no names to hook.",
				mw_show_size(worst_bytes).text, file,
				mw_stacks_label(evidence->stacks, worst->stack)),
			.remedy = remedy_for(evidence, worst, file),
			.pid = worst->pid,
		});
}
