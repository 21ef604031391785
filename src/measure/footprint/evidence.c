#include "measure/footprint/evidence.h"

#include <fcntl.h>
#include <string.h>

#include "core/amount.h"
#include "core/core.h"
#include "core/observed/footprint.h"
#include "target/memory.h"
#include "target/pages.h"
#include "util/clock.h"

#define LEAST_BYTES (UINT64_C(16) << 20)
#define SAMPLE_BYTES (UINT64_C(32) << 20)
#define LEAST_SAMPLE_COUNT 2
#define PROBE_COUNT 32
#define NEWS_DIVISOR 100

struct huge_search {
	const mw_areas *areas;
	uint64_t huge_page_bytes;
	MW_VEC(uint64_t) addrs;
};

static bool is_news(uint64_t bytes, uint64_t earlier_bytes)
{
	return bytes >= LEAST_BYTES && bytes > earlier_bytes + earlier_bytes / NEWS_DIVISOR;
}

static void observe(const struct mw_measurer *measurer, const struct mw_target *target,
		    uint64_t addr, struct mw_event event)
{
	struct mw_region region;

	if (mw_core_region(measurer->feed->core, target->pid, addr, &region) &&
	    region.start <= addr) {
		event.stack = region.stack;
		event.detail = region.detail;
	}
	event.kind = MW_EV_OBSERVATION;
	event.pid = target->pid;
	mw_measurer_send(measurer, &event);
}

/* A resident, aligned block of a mapping that is mostly huge pages is taken to be one. */
static void take_run(void *context, uint64_t start, uint64_t end)
{
	struct huge_search *search = context;
	const mw_areas *areas = search->areas;
	uint64_t size = search->huge_page_bytes;

	for (uint64_t at = (start + size - 1) / size * size; at + size <= end; at += size) {
		size_t i = MW_FIRST_ABOVE(areas->items, areas->count, end, at);

		if (i < areas->count && areas->items[i].start <= at &&
		    at + size <= areas->items[i].end &&
		    areas->items[i].huge_bytes > areas->items[i].bytes / 2)
			MW_VEC_PUSH(&search->addrs, at);
	}
}

/* Each step counts if the page at its start holds only zeros. */
static uint64_t zero_bytes(struct mw_memory memory, uint64_t addr, uint64_t len_bytes,
			   uint64_t step_bytes)
{
	size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	MW_FREED char *page = mw_alloc(page_bytes, 1);
	uint64_t bytes = 0;

	for (uint64_t at = addr; at < addr + len_bytes; at += step_bytes)
		if (mw_memory_read(memory, at, page, page_bytes) && !*page &&
		    !memcmp(page, page + 1, page_bytes - 1))
			bytes += step_bytes;
	return bytes;
}

/* One that is all zeros may have been cleared on purpose, and is no sign of sparse use. */
static uint64_t unused_bytes(struct mw_memory memory, uint64_t addr, uint64_t len_bytes)
{
	if (zero_bytes(memory, addr, len_bytes, len_bytes / PROBE_COUNT) < len_bytes / 4)
		return 0;

	uint64_t bytes = zero_bytes(memory, addr, len_bytes, (uint64_t)sysconf(_SC_PAGESIZE));

	return bytes == len_bytes ? 0 : bytes;
}

static const struct mw_area *most_huge(const mw_areas *areas)
{
	const struct mw_area *most = areas->items;

	for (size_t i = 1; i < areas->count; i++)
		if (areas->items[i].huge_bytes > most->huge_bytes)
			most = &areas->items[i];
	return most;
}

