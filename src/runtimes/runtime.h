/* A language runtime whose scripts' frames go into stacks. For the tracer's thread only. */
#ifndef MW_RUNTIMES_RUNTIME_H
#define MW_RUNTIMES_RUNTIME_H

#include "arch/arch.h"
#include "core/names.h"
#include "core/source.h"
#include "runtimes/trail.h"
#include "symbols/module.h"
#include "target/memory.h"

/* The file that holds a runtime, in one process. */
struct mw_runtime_file {
	const struct mw_feed *feed;
	pid_t pid;
	struct mw_module *module;
	uint64_t bias;
	struct mw_frame_holds *frames; /* NULL if they are to stay for good. */
	const uint32_t *code_versions; /* See mw_image_set_code_versions. */
};

/* A frame of the native stack that may be a script's. */
struct mw_script_step {
	struct mw_regs
		*regs; /* Beyond the first frame, only the stack and frame pointers are known. */
	bool pc_is_return;
	struct mw_memory memory;
	bool is_late; /* The thread has run on: only read_stack shows that instant. */
	bool (*read_stack)(void *stack, uint64_t addr, uint64_t *word);
	/* The same, but the word does not go into the trail. */
	bool (*peek_stack)(void *stack, uint64_t addr, uint64_t *word);
	void *stack;
	struct mw_trail *trail; /* May be NULL. */

	/* The calls that it stands for, inlined ones first. */
	mw_frame_id frames[MW_MAX_INLINED];
	size_t frame_count;
};

enum mw_script_outcome {
	MW_SCRIPT_BY_RULE, /* The native rule leads to its caller. */
	MW_SCRIPT_STEPPED, /* regs are now its caller's, at a return address. */
};

/* A call of a script whose frame is not on the native stack. */
struct mw_script_call {
	mw_frame_id frame;
	/* An address in the native frame that runs it. 0: the next that runs scripts runs it alone.
	 */
	uint64_t anchor;
};

struct mw_runtime {
	const char *marker; /* A variable that its file exports. */

	/*
	 * At the first walk of an address space that has the file, which may be before the runtime
	 * has started. NULL, after a warning, if its layout is not known.
	 */
	void *(*open)(const struct mw_runtime_file *file, struct mw_memory memory);
	void (*close)(void *state);

	/* These are for runtimes whose frames are on the native stack, and may be NULL. */

	/* Whether scripts run in this code of its file. They may in all generated code. */
	bool (*runs_scripts_at)(void *state, uint64_t pc);
	/* Called for each frame in such code. The frames take the place of generated code's own. */
	enum mw_script_outcome (*step)(void *state, struct mw_script_step *step);
	/* Before the first walk with a trail: whether `step` puts there all that it depends on. */
	bool (*start_trails)(void *state);

	/*
	 * For the other runtimes, with runs_scripts_at: the innermost `most` calls of a thread that
	 * runs no code meanwhile. Returns their count.
	 */
	size_t (*calls)(void *state, struct mw_memory memory, uint64_t thread_pointer,
			struct mw_script_call *calls, size_t most);
};

/* Which runtime the file holds, or NULL. It reads the dynamic symbols. */
const struct mw_runtime *mw_runtime_in(struct mw_module *module);

/* The frame of one call. file may be NULL, and line 0. */
mw_frame_id mw_script_frame(const struct mw_runtime_file *runtime, enum mw_language language,
			    const struct mw_symbol *call);

#endif
