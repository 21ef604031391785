#include "measure/footprint/evidence.h"

#include <fcntl.h>
#include <string.h>

#include "core/amount.h"
#include "core/core.h"
#include "core/observed/footprint.h"
#include "target/memory.h"
#include "target/pages.h"

#define LEAST_BYTES (UINT64_C(16) << 20)
#define SAMPLE_BYTES (UINT64_C(32) << 20)
#define LEAST_SAMPLE_COUNT 2
/* Each is sent again when it has grown by one part in this many. */
#define FILE_GROWTH_DIVISOR 100
#define HUGE_GROWTH_DIVISOR 2

struct huge_search {
	const mw_areas *areas;
	uint64_t huge_page_bytes;
	MW_VEC(uint64_t) addrs;
};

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
	event.flags = MW_F_MORE;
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

/* One that is all zeros may have been cleared on purpose, and is no sign of sparse use. */
static uint64_t unused_bytes(struct mw_memory memory, uint64_t addr, uint64_t len_bytes)
{
	size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	MW_FREED char *page = mw_alloc(page_bytes, 1);
	uint64_t zero_bytes = 0;

	for (uint64_t at = addr; at < addr + len_bytes; at += page_bytes)
		if (mw_memory_read(memory, at, page, page_bytes) && !*page &&
		    !memcmp(page, page + 1, page_bytes - 1))
			zero_bytes += page_bytes;
	return zero_bytes == len_bytes ? 0 : zero_bytes;
}

static const struct mw_area *most_huge(const mw_areas *areas)
{
	const struct mw_area *most = areas->items;

	for (size_t i = 1; i < areas->count; i++)
		if (areas->items[i].huge_bytes > most->huge_bytes)
			most = &areas->items[i];
	return most;
}

static void sample_huge_pages(const struct mw_measurer *measurer, const struct mw_target *target,
			      const struct mw_walk *walk)
{
	MW_FREED char *size = mw_read_small_file("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
	MW_SCOPED(mw_pages) pages = mw_pages_open(target->tid);
	const mw_areas *areas = &walk->areas;
	struct huge_search search = { areas, size ? strtoull(size, NULL, 10) : 0, { 0 } };
	struct mw_memory memory = mw_memory_of(target->tid);
	uint64_t values[MW_HUGE_PAGES_VALUE_COUNT] = { [MW_HUGE_PAGES_BYTES] = walk->huge_bytes };

	if (!search.huge_page_bytes || !pages || !mw_memory_open(&memory, O_RDONLY))
		return;
	mw_pages_scan(pages, areas->items[0].start, areas->items[areas->count - 1].end, take_run,
		      &search);

	size_t wanted = MW_MAX(SAMPLE_BYTES / search.huge_page_bytes, LEAST_SAMPLE_COUNT);
	size_t count = MW_MIN(search.addrs.count, wanted);

	for (size_t i = 0; i < count; i++) {
		uint64_t addr = search.addrs.items[mw_share(search.addrs.count, 2 * i + 1, 2 * count)];

		values[MW_HUGE_PAGES_SAMPLED_BYTES] += search.huge_page_bytes;
		values[MW_HUGE_PAGES_UNUSED_BYTES] += unused_bytes(memory, addr, search.huge_page_bytes);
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

static bool is_news(uint64_t bytes, uint64_t *sent_bytes, uint64_t divisor)
{
	if (bytes < LEAST_BYTES || bytes <= *sent_bytes + *sent_bytes / divisor)
		return false;
	*sent_bytes = bytes;
	return true;
}

bool mw_walk_has_file_news(uint64_t file_bytes, uint64_t earlier_bytes)
{
	return is_news(file_bytes, &earlier_bytes, FILE_GROWTH_DIVISOR);
}

void mw_walk_send_evidence(const struct mw_measurer *measurer, const struct mw_target *target,
			   const struct mw_walk *walk, struct mw_sent_evidence *sent)
{
	if (is_news(walk->largest_file_bytes, &sent->file_bytes, FILE_GROWTH_DIVISOR))
		observe(measurer, target, walk->largest_file_addr,
			(struct mw_event){ .name = mw_stacks_add_string(measurer->feed->stacks,
									MW_OBSERVED_MAPPED_FILE),
					   .values = &walk->largest_file_bytes,
					   .value_count = MW_MAPPED_FILE_VALUE_COUNT });
	if (is_news(walk->huge_bytes, &sent->huge_bytes, HUGE_GROWTH_DIVISOR))
		sample_huge_pages(measurer, target, walk);
}
