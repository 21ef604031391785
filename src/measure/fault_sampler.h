/* Samples of page faults, each with the registers and the top of the stack. */
#ifndef MW_MEASURE_FAULT_SAMPLER_H
#define MW_MEASURE_FAULT_SAMPLER_H

#include "arch/arch.h"

struct mw_fault_sample {
	pid_t pid;
	uint64_t addr;
	uint32_t weight;     /* How many faults it stands for; 0 if other samples count them. */
	uint32_t unsampled;  /* About how many faults before it have no sample. */
	struct mw_regs regs; /* arch is NULL if there are none. */
	const void *stack;   /* From the stack pointer up. */
	size_t stack_bytes;
};

typedef void mw_fault_visitor(void *context, const struct mw_fault_sample *sample);

struct mw_sampler;

/* NULL with errno set if the kernel refuses. */
struct mw_sampler *mw_sampler_new(void);
void mw_sampler_free(struct mw_sampler *sampler);

/*
 * Samples a thread, and all threads and processes that it starts from now on. Returns 0 or an
 * errno value: EMFILE leaves the rest of memwatch the descriptors that it needs.
 */
int mw_sampler_add(struct mw_sampler *sampler, pid_t tid);

/* Visits the samples that are waiting, and returns how many there were. */
size_t mw_sampler_read(struct mw_sampler *sampler, mw_fault_visitor *visit, void *context);

/* Thins the samples out while faults come fast. Returns whether they are thinned. */
bool mw_sampler_pace(struct mw_sampler *sampler, uint64_t now_ns);

#endif
