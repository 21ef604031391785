/* A segment of code is mapped in whole pages, and nothing uses the rest of its last one. */
#include "inject/cave.h"

#include <gelf.h>
#include <string.h>

#include "arch/inject.h"
#include "target/maps.h"
#include "unwind/code.h"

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

bool mw_is_private_code(const struct mw_maps *maps, uint64_t addr)
{
	for (size_t i = 0; i < maps->vmas.count; i++) {
		const struct mw_vma *vma = &maps->vmas.items[i];

		if (vma->start <= addr && addr < vma->end)
			return (vma->flags & (MW_F_SHARED | MW_F_EXEC)) == MW_F_EXEC;
	}
	return false;
}

static bool is_busy(uint64_t cave, const uint64_t *busy, size_t busy_count)
{
	for (size_t i = 0; i < busy_count; i++)
		if (busy[i] - cave < MW_DETOUR_MAX_BYTES)
			return true;
	return false;
}

uint64_t mw_cave_find(const struct mw_image *image, pid_t tid, uint64_t pc, const uint64_t *busy,
		      size_t busy_count)
{
	struct mw_maps maps;
	uint64_t best = 0;

	if (!mw_proc_maps(tid, &maps))
		return 0;
	for (size_t i = 0; i < mw_image_code_count(image); i++) {
		const struct mw_code *code = mw_image_code(image, i);
		uint64_t end = code->addr + code->len_bytes;
		uint64_t cave = end - MW_DETOUR_MAX_BYTES;

		if (code->module && (!best || distance(cave, pc) < distance(best, pc)) &&
		    is_outside_segments(mw_module_elf(code->module), cave - code->bias,
					end - code->bias) &&
		    mw_is_private_code(&maps, cave) && !is_busy(cave, busy, busy_count))
			best = cave;
	}
	mw_proc_maps_release(&maps);
	return best;
}
