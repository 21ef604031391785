/* Whether memwatch can keep a processor busy at no cost to anybody else. */
#ifndef MW_TRACE_SPARE_CPU_H
#define MW_TRACE_SPARE_CPU_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros never has one. */
struct mw_spare_cpu {
	unsigned cpu_count;
	const char *load_path;
	uint64_t next_look_ns;
	unsigned crowding; /* Rises with each look that finds too many threads running. */
};

/* Under a cgroup's quota none is ever spare: the time would be taken from the program's. */
void mw_spare_cpu_init(struct mw_spare_cpu *spare, unsigned cpu_count);

/* As the last looks found. */
bool mw_spare_cpu_existed(const struct mw_spare_cpu *spare);

/* Looks again, unless it has just done so. That takes about as long as a stop. */
bool mw_spare_cpu_exists(struct mw_spare_cpu *spare, uint64_t now_ns);

#endif