static void sample_huge_pages(const struct mw_measurer *measurer,
			      const struct mw_footprint_space *space)
{
	const struct mw_target *target = space->target;
	MW_FREED char *size =
		mw_read_small_file("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
	MW_SCOPED(mw_pages) pages = mw_pages_open(target->tid);
	const mw_areas *areas = &space->areas;
	struct huge_search search = { areas, size ? strtoull(size, NULL, 10) : 0, { 0 } };
	struct mw_memory memory = mw_memory_of(target->tid);
	uint64_t values[MW_HUGE_PAGES_VALUE_COUNT] = { [MW_HUGE_PAGES_BYTES] = space->huge_bytes };

	if (!search.huge_page_bytes || !pages || !mw_memory_open(&memory, O_RDONLY))
		return;
	mw_pages_scan(pages, areas->items[0].start, areas->items[areas->count - 1].end, take_run,
		      &search);

	size_t wanted = MW_MAX(SAMPLE_BYTES / search.huge_page_bytes, LEAST_SAMPLE_COUNT);
	size_t count = MW_MIN(search.addrs.count, wanted);

	for (size_t i = 0; i < count; i++) {
		uint64_t addr =
			search.addrs.items[mw_share(search.addrs.count, 2 * i + 1, 2 * count)];
		uint64_t bytes = unused_bytes(memory, addr, search.huge_page_bytes);

		/* It has been released meanwhile. */
		if (mw_pages_state(pages, addr) == MW_PAGE_ABSENT)
			count = 0;
		values[MW_HUGE_PAGES_SAMPLED_BYTES] += search.huge_page_bytes;
		values[MW_HUGE_PAGES_UNUSED_BYTES] += bytes;
	}
	if (count)
		observe(measurer, target, most_huge(areas)->start,
			(struct mw_event){ .name = mw_stacks_add_string(measurer->feed->stacks,
									MW_OBSERVED_HUGE_PAGES),
					   .values = values,
					   .value_count = MW_COUNT(values) });
	mw_memory_close(&memory);
	MW_VEC_FREE(&search.addrs);
}

static void withdraw_sample(const struct mw_measurer *measurer, const struct mw_target *target)
{
	MW_MEASURER_SEND(
		measurer, .kind = MW_EV_OBSERVATION, .pid = target->pid,
		.name = mw_stacks_add_string(measurer->feed->stacks, MW_OBSERVED_HUGE_PAGES));
}

bool mw_footprint_has_file_news(const struct mw_footprint_space *space)
{
	return is_news(space->counters.file_bytes, space->round_counters.file_bytes);
}

void mw_footprint_observe_file(const struct mw_footprint *footprint,
			       struct mw_footprint_space *space, const struct mw_page_walk *walk)
{
	const struct mw_measurer *measurer = &footprint->measurer;

	if (!is_news(walk->largest_file_bytes, space->most_file_bytes))
		return;
	space->most_file_bytes = walk->largest_file_bytes;
	observe(measurer, space->target, walk->largest_file_addr,
		(struct mw_event){ .name = mw_stacks_add_string(measurer->feed->stacks,
								MW_OBSERVED_MAPPED_FILE),
				   .values = &walk->largest_file_bytes,
				   .value_count = MW_MAPPED_FILE_VALUE_COUNT });
}

void mw_footprint_observe_huge_pages(const struct mw_footprint *footprint,
				     struct mw_footprint_space *space, struct mw_time_budget *time)
{
	space->most_huge_bytes = MW_MAX(space->most_huge_bytes, space->huge_bytes);
	/* A launch is judged at its peak. */
	if (space->huge_bytes < LEAST_BYTES || space->is_gone ||
	    (!space->target->attached && is_news(space->most_huge_bytes, space->huge_bytes)))
		return;

	uint64_t start_ns = mw_now_ns();

	if (!mw_time_budget_left(time, start_ns)) {
		/* This look would have been the last, and the pages may be in use by now. */
		if (time == &footprint->urgent_huge_time)
			withdraw_sample(&footprint->measurer, space->target);
		return;
	}
	sample_huge_pages(&footprint->measurer, space);
	mw_time_budget_spend(time, start_ns, mw_now_ns() - start_ns);
}
