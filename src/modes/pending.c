/* Stands in for the readers of heaps and cores until they exist. It is last in the archive. */
#include "inspect/contents.h"

__attribute__((weak)) bool mw_contents_read(const struct mw_dump *dump, const struct mw_feed *feed,
					    bool show_contents, struct mw_progress *progress,
					    struct mw_contents *contents)
{
	(void)dump, (void)feed, (void)show_contents, (void)progress;
	*contents = (struct mw_contents){ 0 };
	return true;
}

__attribute__((weak)) void mw_contents_release(struct mw_contents *contents)
{
	(void)contents;
}
