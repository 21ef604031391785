/* What the files behind query/frames.h share. */
#ifndef MW_QUERY_FRAMES_STATE_H
#define MW_QUERY_FRAMES_STATE_H

#include "query/frames.h"
#include "query/script_part.h"
#include "util/map.h"

struct mw_frame_facts {
	bool named, matched, judged; /* Which of the following are filled in. */
	bool suppressed;
	unsigned roles;
	uint64_t name_hash; /* 0 if it has no name. */
	char *match, *caller;
};

struct mw_stack_facts {
	bool parted;
	struct mw_user_part part;
	struct mw_script_part script; /* If part.is_script. */
	uint64_t likeness;            /* 0 until asked for. */
};

/* Ids are dense, so they index the facts. */
struct mw_frames {
	struct mw_names *names;
	MW_VEC(struct mw_frame_facts) of_frame;
	MW_VEC(struct mw_stack_facts) of_stack;
	mw_frame_authors authors;
	struct mw_map interpreters; /* The modules of the scripts' frames up to frames_seen. */
	mw_frame_id frames_seen;
	bool ignores_scripts;
	char *pattern;                              /* That `match` is for. */
	const struct mw_suppressions *suppressions; /* That `suppressed` is for. */
};

/* Each is valid until the next call. The last has its roles and name_hash filled in. */
struct mw_stack_facts *mw_stack_facts_of(struct mw_frames *frames, mw_stack_id id);
struct mw_frame_facts *mw_frame_facts_of(struct mw_frames *frames, mw_frame_id id);
const struct mw_frame_facts *mw_frame_facts_named(struct mw_frames *frames, mw_frame_id id);

const char *mw_frames_module_of(const struct mw_frames *frames, mw_frame_id id);

/* The modules that frames of scripts have, as a set of string ids. */
const struct mw_map *mw_frames_interpreters(struct mw_frames *frames);

/* The whole stack as people are to see it. */
struct mw_stack_walk mw_frames_shown_walk(const struct mw_frames *frames, mw_stack_id stack);

#endif
