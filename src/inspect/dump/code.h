/* The code of a living process. */
#ifndef MW_INSPECT_DUMP_CODE_H
#define MW_INSPECT_DUMP_CODE_H

#include "target/maps.h"
#include "unwind/image.h"

struct mw_image *mw_image_of_maps(struct mw_modules *modules, pid_t pid, pid_t tid,
				  const struct mw_maps *maps);

/* Only the code that it cannot unload: the program, the loader, libc and the vDSO. */
struct mw_lasting_code {
	struct mw_maps maps;
	struct mw_image *image;
};

struct mw_lasting_code mw_lasting_code_find(struct mw_modules *modules, pid_t pid);

/* From an image that is up to date. */
struct mw_lasting_code mw_lasting_code_of(const struct mw_image *image, pid_t pid);

/* False if it has executed since. */
bool mw_lasting_code_is_in(const struct mw_lasting_code *code, const struct mw_maps *maps);
void mw_lasting_code_release(struct mw_lasting_code *code);

#endif
