/* Makes the region map agree with /proc/PID/maps, for what no decoded call accounts for. */
#ifndef MW_TRACE_MAPPINGS_H
#define MW_TRACE_MAPPINGS_H

#include <sys/types.h>

#include "core/metric.h"
#include "core/stacks.h"
#include "target/proc.h"
#include "trace/malloc_arenas.h"
#include "trace/write_access.h"

struct mw_traced_space;
struct mw_tracer;

/* What the region map does not say of an address space, and how far it can be trusted. */
struct mw_mappings {
	uint64_t brk_start, brk, stack_start;
	uint64_t unsettled_bytes; /* Of a recorded munmap that may not be carried out yet. */
	int64_t size_gap_bytes;   /* VmSize less the region map, after the last reading of maps. */
	bool has_seals;           /* It has called mseal, so any release may be refused. */
	bool is_relocated; /* Its loader has made data read-only, and so its own code may have run.
			    */
	bool unreadable_told;
	bool untraced_gap; /* Calls may have gone unseen since maps was last read. */
	struct mw_malloc_arenas arenas;
	struct mw_write_access access;
};

struct mw_cause {
	mw_stack_id stack; /* Of what is new. */
	enum mw_op op;
	pid_t tid;
	bool stopped;   /* tid is at the exit of the call. */
	uint32_t flags; /* For every event. */
};
bool mw_mappings_resync(struct mw_tracer *tracer, struct mw_traced_space *space,
			const struct mw_cause *cause);
/* The first reading of a space: everything goes under label, but a new program's stack. */
void mw_mappings_load(struct mw_tracer *tracer, struct mw_traced_space *space, const char *label);
/* The same, for a caller that has read these already. */
void mw_mappings_load_with(struct mw_tracer *tracer, struct mw_traced_space *space,
			   const char *label, struct mw_proc_starts starts);
void mw_mappings_verify(struct mw_tracer *tracer, struct mw_traced_space *space,
			uint64_t size_bytes);
void mw_mappings_release(struct mw_tracer *tracer, struct mw_traced_space *space, uint64_t addr,
			 uint64_t len_bytes);

#endif
