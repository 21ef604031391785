/* Takes a dump of a process that is not ours, by the gentlest method that is safe. */
#include "inspect/dump/holder.h"
#include "inspect/dump/live.h"
#include "trace/refusal.h"

static void map_code(struct mw_image *image, pid_t tid, const struct mw_vma *vma)
{
	const struct mw_code_range range = { .addr = vma->start,
					     .len_bytes = vma->end - vma->start,
					     .file_offset = vma->offset,
					     .fd = -1,
					     .path = *vma->name ? vma->name : NULL,
					     .device = vma->device,
					     .inode = vma->inode };

	if (vma->flags & MW_F_EXEC)
		mw_image_map(image, tid, &range);
}

struct mw_error *mw_dump_take(const struct mw_feed *feed, struct mw_modules *modules, pid_t pid,
			      struct mw_dump **result)
{
	struct mw_error *error = mw_refusal_check(pid, true);
	int refusal = 0;

	(void)feed;
	if (error)
		return error;

	struct mw_dump *dump = mw_live_dump_new(pid, MW_DUMP_STOPPED);

	mw_live_source_of(dump)->holder = mw_holder_new(dump, &refusal);
	if (refusal) {
		mw_dump_free(dump);
		return mw_refusal_explain(pid, refusal);
	}
	mw_live_dump_name_threads(dump);
	mw_live_dump_find_pages(dump);
	dump->image = mw_image_new(modules, pid);
	for (size_t i = 0; i < dump->maps.vmas.count; i++)
		map_code(dump->image, dump->memory.tid, &dump->maps.vmas.items[i]);
	*result = dump;
	return NULL;
}
