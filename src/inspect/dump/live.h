/* A dump that reads a living process, its copy, or pages that were saved while it stood still. */
#ifndef MW_INSPECT_DUMP_LIVE_H
#define MW_INSPECT_DUMP_LIVE_H

#include <stdatomic.h>
#include <sys/resource.h>

#include "inspect/dump/source.h"
#include "inspect/dump/survey.h"

struct mw_saved_run {
	uint64_t start, end;
	char *bytes;
};

struct mw_live_source {
	struct mw_dump_source source;
	struct mw_memory process, copy;    /* The second has tid 0 if there is none. */
	MW_VEC(struct mw_saved_run) saved; /* In rising order. */
	struct mw_holder *holder;          /* Or NULL. */
	atomic_bool gave_up_copy;          /* Memory ran short. */
	bool limits_data;
	struct rlimit data_limit; /* Ours, as it was before. */
};

static inline struct mw_live_source *mw_live_source_of(const struct mw_dump *dump)
{
	return (struct mw_live_source *)dump->source;
}

struct mw_dump *mw_live_dump_new(pid_t pid, enum mw_dump_method method);

/* Opens the memory and reads the mappings, through a living thread. Sets errno when it fails. */
bool mw_live_dump_open(struct mw_dump *dump, pid_t tid);

/* With its registers, if it is in a ptrace stop of the calling thread's. */
void mw_live_dump_add_thread(struct mw_dump *dump, pid_t tid);
void mw_live_dump_name_threads(struct mw_dump *dump);
void mw_live_dump_read_epoll(struct mw_dump *dump);

/* As mw_dump_of_stopped, but with no pages listed yet. */
struct mw_dump *mw_live_dump_of_target(const struct mw_target *target, const pid_t *stopped,
				       size_t stopped_count);

typedef bool mw_mapping_filter(const struct mw_smaps_entry *entry);

/* Saves the pages of the process in those mappings that are wanted. Call it once. */
void mw_live_dump_save(struct mw_dump *dump, const mw_survey *survey, mw_mapping_filter *is_wanted);

/* Lists the pages that tid, the process or its copy, has in them. is_wanted may be NULL. */
void mw_live_dump_list_pages(struct mw_dump *dump, pid_t tid, const mw_survey *survey,
			     mw_mapping_filter *is_wanted);

/* The same for all of the process as it is now. */
void mw_live_dump_list_all_pages(struct mw_dump *dump);

#endif
