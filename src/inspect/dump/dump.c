#include "inspect/dump/dump.h"

#include <string.h>

#include "inspect/dump/source.h"
#include "unwind/whole.h"

void mw_runs_append(mw_ranges *runs, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	if (runs->count && runs->items[runs->count - 1].end == start)
		runs->items[runs->count - 1].end = end;
	else
		MW_VEC_PUSH(runs, (struct mw_range){ start, end });
}

static int by_start(const void *left, const void *right)
{
	const struct mw_range *one = left;
	const struct mw_range *other = right;

	return (one->start > other->start) - (one->start < other->start);
}

void mw_runs_normalize(mw_ranges *runs)
{
	size_t last = 0;

	if (!runs->count)
		return;
	qsort(runs->items, runs->count, sizeof(*runs->items), by_start);
	for (size_t i = 1; i < runs->count; i++) {
		if (runs->items[i].start > runs->items[last].end)
			runs->items[++last] = runs->items[i];
		else
			runs->items[last].end = MW_MAX(runs->items[last].end, runs->items[i].end);
	}
	runs->count = last + 1;
}

size_t mw_runs_first_ending_after(const mw_ranges *runs, uint64_t addr)
{
	return MW_FIRST_ABOVE(runs->items, runs->count, end, addr);
}

/* It joins nothing: a caller may keep the runs of neighbouring ranges apart. */
void mw_runs_append_within(mw_ranges *runs, const mw_ranges *from, struct mw_range range)
{
	if (range.start >= range.end)
		return;
	for (size_t i = mw_runs_first_ending_after(from, range.start);
	     i < from->count && from->items[i].start < range.end; i++)
		MW_VEC_PUSH(runs, (struct mw_range){ MW_MAX(from->items[i].start, range.start),
						     MW_MIN(from->items[i].end, range.end) });
}

void mw_dump_thread_set_regs(struct mw_dump_thread *thread, const struct mw_regset *regset)
{
	mw_regset_to_regs(regset, &thread->regs);
	if (regset->arch->thread_pointer_slot)
		thread->thread_pointer = regset->word[regset->arch->thread_pointer_slot];
	for (unsigned i = 0; i < regset->arch->regset_words; i++)
		MW_VEC_PUSH(&thread->words, mw_regset_get(regset, i));
}

void mw_dump_thread_add_vectors(struct mw_dump_thread *thread, unsigned type, const void *bytes,
				size_t len_bytes)
{
	const struct mw_arch *arch = thread->regs.arch;

	for (size_t i = 0; arch && i < MW_COUNT(arch->vector_regsets); i++) {
		const struct mw_vector_regset *set = &arch->vector_regsets[i];
		size_t end = set->type == type ? MW_MIN(set->end_bytes, len_bytes) : 0;
		uint64_t word = 0;

		for (size_t at = set->start_bytes; at + sizeof(word) <= end; at += sizeof(word)) {
			memcpy(&word, (const char *)bytes + at, sizeof(word));
			if (word)
				MW_VEC_PUSH(&thread->words, word);
		}
	}
}

void mw_dump_drop_threads(struct mw_dump *dump)
{
	for (size_t i = 0; i < dump->threads.count; i++)
		MW_VEC_FREE(&dump->threads.items[i].words);
	MW_VEC_FREE(&dump->threads);
}

struct mw_error *mw_dump_check(const struct mw_dump *dump)
{
	return dump->source->check ? dump->source->check(dump) : NULL;
}

void mw_dump_free(struct mw_dump *dump)
{
	if (!dump)
		return;

	struct mw_dump_source *source = dump->source;

	if (!source->borrows_image)
		mw_image_free(dump->image);
	MW_VEC_FREE(&source->with_data);
	MW_VEC_FREE(&source->resident);
	source->destroy(source);
	mw_dump_drop_threads(dump);
	mw_proc_maps_release(&dump->maps);
	MW_VEC_FREE(&dump->missing);
	MW_VEC_FREE(&dump->epoll_words);
	free(dump);
}

void mw_dump_pages(const struct mw_dump *dump, struct mw_range range, enum mw_dump_pages which,
		   mw_ranges *runs)
{
	const struct mw_dump_source *source = dump->source;

	mw_runs_append_within(
		runs, which == MW_PAGES_RESIDENT ? &source->resident : &source->with_data, range);
}

/* A page may fail although it is listed: a guard region passes for a swapped page. */
static void read_run(const struct mw_dump *dump, uint64_t at, uint64_t end, char *out)
{
	while (at < end) {
		size_t done = mw_memory_read_some(dump->memory, at, out, end - at);

		if (!done) {
			done = MW_MIN(end - at, dump->page_bytes - at % dump->page_bytes);
			memset(out, 0, done);
		}
		at += done;
		out += done;
	}
}

void mw_dump_read(const struct mw_dump *dump, struct mw_range range, void *out)
{
	const mw_ranges *runs = &dump->source->with_data;
	char *bytes = out;
	uint64_t at = range.start;

	for (size_t i = mw_runs_first_ending_after(runs, at);
	     at < range.end && i < runs->count && runs->items[i].start < range.end; i++) {
		uint64_t start = MW_MAX(runs->items[i].start, at);

		memset(bytes + (at - range.start), 0, start - at);
		at = MW_MIN(runs->items[i].end, range.end);
		read_run(dump, start, at, bytes + (start - range.start));
	}
	if (at < range.end)
		memset(bytes + (at - range.start), 0, range.end - at);
}

void mw_dump_unwind(const struct mw_dump *dump, const struct mw_dump_thread *thread,
		    mw_unwound_frames *frames)
{
	frames->count = 0;
	if (thread->regs.arch)
		mw_image_walk_whole(dump->image, &thread->regs, dump->memory, frames);
}
