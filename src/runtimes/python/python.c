#include "runtimes/python/python.h"

#include "runtimes/python/detect.h"
#include "runtimes/python/loop.h"
#include "runtimes/python/reader.h"
#include "util/map.h"
#include "util/scoped.h"

#define MAX_REMEMBERED (1 << 14)

#define CALLS_PER_CODE 4

/* A code object, and the calls that its frames were last seen to make. */
struct known_code {
	struct mw_python_code code;
	uint64_t walk; /* The last in which it was read. */
	uint32_t agent_version;
	bool is_static; /* Part of the file, as the import machinery is in 3.11 and 3.12. */
	unsigned call_count;
	struct {
		uint64_t position;
		mw_frame_id frame;
	} calls[CALLS_PER_CODE];
};

struct interpreter {
	struct mw_runtime_file file;
	struct mw_python python;
	struct mw_python_loop loop;
	struct mw_python_reader reader;
	struct mw_map states; /* By thread pointer. */
	struct mw_map codes;  /* struct known_code, by address. */
	uint64_t walk;
	MW_VEC(struct mw_python_frame) frames;
};

static void *open_interpreter(const struct mw_runtime_file *file, struct mw_memory memory)
{
	struct mw_python python;
	const char *problem = NULL;

	(void)memory;
	if (!mw_python_detect(file->module, file->bias, &python, &problem)) {
		if (problem)
			mw_feed_warn(file->feed, file->pid, MW_WARN_NO_SCRIPT_FRAMES,
				     "Stacks have no Python frames: %s is %s.",
				     mw_module_path(file->module), problem);
		return NULL;
	}

	struct interpreter *interpreter = mw_alloc(1, sizeof(*interpreter));

	interpreter->file = *file;
	interpreter->python = python;
	interpreter->reader.python = &interpreter->python;
	if (python.layout.minor == MW_PYTHON_3_9)
		interpreter->loop = mw_python_find_loop(file->module);
	return interpreter;
}

static void forget_codes(struct interpreter *interpreter)
{
	MW_MAP_FOREACH (slot, &interpreter->codes)
		free(slot->pointer);
	mw_map_clear(&interpreter->codes);
}

static void close_interpreter(void *state)
{
	struct interpreter *interpreter = state;

	forget_codes(interpreter);
	mw_map_clear(&interpreter->states);
	MW_VEC_FREE(&interpreter->frames);
	free(interpreter);
}

static bool is_in_loop(void *state, uint64_t pc)
{
	const struct interpreter *interpreter = state;

	return mw_python_loop_holds(&interpreter->loop, pc - interpreter->file.bias);
}

struct thread_search {
	struct interpreter *interpreter;
	uint64_t thread_pointer;
	size_t most;
};

/* A thread has a state in each interpreter that it has entered. Returns whether to go on. */
static bool try_thread(void *context, const struct mw_python_thread *thread)
{
	const struct thread_search *search = context;
	struct interpreter *interpreter = search->interpreter;

	if (!mw_python_is_thread(thread->thread_id, search->thread_pointer))
		return true;
	interpreter->frames.count = mw_python_read_frames(&interpreter->reader, thread->state,
							  interpreter->frames.items, search->most);
	if (interpreter->states.count == MAX_REMEMBERED)
		mw_map_clear(&interpreter->states);
	mw_map_put(&interpreter->states, search->thread_pointer)->number = thread->state;
	return !interpreter->frames.count;
}

/* A state that has been deleted since has no frames, or is no longer that thread's. */
static void read_frames(struct interpreter *interpreter, uint64_t thread_pointer, size_t most)
{
	const struct mw_map_slot *last = mw_map_find(&interpreter->states, thread_pointer);
	struct thread_search search = { interpreter, thread_pointer, most };
	struct mw_python_thread thread = { .state = last ? last->number : 0 };

	MW_VEC_RESERVE(&interpreter->frames, most);
	interpreter->frames.count = 0;
	if (thread.state)
		thread.thread_id = mw_python_view_word(
			mw_python_read, &interpreter->reader,
			thread.state + interpreter->python.layout.thread.thread_id);
	if (try_thread(&search, &thread))
		mw_python_visit_threads(&interpreter->reader, try_thread, &search);
}

static bool is_same_code(const struct mw_python_code *old, const struct mw_python_code *now)
{
	return now->version && now->version == old->version && now->name == old->name &&
	       now->file == old->file;
}

/* Addresses are reused at once, so without a version, its own or the agent's, what we know holds
 * for one walk. */
static struct known_code *find_code(struct interpreter *interpreter, uint64_t addr)
{
	struct known_code *known = mw_map_pointer(&interpreter->codes, addr);
	const uint32_t *versions = interpreter->file.code_versions;
	const uint32_t agent_version =
		versions ? __atomic_load_n(&versions[mw_code_version_index(addr)], __ATOMIC_RELAXED)
			 : 0;
	struct mw_python_code code;

	if (known && (known->is_static || known->walk == interpreter->walk ||
		      (versions && known->agent_version == agent_version)))
		return known;
	if (!mw_python_read_code(&interpreter->reader, addr, &code))
		return NULL;
	if (!known)
		known = mw_map_put(&interpreter->codes, addr)->pointer =
			mw_alloc(1, sizeof(*known));
	if (!is_same_code(&known->code, &code))
		known->call_count = 0;
	known->is_static = mw_module_spans(interpreter->file.module, addr - interpreter->file.bias);
	known->code = code;
	known->agent_version = agent_version;
	known->walk = interpreter->walk;
	return known;
}

/* 0 if Python would not show it. */
static mw_frame_id name_frame(struct interpreter *interpreter, const struct mw_python_frame *frame)
{
	struct known_code *known = find_code(interpreter, frame->code);
	struct mw_python_reader *reader = &interpreter->reader;
	uint32_t line = 0;

	for (unsigned i = 0; known && i < MW_MIN(known->call_count, CALLS_PER_CODE); i++)
		if (known->calls[i].position == frame->position)
			return known->calls[i].frame;
	if (!known || !mw_python_read_line(reader, frame, &known->code, &line))
		return 0;

	MW_FREED char *name = mw_python_read_string(reader, known->code.name);
	MW_FREED char *file = mw_python_read_string(reader, known->code.file);

	const unsigned index = known->call_count++ % CALLS_PER_CODE;

	known->calls[index].position = frame->position;
	known->calls[index].frame = mw_script_frame(&interpreter->file, MW_PYTHON,
						    &(struct mw_symbol){ name, file, line });
	return known->calls[index].frame;
}

static size_t read_calls(void *state, struct mw_memory memory, uint64_t thread_pointer,
			 struct mw_script_call *calls, size_t most)
{
	struct interpreter *interpreter = state;
	size_t count = 0;

	interpreter->walk++;
	interpreter->reader.memory = memory;
	if (interpreter->codes.count >= MAX_REMEMBERED)
		forget_codes(interpreter);
	read_frames(interpreter, thread_pointer, most);
	for (size_t i = 0; i < interpreter->frames.count; i++) {
		const struct mw_python_frame *frame = &interpreter->frames.items[i];

		calls[count] =
			(struct mw_script_call){ name_frame(interpreter, frame), frame->anchor };
		count += calls[count].frame != 0;
	}
	mw_python_reader_release(&interpreter->reader);
	return count;
}

const struct mw_runtime mw_python_runtime = {
	.marker = MW_PYTHON_MARKER,
	.open = open_interpreter,
	.close = close_interpreter,
	.runs_scripts_at = is_in_loop,
	.calls = read_calls,
};
