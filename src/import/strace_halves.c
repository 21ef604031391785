#include "import/strace_halves.h"

static void free_half(struct mw_strace_half *half)
{
	if (half)
		free(half->text.text);
	free(half);
}

void mw_strace_halves_clear(struct mw_strace_halves *halves)
{
	MW_MAP_FOREACH (slot, &halves->by_tid)
		free_half(slot->pointer);
	mw_map_clear(&halves->by_tid);
	free_half(halves->spare);
	halves->spare = NULL;
}

static struct mw_strace_half *half_of(const struct mw_strace_halves *halves, int32_t tid)
{
	return mw_map_pointer(&halves->by_tid, (uint64_t)tid);
}

void mw_strace_halves_end(struct mw_strace_halves *halves, int32_t tid)
{
	struct mw_strace_half *half = half_of(halves, tid);

	if (!half)
		return;
	mw_map_remove(&halves->by_tid, (uint64_t)tid);
	if (half->mark)
		mw_strace_queue_remove(halves->queue, half->mark);
	free_half(halves->spare);
	halves->spare = half;
}

void mw_strace_halves_begin(struct mw_strace_halves *halves, struct mw_slice text,
			    const struct mw_strace_line *line, enum mw_strace_kind kind,
			    uint64_t time_ns)
{
	int32_t tid = line->tid;

	mw_strace_halves_end(halves, tid);

	struct mw_strace_half *half = halves->spare ? halves->spare : mw_alloc(1, sizeof(*half));

	halves->spare = NULL;
	mw_map_put(&halves->by_tid, (uint64_t)tid)->pointer = half;
	half->tid = tid;
	half->kind = kind;
	half->text.len = 0;
	mw_chars_add(&half->text, (struct mw_slice){ text.at, line->body.end });
	half->body_at = (size_t)(line->body.at - text.at);
	if (kind == MW_STRACE_CLONE || kind == MW_STRACE_MUNMAP || kind == MW_STRACE_MREMAP) {
		mw_strace_queue_mark(halves->queue, &half->mark);
		half->mark->time_ns = time_ns;
	}
}

struct mw_strace_half *mw_strace_halves_find(const struct mw_strace_halves *halves, int32_t tid,
					     enum mw_strace_kind kind)
{
	struct mw_strace_half *half = half_of(halves, tid);

	/* On stderr a task gains or loses its id between the halves when others come or go. */
	if (!half && halves->by_tid.count == 1 && (!tid || kind == MW_STRACE_EXEC))
		half = mw_map_next(&halves->by_tid, NULL)->pointer;
	if (!half)
		half = half_of(halves, 0);
	return half && half->kind == kind ? half : NULL;
}

void mw_strace_halves_rename(struct mw_strace_halves *halves, int32_t old_tid, int32_t tid)
{
	mw_strace_halves_end(halves, tid);

	struct mw_strace_half *half = half_of(halves, old_tid);

	if (!half)
		return;
	mw_map_remove(&halves->by_tid, (uint64_t)old_tid);
	mw_map_put(&halves->by_tid, (uint64_t)tid)->pointer = half;
	half->tid = tid;
}
