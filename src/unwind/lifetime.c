/* How long an image keeps its modules and its frames. */
#include "unwind/state.h"
#include "util/clock.h"

/* A program that really runs so many learns them anew, but not often. */
#define MAX_GENERATED_FRAMES 8192
#define LEAST_RENEWAL_GAP_NS (60 * MW_SECOND)

static struct mw_used_module *find_used(const struct mw_image *image,
					const struct mw_module *module)
{
	for (size_t i = 0; i < image->used.count; i++)
		if (image->used.items[i].module == module)
			return &image->used.items[i];
	return NULL;
}

bool mw_image_reads_module(const struct mw_image *image, const struct mw_module *module)
{
	const struct mw_used_module *used = find_used(image, module);

	return used && used->is_read;
}

static void end_reading(struct mw_image *image, struct mw_used_module *used, pid_t tid)
{
	if (used->is_read)
		mw_module_pool_end_reading(image->modules->pool, used->module, tid);
	used->is_read = false;
}

static void end_use(struct mw_image *image, struct mw_used_module *used)
{
	end_reading(image, used, 0);
	mw_module_pool_end_use(image->modules->pool, used->module);
}

void mw_image_add_module(struct mw_image *image, struct mw_module *module)
{
	struct mw_used_module *earlier = find_used(image, module);

	if (earlier) {
		end_use(image, earlier);
		earlier->is_read = true;
	} else {
		MW_VEC_PUSH(&image->used, (struct mw_used_module){ module, true });
	}
}

static bool is_needed(const struct mw_image *image, const struct mw_module *module)
{
	for (size_t i = 0; i < image->ranges.count; i++)
		if (image->ranges.items[i].code.module == module)
			return true;
	return module == image->generated;
}

void mw_image_drop_modules(struct mw_image *image, bool all)
{
	for (size_t i = image->used.count; i--;) {
		if (!all && is_needed(image, image->used.items[i].module))
			continue;
		end_use(image, &image->used.items[i]);
		image->used.items[i] = image->used.items[--image->used.count];
	}
}

void mw_image_release_files(struct mw_image *image, pid_t tid)
{
	for (size_t i = 0; i < image->used.count; i++)
		end_reading(image, &image->used.items[i], tid);
}

struct mw_frame_holds *mw_image_script_frames(struct mw_image *image)
{
	return &image->script_frames;
}

bool mw_image_has_agent(const struct mw_image *image)
{
	for (size_t i = 0; i < image->ranges.count; i++)
		if (image->ranges.items[i].agent)
			return true;
	return false;
}

bool mw_image_limit_frames(struct mw_image *image)
{
	struct mw_stacks *stacks = image->modules->feed->stacks;
	const uint64_t now_ns = image->modules->feed->now_ns;

	if (image->generated_pc_count + image->script_frames.ids.count < MAX_GENERATED_FRAMES ||
	    now_ns - image->renewed_ns < LEAST_RENEWAL_GAP_NS)
		return false;
	image->renewed_ns = now_ns;
	mw_scripts_close(image);
	mw_stacks_release_frames(stacks, &image->script_frames);
	mw_map_clear(&image->pc_infos);
	if (image->generated)
		mw_module_drop_notes(image->generated, stacks);
	image->generated_pc_count = 0;
	return true;
}
