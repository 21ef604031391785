#include "heap/allocator_table.h"

#include "core/metric.h"

#define NO MW_NO_ARGUMENT
#define ROW(name, entry, family, op, size, factor, pointer, alignment)                             \
	{                                                                                          \
		name, "mw_enter_" entry, MW_FAMILY_##family,                                       \
		{                                                                                  \
			0, MW_OP_##op, size, factor, pointer, alignment                            \
		}                                                                                  \
	}
#define SIZE_FIRST(name, family, op) ROW(name, "malloc", family, op, 0, NO, NO, NO)
#define ALLOC(name, family, op, size, factor) ROW(name, "alloc", family, op, size, factor, NO, NO)
#define RESIZE(name, family, op, pointer, size, factor)                                            \
	ROW(name, "realloc", family, op, size, factor, pointer, NO)
#define FREE(name, family) ROW(name, "free", family, FREE, NO, NO, 0, NO)
#define STRDUP(name) ROW(name, "strdup", EXACT, MALLOC, NO, NO, NO, NO)

#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"
#define NEW(name, alignment) ROW(name, "new", OPERATOR, NEW, 0, NO, NO, alignment)
#define NEWS(name)                                                                                 \
	NEW(name, NO), NEW(name NOTHROW, NO), NEW(name ALIGNED, 1), NEW(name ALIGNED NOTHROW, 1)
#define DELETE(name) ROW(name, "free", OPERATOR, DELETE, NO, NO, 0, NO)
#define DELETES(name)                                                                              \
	DELETE(name), DELETE(name "m"), DELETE(name NOTHROW), DELETE(name ALIGNED),                \
		DELETE(name "m" ALIGNED), DELETE(name ALIGNED NOTHROW)

/* jemalloc as redis and Rust build it in, tcmalloc, and mimalloc. Others are found by name. */
const char *const mw_allocator_prefixes[] = { "", "je_", "_rjem_", "tc_", "mi_", NULL };

const struct mw_allocator_function mw_allocator_functions[] = {
	SIZE_FIRST("malloc", PREFIXED, MALLOC),
	FREE("free", PREFIXED),
	ALLOC("calloc", PREFIXED, CALLOC, 1, 0),
	RESIZE("realloc", PREFIXED, REALLOC, 0, 1, NO),
	RESIZE("reallocarray", PREFIXED, REALLOCARRAY, 0, 2, 1),
	ALLOC("memalign", PREFIXED, MEMALIGN, 1, NO),
	ALLOC("aligned_alloc", PREFIXED, ALIGNED_ALLOC, 1, NO),
	ROW("posix_memalign", "posix_memalign", PREFIXED, POSIX_MEMALIGN, 2, NO, NO, NO),
	SIZE_FIRST("valloc", PREFIXED, VALLOC),
	SIZE_FIRST("pvalloc", PREFIXED, PVALLOC),
	FREE("free_sized", PREFIXED),
	FREE("free_aligned_sized", PREFIXED),

	NEWS("_Znwm"),
	NEWS("_Znam"),
	DELETES("_ZdlPv"),
	DELETES("_ZdaPv"),

	SIZE_FIRST("mallocx", PREFIXED, MALLOC),
	RESIZE("rallocx", PREFIXED, REALLOC, 0, 1, NO),
	FREE("dallocx", PREFIXED),
	FREE("sdallocx", PREFIXED),

	SIZE_FIRST("tc_malloc_skip_new_handler", EXACT, MALLOC),

	SIZE_FIRST("mi_malloc_small", EXACT, MALLOC),
	SIZE_FIRST("mi_malloc_aligned", EXACT, MEMALIGN),
	SIZE_FIRST("mi_zalloc", EXACT, CALLOC),
	SIZE_FIRST("mi_zalloc_small", EXACT, CALLOC),
	SIZE_FIRST("mi_zalloc_aligned", EXACT, CALLOC),
	ALLOC("mi_mallocn", EXACT, MALLOC, 1, 0),
	ALLOC("mi_calloc_aligned", EXACT, CALLOC, 1, 0),
	RESIZE("mi_reallocn", EXACT, REALLOCARRAY, 0, 2, 1),
	RESIZE("mi_realloc_aligned", EXACT, REALLOC, 0, 1, NO),
	RESIZE("mi_rezalloc", EXACT, REALLOC, 0, 1, NO),
	FREE("mi_free_size", EXACT),
	FREE("mi_free_aligned", EXACT),
	FREE("mi_free_size_aligned", EXACT),
	STRDUP("mi_strdup"),
	STRDUP("mi_strndup"),
	{ 0 },
};
