#include "inspect/dump/survey.h"

static void add_entry(void *context, const struct mw_smaps_entry *entry)
{
	mw_survey *survey = context;

	/* A running process can make entries overlap. */
	if (survey->count && entry->vma.start < survey->items[survey->count - 1].vma.end)
		survey->items[survey->count - 1].vma.end =
			MW_MAX(entry->vma.start, survey->items[survey->count - 1].vma.start);
	MW_VEC_PUSH(survey, *entry);
	survey->items[survey->count - 1].vma.name = "";
}

mw_survey mw_survey_take(pid_t tid)
{
	mw_survey survey = { 0 };

	mw_smaps_read(tid, add_entry, &survey);
	return survey;
}
