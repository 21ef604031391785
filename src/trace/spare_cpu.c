#include "trace/spare_cpu.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "target/headroom.h"
#include "target/proc.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/scoped.h"

#define LOOK_PERIOD_NS MW_MS
#define CROWDED_PERIOD_NS (5 * MW_MS)
/* A thread that runs for a moment, such as a parent just after a fork, does not make a crowd. */
#define CROWDED 3U
#define MOST_CROWDING (2 * CROWDED)

void mw_spare_cpu_init(struct mw_spare_cpu *spare, unsigned cpu_count)
{
	*spare = (struct mw_spare_cpu){ .load_path = "/proc/loadavg" };
	if (cpu_count && !mw_headroom_has_cpu_quota(getpid()))
		spare->cpu_count = cpu_count;
}

/*
 * Of the whole machine, ours included: the 2 of "0.10 0.20 0.30 2/150 4321". The file is not kept
 * open, since a measurement may need the last descriptor.
 */
static unsigned long running_count(const char *load_path)
{
	MW_FREED char *text = mw_read_small_file(load_path);
	const char *slash = text ? strchr(text, '/') : NULL;
	const char *blank = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;

	return blank ? strtoul(blank, NULL, 10) : ULONG_MAX;
}

bool mw_spare_cpu_existed(const struct mw_spare_cpu *spare)
{
	return spare->cpu_count && spare->crowding < CROWDED;
}

bool mw_spare_cpu_exists(struct mw_spare_cpu *spare, uint64_t now_ns)
{
	if (!spare->cpu_count)
		return false;
	if (now_ns >= spare->next_look_ns) {
		if (running_count(spare->load_path) > spare->cpu_count)
			spare->crowding = MW_MIN(spare->crowding + 1, MOST_CROWDING);
		else
			spare->crowding -= spare->crowding != 0;
		spare->next_look_ns = now_ns + (spare->crowding == MOST_CROWDING ? CROWDED_PERIOD_NS
										 : LOOK_PERIOD_NS);
	}
	return mw_spare_cpu_existed(spare);
}
