#include "heap/python.h"

#include "heap/objects.h"
#include "inject/agent_file.h"
#include "inject/hooks.h"
#include "runtimes/python/detect.h"
#include "runtimes/runtime.h"

#define CONTROL(field) (MW_AGENT_CONTROL + offsetof(struct mw_control, python.field))

static void warn_of_objects(const struct mw_injection *injection, const struct mw_code *code,
			    const char *link, const char *reason)
{
	mw_feed_warn(
		injection->feed, injection->target->pid, MW_WARN_HEAP_GAP,
		"Small objects are not counted: %s%s%s. With PYTHONMALLOC=malloc in its environment, --heap sees them.",
		mw_module_path(code->module), link, reason);
}

void mw_heap_python_find(struct mw_heap_python *python, const struct mw_injection *injection,
			 const struct mw_code *code)
{
	const char *problem = NULL;

	if (python->code.module || !(python->wants_frames || python->wants_objects))
		return;
	if (mw_python_detect(code->module, code->bias, &python->python, &problem)) {
		uint64_t getter =
			mw_python_export(code->module, "PyGILState_GetThisThreadState").addr;

		python->code = *code;
		python->get_state = getter ? getter + code->bias : 0;
	} else if (problem && python->wants_objects) {
		warn_of_objects(injection, code, " is ", problem);
	}
}

/* A program that embeds Python and names the type may have a copy, which is the one in use. */
static uint64_t find_code_type(const struct mw_heap_python *python, const struct mw_image *image)
{
	for (size_t i = 0; i < mw_image_code_count(image); i++) {
		const struct mw_code *code = mw_image_code(image, i);
		uint64_t addr = 0;

		if (code->module && code->module != python->code.module &&
		    mw_module_intact(code->module) &&
		    mw_elf_is_program(mw_module_elf(code->module)) &&
		    (addr = mw_python_export(code->module, "PyCode_Type").addr))
			return addr + code->bias;
	}
	return python->python.code_type;
}

/* Code objects are told apart by counting the deaths at their address. */
static bool watch_code_objects(struct mw_heap_python *python, struct mw_injection *injection)
{
	const struct mw_python_layout *layout = &python->python.layout;
	struct mw_hook hook = { .entry = mw_injection_symbol(injection, "mw_enter_code_dealloc") };

	python->python.code_type = find_code_type(python, injection->target->image);
	hook.addr = python->python.code_type + layout->type.dealloc;
	mw_hooks_install_pointer(injection, &hook);
	if (hook.failure)
		mw_feed_warn(injection->feed, injection->target->pid, MW_WARN_NO_SCRIPT_FRAMES,
			     "Allocations have no Python frames: memwatch cannot hook %s: %s.",
			     mw_module_path(python->code.module), hook.failure);
	return !hook.failure;
}

static uint64_t read_word(const struct mw_injection *injection, uint64_t addr)
{
	uint64_t word = 0;

	return mw_remote_read(injection->remote, addr, &word, sizeof(word)) ? word : 0;
}

/*
 * Until it has an interpreter, PYTHONMALLOC may yet rewrite the pointers. Until the loader has
 * relocated it, other parts of the file may stand in the place of its variables.
 */
static bool has_started(const struct mw_python *python, const struct mw_injection *injection)
{
	const uint64_t dealloc =
		read_word(injection, python->code_type + python->layout.type.dealloc);

	return mw_image_code_at(injection->target->image,
				mw_journal_original(&injection->journal, dealloc)) &&
	       read_word(injection, python->runtime + python->layout.runtime.interpreters);
}

static void set_hooks(struct mw_heap_python *python, struct mw_injection *injection)
{
	const char *failure = NULL;

	python->has_started = true;
	python->has_frames = python->wants_frames && watch_code_objects(python, injection);
	if (python->wants_objects &&
	    (failure = mw_objects_hook(injection, &python->code, &python->python)))
		warn_of_objects(injection, &python->code, ": ", failure);
}

/* Threads may be running, so the fields that turn things on come last. */
static void tell_agent(const struct mw_heap_python *python, const struct mw_injection *injection)
{
	const bool is_awaited = python->code.module && !python->has_started;
	const uint64_t getter = python->has_frames ? python->get_state : 0;
	const uint64_t agent = injection->agent_addr;
	uint32_t *generation = &injection->shared->generation;

	if (python->code.module)
		mw_remote_write(injection->remote, agent + CONTROL(python), &python->python,
				sizeof(python->python));
	mw_remote_write(injection->remote, agent + CONTROL(get_state), &getter, sizeof(getter));
	mw_remote_write(injection->remote, agent + CONTROL(is_awaited), &is_awaited,
			sizeof(is_awaited));
	mw_image_set_code_versions(injection->target->image, &python->code,
				   python->has_frames ? injection->shared->code_versions : NULL);
	if (is_awaited || getter)
		__atomic_fetch_or(generation, MW_GENERATION_PYTHON, __ATOMIC_RELEASE);
	else
		__atomic_fetch_and(generation, ~MW_GENERATION_PYTHON, __ATOMIC_RELEASE);
}

/* Reading and writing take no stopped thread. */
static void update(struct mw_heap_python *python, struct mw_injection *injection)
{
	const pid_t tid = injection->target->tid;
	struct mw_remote *own =
		injection->remote ? NULL : mw_remote_new(injection->target, &tid, 1);

	if (own)
		injection->remote = own;
	if (python->code.module && !python->has_started && has_started(&python->python, injection))
		set_hooks(python, injection);
	tell_agent(python, injection);
	if (own)
		injection->remote = NULL;
	mw_remote_free(own);
}

void mw_heap_python_update(struct mw_heap_python *python, struct mw_injection *injection)
{
	if (python->code.module && injection->shared)
		update(python, injection);
}

void mw_heap_python_start(struct mw_heap_python *python, struct mw_injection *injection)
{
	python->has_started = false;
	mw_heap_python_update(python, injection);
}

void mw_heap_python_forget_pages(const struct mw_heap_python *python,
				 const struct mw_injection *injection)
{
	if (python->code.module && injection->shared)
		__atomic_fetch_add(&injection->shared->unmappings, 1, __ATOMIC_RELAXED);
}

void mw_heap_python_release(struct mw_heap_python *python, struct mw_injection *injection,
			    uint64_t addr, uint64_t len_bytes)
{
	if (!python->code.module || python->code.addr - addr >= len_bytes)
		return;
	*python = (struct mw_heap_python){ .wants_frames = python->wants_frames,
					   .wants_objects = python->wants_objects };
	if (injection->shared)
		update(python, injection);
}

mw_frame_id mw_heap_python_frame(const struct mw_heap_python *python,
				 const struct mw_injection *injection, const struct mw_symbol *call)
{
	const struct mw_runtime_file file = { .feed = injection->feed,
					      .module = python->code.module,
					      .frames = mw_image_script_frames(
						      injection->target->image) };

	return file.module ? mw_script_frame(&file, MW_PYTHON, call) : 0;
}
