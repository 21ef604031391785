/* What the files behind inspect/roots/roots.h share. */
#ifndef MW_INSPECT_ROOTS_STATE_H
#define MW_INSPECT_ROOTS_STATE_H

#include "inspect/roots/roots.h"
#include "unwind/code.h"
#include "unwind/walk.h"
#include "util/map.h"

#define MW_RED_ZONE_BYTES 128
#define MW_ROOT_WORD_BYTES sizeof(uint64_t)

/* A file of code that is loaded, and what has been worked out about it. */
struct mw_root_file {
	struct mw_module *module;
	uint64_t bias;
	struct mw_range extent;
	uint64_t tls_bytes;
	bool is_program;
	bool is_indexed, has_opened_cfi;
	mw_spans functions;
	Dwarf_CFI *cfi;
	bool has_read_globals;
	struct mw_map globals; /* The offsets of their DIEs, by address in the file. */
};

struct mw_root_thread {
	mw_unwound_frames frames;
	bool is_exiting; /* Only the registers that its frames have a use for count. */
};

/* Where areas overlap, the later kind names the word. */
enum mw_area_kind {
	MW_AREA_OUTER_STACK,
	MW_AREA_ARGUMENTS,
	MW_AREA_DESCRIPTOR,
	MW_AREA_KEYS,
	MW_AREA_ENDED_THREAD,
	MW_AREA_TLS,
	MW_AREA_FRAME,
};

/* Memory that has a name of its own, and no data symbol. */
struct mw_root_area {
	enum mw_area_kind kind;
	struct mw_range range;
	size_t thread, frame;      /* Of MW_AREA_FRAME. */
	struct mw_root_file *file; /* Of MW_AREA_TLS. */
};

struct mw_roots {
	const struct mw_dump *dump;
	const mw_ranges *not_roots; /* Only while it is being made. */
	mw_ranges ranges;           /* The roots in memory. Rising. */
	mw_ranges dead;             /* Parts of stacks that hold only stale words. */
	mw_ranges in_blocks;
	MW_VEC(struct mw_root_file) files; /* Rising. */
	struct mw_root_thread *threads;    /* As the dump's. */
	size_t thread_count;
	MW_VEC(struct mw_root_area) areas;
	mw_spans area_spans; /* Each has an index into areas. */

	MW_VEC(struct mw_owner) owners;
	struct mw_map numbers;   /* One more than an owner's, by the hash of its kind and name. */
	struct mw_map by_symbol; /* The same, by the address of a struct mw_elf_symbol. */
	MW_VEC(char *) texts;
};

/* places.c */

void mw_root_files_find(struct mw_roots *roots);
void mw_root_files_release(struct mw_roots *roots);

/* Each gives NULL if there is none. */
struct mw_root_file *mw_root_file_at(const struct mw_roots *roots, uint64_t addr);
const struct mw_vma *mw_root_vma_at(const struct mw_roots *roots, uint64_t addr);
const struct mw_root_area *mw_root_area_at(const struct mw_roots *roots, uint64_t addr);

void mw_root_area_add(struct mw_roots *roots, struct mw_root_area area);
bool mw_root_is_excluded(const struct mw_roots *roots, uint64_t addr);

/* 0 if it cannot be read. */
uint64_t mw_root_peek(const struct mw_roots *roots, uint64_t addr);

/* Takes the text, which then lives as long as the roots. */
const char *mw_root_keep(struct mw_roots *roots, char *text);

/* stacks.c and thread_locals.c: these add areas, and to `dead` and `in_blocks`. */

void mw_root_stacks_find(struct mw_roots *roots);
void mw_root_thread_locals_find(struct mw_roots *roots);

/* frames.c */

/* Where a frame keeps a value: in memory, or in a register that a callee may have saved since. */
struct mw_frame_slot {
	size_t thread, frame;
	uint64_t addr;         /* 0 if it is in the register. */
	unsigned dwarf_number; /* Of that register. */
};

/* False for a word that belongs to no frame. */
bool mw_root_frame_slot(struct mw_roots *roots, struct mw_root_word word,
			struct mw_frame_slot *slot);

static inline uint64_t mw_unwound_pc(const struct mw_unwound_frame *frame)
{
	return frame->pc - frame->pc_is_return;
}

/* If the thread is in _exit, adds to `dead`. */
void mw_root_exit_find(struct mw_roots *roots, size_t thread);

/* The caller frees it. */
char *mw_root_frame_name(struct mw_roots *roots, size_t thread, size_t frame);

#endif
