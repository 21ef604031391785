/* The machine code of the eval loop. 3.9 keeps nothing on the C stack that would tell its frames.
 */
#ifndef MW_RUNTIMES_PYTHON_LOOP_H
#define MW_RUNTIMES_PYTHON_LOOP_H

#include "symbols/module.h"

/* Addresses in the file. The cold part is what gcc has moved out of the function. */
struct mw_python_loop {
	uint64_t addr, len_bytes;
	uint64_t cold_addr, cold_bytes;
};

struct mw_python_loop mw_python_find_loop(struct mw_module *module);

static inline bool mw_python_loop_holds(const struct mw_python_loop *loop, uint64_t addr)
{
	return addr - loop->addr < loop->len_bytes || addr - loop->cold_addr < loop->cold_bytes;
}

#endif
