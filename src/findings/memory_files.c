#include "findings/memory_files.h"

#include <string.h>

#include "core/amount.h"
#include "core/observed/memory_files.h"
#include "util/map.h"
#include "util/text.h"
#include "util/units.h"

/* So many files, at least, before their number is said to rise. */
#define RISING_COUNT 4
/* Growth of this part of the whole makes the files that grew the ones to name. */
#define GROWTH_DIVISOR 10

/* The files of one stack. */
struct files {
	mw_stack_id stack;
	mw_string_id detail; /* If not 0, only those with this name. */
	const struct mw_site *largest;
	bool has_other_names;
	int64_t bytes, unheld_bytes, count;
	/* From the observations. */
	unsigned kind;
	int64_t observed_count, mapped_count, deleted_count, newest_ns;
	bool is_rising;
};

static const struct kind_row {
	const char *noun;
	const char *to_free; /* What to do about one that is not mapped. */
} kinds[MW_MEMFILE_KIND_COUNT + 1] = {
	[MW_MEMFILE_MEMFD] = { "memfd",
			       "A memfd holds its memory until it is closed: close each when done with it." },
	[MW_MEMFILE_TMPFS] = { "tmpfs file",
			       "A tmpfs file holds its memory until it is deleted: delete each when done with it, or write to a disk." },
	[MW_MEMFILE_SYSV] = { "SysV segment",
			      "A segment outlives its program until shmctl(IPC_RMID) removes it. To list them: ipcs -m" },
	[MW_MEMFILE_ANONYMOUS] = { "shared anonymous mapping",
				   "Unmap each, in every process, when done with it." },
	/* Of several kinds, or of one that is not known. */
	[MW_MEMFILE_KIND_COUNT] = { "file",
				    "A memory file holds its memory until it is closed, unmapped and deleted." },
};

static mw_stack_id largest_stack(const struct mw_snapshot *snapshot, enum mw_moment at,
				 bool by_growth)
{
	struct mw_map sums = { 0 };
	mw_stack_id largest = 0;
	int64_t largest_bytes = 0;

	for (size_t i = 0; i < snapshot->site_count; i++) {
		const struct mw_site *site = &snapshot->sites[i];

		if (site->metric == MW_MEMFILES)
			mw_map_put(&sums, site->stack)->number +=
				(uint64_t)mw_minus(site->at[at], by_growth ? site->start_bytes : 0);
	}
	MW_MAP_FOREACH (slot, &sums) {
		if ((int64_t)slot->number > largest_bytes) {
			largest = (mw_stack_id)slot->key;
			largest_bytes = (int64_t)slot->number;
		}
	}
	mw_map_clear(&sums);
	return largest;
}

static void add_sites(const struct mw_snapshot *snapshot, enum mw_moment at, struct files *files,
		      struct mw_map *details)
{
	for (size_t i = 0; i < snapshot->site_count; i++) {
		const struct mw_site *site = &snapshot->sites[i];

		if (site->metric != MW_MEMFILES || site->stack != files->stack ||
		    site->at[at] <= 0 || (files->detail && site->detail != files->detail))
			continue;
		mw_add(&files->bytes, site->at[at]);
		mw_add(&files->count, (int64_t)site->count_at[at]);
		mw_map_put(details, site->detail);
		if (!files->largest || site->at[at] > files->largest->at[at])
			files->largest = site;
	}
	files->has_other_names = details->count > 1;
}

/* A file that is closed moves to another site, which held nothing at a peak that came before. */
static void add_unheld(const struct mw_snapshot *snapshot, struct files *files,
		       const struct mw_map *details)
{
	for (size_t i = 0; i < snapshot->site_count; i++) {
		const struct mw_site *site = &snapshot->sites[i];

		if (site->metric == MW_MEMFILES && site->stack == files->stack &&
		    site->process == MW_NO_PROCESS && mw_map_find(details, site->detail))
			mw_add(&files->unheld_bytes, site->at[MW_AT_END]);
	}
}

