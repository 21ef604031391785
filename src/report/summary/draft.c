#include "report/summary/draft.h"

size_t mw_draft_write(struct mw_draft *draft, mw_part_writer *write, struct mw_summary summary,
		      const void *context)
{
	size_t lines = 0;

	free(draft->text);
	summary.report.layout.out = open_memstream(&draft->text, &draft->len_bytes);
	if (!summary.report.layout.out)
		mw_alloc_fail();
	write(&summary, context);
	if (fclose(summary.report.layout.out))
		mw_alloc_fail();
	for (size_t i = 0; i < draft->len_bytes; i++)
		lines += draft->text[i] == '\n';
	return lines;
}
