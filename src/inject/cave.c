/* A segment of code is mapped in whole pages, and nothing uses the rest of its last one. */
#include "inject/cave.h"

#include <gelf.h>
#include <string.h>

#include "arch/inject.h"
#include "target/maps.h"
#include "unwind/code.h"
#include "util/scoped.h"

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static bool is_outside_segments(Elf *elf, uint64_t start, uint64_t end)
{
	size_t count = 0;

	if (!elf || elf_getphdrnum(elf, &count) != 0 || !count)
		return false;
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(elf, (int)i, &segment) ||
		    (segment.p_type == PT_LOAD && segment.p_vaddr < end &&
		     segment.p_vaddr + segment.p_memsz > start))
			return false;
	}
	return true;
}

bool mw_is_private_code(const struct mw_vma *vma)
{
	return (vma->flags & (MW_F_SHARED | MW_F_EXEC)) == MW_F_EXEC;
}

static bool is_busy(uint64_t cave, const uint64_t *busy, size_t busy_count)
{
	for (size_t i = 0; i < busy_count; i++)
		if (busy[i] - cave < MW_DETOUR_MAX_BYTES)
			return true;
	return false;
}

static int nearest_first(const void *left, const void *right, void *pc)
{
	const uint64_t one = distance(*(const uint64_t *)left, *(const uint64_t *)pc);
	const uint64_t other = distance(*(const uint64_t *)right, *(const uint64_t *)pc);

	return (one > other) - (one < other);
}

uint64_t mw_cave_find(const struct mw_image *image, pid_t tid, uint64_t pc, const uint64_t *busy,
		      size_t busy_count)
{
	MW_FREED uint64_t *caves = mw_alloc(mw_image_code_count(image), sizeof(*caves));
	size_t count = 0;

	for (size_t i = 0; i < mw_image_code_count(image); i++) {
		const struct mw_code *code = mw_image_code(image, i);
		uint64_t end = code->addr + code->len_bytes;
		uint64_t cave = end - MW_DETOUR_MAX_BYTES;

		if (code->module && is_outside_segments(mw_module_elf(code->module),
							cave - code->bias, end - code->bias))
			caves[count++] = cave;
	}
	qsort_r(caves, count, sizeof(*caves), nearest_first, &pc);
	for (size_t i = 0; i < count; i++) {
		struct mw_vma vma;

		if (!is_busy(caves[i], busy, busy_count) && mw_proc_vma_at(tid, caves[i], &vma) &&
		    mw_is_private_code(&vma))
			return caves[i];
	}
	return 0;
}
