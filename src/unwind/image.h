/* The code of the traced processes: which file is mapped where, and how to unwind through it. */
#ifndef MW_UNWIND_IMAGE_H
#define MW_UNWIND_IMAGE_H

#include <sys/types.h>

#include "arch/arch.h"
#include "core/names.h"
#include "core/source.h"
#include "symbols/range.h"

/* The files of code of a run (symbols/pool.h). It outlives images and names. */
struct mw_modules;

/* Frames go to feed->stacks, at most depth of them in a stack; warnings go to the feed. */
struct mw_modules *mw_modules_new(const struct mw_feed *feed, unsigned depth);
void mw_modules_free(struct mw_modules *modules);

/* Before the first image: stacks also get the frames of scripts. */
void mw_modules_read_scripts(struct mw_modules *modules);

/* The run is ending: files are no longer released, which spares looking up all their names. */
void mw_modules_keep_open(struct mw_modules *modules);

/* A frame has been swept. */
void mw_modules_forget(struct mw_modules *modules, const struct mw_frame *frame);

/* Its context is the struct mw_modules. It may run on one thread while another unwinds. */
mw_resolver mw_modules_resolve;

/* The code of one address space. */
struct mw_image;

struct mw_image *mw_image_new(struct mw_modules *modules, pid_t pid);
struct mw_image *mw_image_fork(const struct mw_image *parent, pid_t pid);
void mw_image_free(struct mw_image *image);
struct mw_modules *mw_image_modules(const struct mw_image *image);

/*
 * Its last thread, tid, is stopped on its way out. Releases the files that only it maps, before its
 * parent can hear of the exit, which a pidfd tells before we do, and delete or unmount them.
 */
void mw_image_release_files(struct mw_image *image, pid_t tid);

/* tid is a live thread of the address space. Telling a range again is cheap and harmless. */
void mw_image_map(struct mw_image *image, pid_t tid, const struct mw_code_range *range);

/* Returns whether the range held code. */
bool mw_image_unmap(struct mw_image *image, uint64_t addr, uint64_t len_bytes);

bool mw_image_reads_scripts(const struct mw_image *image);

/* Holds the frames of its scripts. */
struct mw_frame_holds *mw_image_script_frames(struct mw_image *image);

/* As mw_regs_read, with what it takes to find the thread's scripts. */
bool mw_image_read_regs(const struct mw_image *image, pid_t tid, struct mw_regs *regs);

/* The stack of a thread that runs no code of its own meanwhile: stopped, or inside a syscall. */
mw_stack_id mw_image_unwind(struct mw_image *image, pid_t tid, const struct mw_regs *regs);

#endif
