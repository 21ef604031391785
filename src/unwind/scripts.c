#include "unwind/scripts.h"

#include "arch/inject.h"
#include "unwind/state.h"

void mw_scripts_add(struct mw_image *image, const struct mw_code *code)
{
	struct mw_modules *modules = image->modules;
	const struct mw_runtime *runtime =
		modules->reads_scripts && code->module ? mw_runtime_in(code->module) : NULL;

	if (!runtime)
		return;
	for (size_t i = 0; i < image->runtimes.count; i++)
		if (image->runtimes.items[i].file.module == code->module &&
		    image->runtimes.items[i].file.bias == code->bias)
			return;
	MW_VEC_PUSH(
		&image->runtimes,
		(struct mw_image_runtime){ .runtime = runtime,
					   .file = { modules->feed, image->pid, code->module,
						     code->bias, &image->script_frames, NULL } });
}

static bool is_mapped(const struct mw_image *image, const struct mw_runtime_file *file)
{
	for (size_t i = 0; i < image->ranges.count; i++)
		if (image->ranges.items[i].code.module == file->module &&
		    image->ranges.items[i].code.bias == file->bias)
			return true;
	return false;
}

static void close_runtime(const struct mw_image_runtime *loaded)
{
	if (loaded->state)
		loaded->runtime->close(loaded->state);
}

void mw_scripts_prune(struct mw_image *image)
{
	mw_image_runtimes *runtimes = &image->runtimes;

	for (size_t i = runtimes->count; i--;) {
		if (is_mapped(image, &runtimes->items[i].file))
			continue;
		close_runtime(&runtimes->items[i]);
		runtimes->items[i] = runtimes->items[--runtimes->count];
	}
}

static void reset(struct mw_image_runtime *loaded)
{
	if (!loaded->state)
		return;
	close_runtime(loaded);
	*loaded = (struct mw_image_runtime){ .runtime = loaded->runtime, .file = loaded->file };
}

void mw_scripts_close(struct mw_image *image)
{
	for (size_t i = 0; i < image->runtimes.count; i++)
		reset(&image->runtimes.items[i]);
}

void mw_image_set_code_versions(struct mw_image *image, const struct mw_code *python,
				const uint32_t *versions)
{
	for (size_t i = 0; i < image->runtimes.count; i++) {
		struct mw_image_runtime *loaded = &image->runtimes.items[i];
		const uint32_t *own = python && loaded->file.module == python->module &&
						      loaded->file.bias == python->bias
					      ? versions
					      : NULL;

		if (own != loaded->file.code_versions)
			reset(loaded);
		loaded->file.code_versions = own;
	}
}

void mw_scripts_release(struct mw_image *image)
{
	mw_scripts_close(image);
	MW_VEC_FREE(&image->runtimes);
}

void mw_scripts_open(struct mw_image *image, struct mw_memory memory)
{
	for (size_t i = 0; i < image->runtimes.count; i++) {
		struct mw_image_runtime *loaded = &image->runtimes.items[i];

		if (!loaded->is_opened)
			loaded->state = loaded->runtime->open(&loaded->file, memory);
		loaded->is_opened = true;
	}
}

bool mw_image_reads_scripts(const struct mw_image *image)
{
	return image->modules->reads_scripts;
}

bool mw_image_has_chained_scripts(const struct mw_image *image)
{
	for (size_t i = 0; i < image->runtimes.count; i++)
		if (image->runtimes.items[i].runtime->calls)
			return true;
	return false;
}

bool mw_image_read_regs(const struct mw_image *image, pid_t tid, struct mw_regs *regs)
{
	if (!mw_regs_read(tid, regs))
		return false;
	if (mw_image_has_chained_scripts(image))
		regs->thread_pointer = mw_injector_native()->thread_pointer(tid);
	return true;
}

void mw_scripts_start_trails(struct mw_image *image)
{
	for (size_t i = 0; i < image->runtimes.count; i++) {
		struct mw_image_runtime *loaded = &image->runtimes.items[i];

		if (!loaded->was_asked_for_trail && loaded->state && loaded->runtime->start_trails)
			loaded->keeps_trail = loaded->runtime->start_trails(loaded->state);
		loaded->was_asked_for_trail = true;
	}
}

static bool has_stacked_scripts(const struct mw_image_runtime *loaded)
{
	return loaded->state && loaded->runtime->step;
}

const struct mw_image_runtime *mw_scripts_runtime_at(const struct mw_image *image, uint64_t pc)
{
	for (size_t i = 0; i < image->runtimes.count; i++) {
		const struct mw_image_runtime *loaded = &image->runtimes.items[i];
		const struct mw_code *code =
			has_stacked_scripts(loaded) ? mw_image_code_at(image, pc) : NULL;

		if (!code || ((const struct mw_mapped_code *)code)->agent)
			continue;
		if (!code->module ||
		    (code->module == loaded->file.module && loaded->runtime->runs_scripts_at &&
		     loaded->runtime->runs_scripts_at(loaded->state, pc)))
			return loaded;
	}
	return NULL;
}

bool mw_image_has_stacked_scripts(const struct mw_image *image)
{
	for (size_t i = 0; i < image->runtimes.count; i++)
		if (has_stacked_scripts(&image->runtimes.items[i]))
			return true;
	return false;
}
