/* Gives frames their names, on a thread of its own if need be. */
#ifndef MW_SYMBOLS_RESOLVE_H
#define MW_SYMBOLS_RESOLVE_H

#include "core/names.h"
#include "symbols/file.h"

/* A table of functions that a runtime keeps in its files. It is preferred to the ELF symbols. */
struct mw_runtime_names {
	void *(*open)(Elf *elf); /* The result is released with free. */
	bool (*find)(const void *table, uint64_t addr, struct mw_symbol *symbol);
};

/* As mw_resolver, for a frame from mw_module_frame. runtime is the same in every call. */
size_t mw_frame_resolve(const struct mw_runtime_names *runtime, const struct mw_frame *frame,
			bool quick, struct mw_symbol *symbols);

#endif