static void add_observations(const struct mw_evidence *evidence, struct files *files,
			     const struct mw_map *details)
{
	for (const struct mw_observation *seen = NULL;
	     (seen = mw_evidence_next(evidence, MW_OBSERVED_MEMORY_FILES, seen));) {
		uint64_t kind = (uint64_t)seen->values[MW_MEMFILES_KIND];

		if (seen->stack != files->stack || !mw_map_find(details, seen->detail))
			continue;
		files->kind = kind < MW_MEMFILE_KIND_COUNT &&
					      (!files->observed_count || kind == files->kind)
				      ? (unsigned)kind
				      : MW_MEMFILE_KIND_COUNT;
		mw_add(&files->observed_count, seen->values[MW_MEMFILES_COUNT]);
		mw_add(&files->mapped_count, seen->values[MW_MEMFILES_MAPPED_COUNT]);
		mw_add(&files->deleted_count, seen->values[MW_MEMFILES_DELETED_COUNT]);
		files->newest_ns = MW_MAX(files->newest_ns, seen->values[MW_MEMFILES_NEWEST_NS]);
	}
}

/* New files in the last quarter of the run took the total above all that came before. */
static bool is_rising(const struct mw_snapshot *snapshot, const struct files *files)
{
	const int64_t *points = snapshot->timeline.bytes[MW_MEMFILES];
	int64_t earlier_bytes = 0;

	if (!points || files->count < RISING_COUNT ||
	    (uint64_t)files->newest_ns < snapshot->window.from_ns + snapshot->time_ns / 4 * 3)
		return false;
	for (size_t i = 0; i < snapshot->timeline.point_count * 3 / 4; i++)
		earlier_bytes = MW_MAX(earlier_bytes, points[i]);
	return mw_minus(snapshot->totals[MW_MEMFILES].at[MW_AT_END], earlier_bytes) >
	       files->bytes / files->count;
}

static bool are_mapped(const struct files *files)
{
	return files->mapped_count > 0 && files->mapped_count >= files->observed_count;
}

static bool are_deleted(const struct files *files)
{
	return files->kind == MW_MEMFILE_TMPFS && files->deleted_count >= files->observed_count;
}

static bool are_unheld(const struct files *files)
{
	return files->unheld_bytes > files->bytes - files->bytes / GROWTH_DIVISOR;
}

/* Such as "3 memfds (memfd:frame)". The caller frees it, as with the next three. */
static char *what_they_are(const struct mw_evidence *evidence, const struct files *files)
{
	const char *noun = kinds[files->kind].noun;
	const char *detail = mw_stacks_string(evidence->stacks, files->largest->detail);
	MW_FREED char *name = mw_text_printable(detail ? detail : noun);
	struct mw_shown count = mw_show_count((uint64_t)files->count);
	bool is_telling = strcmp(name, noun) != 0;

	return mw_format("%s%s%s%s%s%s%s%s", files->count > 1 ? count.text : "",
			 files->count > 1    ? " "
			 : files->count == 1 ? "one "
					     : "",
			 noun, mw_plural((uint64_t)files->count), is_telling ? " (" : "",
			 is_telling ? name : "",
			 is_telling && files->has_other_names ? " and others" : "",
			 is_telling ? ")" : "");
}

static char *who_made_them(const struct mw_evidence *evidence, const struct files *files)
{
	const char *label = mw_stacks_label(evidence->stacks, files->stack);

	if (label)
		return mw_strdup(strcmp(label, MW_LABEL_BEFORE_ATTACH) != 0 ||
						 evidence->snapshot->source == MW_SOURCE_INSPECT
					 ? ""
					 : " from before the attach");

	MW_FREED char *code = mw_evidence_code(evidence, files->stack);

	return mw_format(", made by %s", code);
}

static char *how_they_stand(const struct files *files)
{
	bool one = files->count == 1;
	const char *subject = one ? "It is" : "They are";

	if (are_unheld(files))
		return mw_format(" No process holds %s any more.", one ? "it" : "them");
	if (are_mapped(files))
		return mw_format(" %s shared memory, counted once however many processes map %s.",
				 subject, one ? "it" : "them");
	if (files->observed_count && !files->mapped_count)
		return mw_format(" %s %snot mapped, so RSS leaves %s out.", subject,
				 are_deleted(files) ? "deleted, still open and " : "",
				 one ? "it" : "them");
	return mw_strdup("");
}

static char *remedy_for(const struct mw_evidence *evidence, const struct files *files, int32_t pid)
{
	const struct mw_snapshot *snapshot = evidence->snapshot;

	if (files->is_rising && mw_stacks_label(evidence->stacks, files->stack) && pid &&
	    mw_source_joins(snapshot->source) &&
	    snapshot->processes[files->largest->process].alive && snapshot->mode &&
	    strcmp(mw_stacks_string(evidence->stacks, snapshot->mode), "exact") != 0)
		return mw_format("To see the code that makes them: memwatch --exact -p %d",
				 (int)pid);
	if (are_unheld(files))
		return mw_strdup(kinds[files->kind].to_free);
	if (are_mapped(files))
		return mw_strdup(
			files->is_rising
				? "Unmap and close each when done with it."
				: "Size limits and budgets by the footprint (--max footprint=SIZE), not by adding up RSS.");
	if (are_deleted(files))
		return mw_strdup(
			"A deleted file holds its memory until it is closed: close each when done with it.");
	return mw_strdup(kinds[files->kind].to_free);
}

static void add_finding(const struct mw_evidence *evidence, const struct files *files,
			int64_t bytes, mw_findings *findings)
{
	const struct mw_snapshot *snapshot = evidence->snapshot;
	uint32_t process = are_unheld(files) ? MW_NO_PROCESS : files->largest->process;
	int32_t pid = process < snapshot->process_count ? snapshot->processes[process].pid : 0;
	MW_FREED char *what = what_they_are(evidence, files);
	MW_FREED char *who = who_made_them(evidence, files);
	MW_FREED char *how = how_they_stand(files);
	const char *course = snapshot->exit.known ? " Their number rose to the end."
						  : " Their number is still rising.";
	MW_FREED char *part =
		strcmp(mw_show_size(bytes).text, mw_show_size(files->bytes).text)
			? mw_format("memory files, %s of it in ", mw_show_size(files->bytes).text)
			: mw_strdup("");

	MW_VEC_PUSH(
		findings,
		(struct mw_finding){
			.kind = "memory-files",
			.bytes = bytes,
			.text = mw_format("%s%s is in %s%s%s.%s%s",
					  snapshot->totals[MW_MEMFILES].estimate ? "At least " : "",
					  mw_show_size(bytes).text, part, what, who, how,
					  files->is_rising ? course : ""),
			.remedy = remedy_for(evidence, files, pid),
			.stack = files->stack,
			.pid = pid,
			.count = (uint64_t)files->count,
		});
}

void mw_find_memory_files(const struct mw_evidence *evidence, mw_findings *findings)
{
	const struct mw_snapshot *snapshot = evidence->snapshot;
	bool attached = mw_source_joins(snapshot->source);
	enum mw_moment at = attached ? MW_AT_END : MW_AT_PEAK;
	int64_t bytes = snapshot->totals[MW_MEMFILES].at[at];

	if (snapshot->filtered || !snapshot->totals[MW_MEMFILES].has[at] ||
	    !mw_is_notable(bytes, snapshot->totals[MW_FOOTPRINT].at[at]))
		return;

	bool grew = attached &&
		    mw_minus(bytes, snapshot->start_bytes[MW_MEMFILES]) > bytes / GROWTH_DIVISOR;
	struct files files = { .stack = largest_stack(snapshot, at, grew),
			       .kind = MW_MEMFILE_KIND_COUNT };
	struct mw_map details = { 0 };

	add_sites(snapshot, at, &files, &details);
	/* The files under a label have nothing in common, so one name that stands out is told
	 * alone. */
	if (files.largest && mw_stacks_label(evidence->stacks, files.stack) &&
	    files.largest->at[at] > files.bytes / 4 * 3) {
		files = (struct files){ files.stack, files.largest->detail, .kind = files.kind };
		mw_map_clear(&details);
		add_sites(snapshot, at, &files, &details);
	}
	add_unheld(snapshot, &files, &details);
	add_observations(evidence, &files, &details);
	mw_map_clear(&details);
	files.is_rising = is_rising(snapshot, &files);
	if (files.largest)
		add_finding(evidence, &files, bytes, findings);
}
