/*
 * A new period does not reach the events that threads have inherited, but switching them on and off
 * does. So there are two sets: one samples every fault and is off while they come fast, and one
 * samples few and is always on. Each has its own buffers, so that a burst cannot blind both.
 */
#include "measure/fault_sampler.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/vec.h"

#define SPARSE_PERIOD 61 /* A prime, so as not to fall in step with a loop. */
#define STACK_BYTES 8192
#define MAX_RING_BYTES (2 << 20)
#define ALL_RINGS_BYTES (8 << 20)
#define ASSURED_RING_BYTES (128 << 10) /* Two fit in perf_event_mlock_kb, which is per CPU. */
#define RESERVED_FDS 128

/* Faults a second above which, and then below which, the dense set is switched. */
#define THIN_ABOVE 16000
#define DENSE_BELOW 6000
#define PACE_NS (10 * MW_MS)

enum tier {
	DENSE,
	SPARSE,
	TIER_COUNT
};

struct ring {
	int cpu, fd;
	enum tier tier;
	struct perf_event_mmap_page *page;
	bool was_full; /* When it was last read. */
	uint64_t lost; /* Samples, since the last that was read. */
};

struct mw_sampler {
	bool user_only, thinned;
	size_t ring_bytes, page_bytes;
	rlim_t fd_limit;
	MW_VEC(struct ring) rings;
	MW_VEC(int) events[TIER_COUNT];
	uint64_t paced_ns, sparse_faults; /* Since paced_ns. */
	uint64_t record[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static int open_event(const struct mw_sampler *sampler, const struct ring *ring, pid_t tid)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = tid ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_DUMMY,
		.sample_period = ring->tier == DENSE ? 1 : SPARSE_PERIOD,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.sample_regs_user = mw_arch_native()->perf_mask,
		.sample_stack_user = STACK_BYTES,
		.disabled = !tid || (ring->tier == DENSE && sampler->thinned),
		.inherit = tid != 0,
		.exclude_kernel = sampler->user_only,
		.exclude_hv = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, tid, ring->cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static void unmap_rings(struct mw_sampler *sampler)
{
	for (size_t i = 0; i < sampler->rings.count; i++) {
		struct ring *ring = &sampler->rings.items[i];

		if (ring->page)
			munmap(ring->page, sampler->page_bytes + sampler->ring_bytes);
		ring->page = NULL;
	}
}

static bool map_rings(struct mw_sampler *sampler)
{
	for (size_t i = 0; i < sampler->rings.count; i++) {
		struct ring *ring = &sampler->rings.items[i];
		void *page = mmap(NULL, sampler->page_bytes + sampler->ring_bytes,
				  PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);

		if (page == MAP_FAILED)
			return false;
		ring->page = page;
	}
	return true;
}

/* The buffers are locked memory, so take less and less until the limit allows it. */
static bool size_rings(struct mw_sampler *sampler)
{
	size_t least_bytes = MW_MAX(sampler->page_bytes, 4 * STACK_BYTES);

	sampler->ring_bytes = MAX_RING_BYTES;
	while (sampler->ring_bytes > ASSURED_RING_BYTES &&
	       sampler->ring_bytes * sampler->rings.count > ALL_RINGS_BYTES)
		sampler->ring_bytes /= 2;
	for (; sampler->ring_bytes >= least_bytes; sampler->ring_bytes /= 2) {
		if (map_rings(sampler))
			return true;
		unmap_rings(sampler);
	}
	errno = ENOMEM;
	return false;
}

/* A buffer belongs to an idle event of our own, so it outlives any thread of the target. */
static bool open_rings(struct mw_sampler *sampler)
{
	long cpus = sysconf(_SC_NPROCESSORS_CONF);

	for (int i = 0; i < cpus * TIER_COUNT; i++) {
		struct ring ring = { .cpu = i / TIER_COUNT, .tier = i % TIER_COUNT };

		ring.fd = open_event(sampler, &ring, 0);
		/* Faults inside syscalls need more privilege than the others. */
		if (ring.fd < 0 && !sampler->user_only) {
			sampler->user_only = true;
			ring.fd = open_event(sampler, &ring, 0);
		}
		if (ring.fd >= 0)
			MW_VEC_PUSH(&sampler->rings, ring);
		else if (errno != ENODEV)
			return false;
	}
	return sampler->rings.count > 0;
}

static rlim_t fd_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

struct mw_sampler *mw_sampler_new(void)
{
	struct mw_sampler *sampler = mw_alloc(1, sizeof(*sampler));

	sampler->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	sampler->fd_limit = fd_limit();
	if (open_rings(sampler) && size_rings(sampler))
		return sampler;

	int cause = errno;

	mw_sampler_free(sampler);
	errno = cause;
	return NULL;
}

void mw_sampler_free(struct mw_sampler *sampler)
{
	if (!sampler)
		return;
	for (enum tier tier = DENSE; tier < TIER_COUNT; tier++) {
		for (size_t i = 0; i < sampler->events[tier].count; i++)
			close(sampler->events[tier].items[i]);
		MW_VEC_FREE(&sampler->events[tier]);
	}
	unmap_rings(sampler);
	for (size_t i = 0; i < sampler->rings.count; i++)
		close(sampler->rings.items[i].fd);
	MW_VEC_FREE(&sampler->rings);
	free(sampler);
}

int mw_sampler_add(struct mw_sampler *sampler, pid_t tid)
{
	for (size_t i = 0; i < sampler->rings.count; i++) {
		const struct ring *ring = &sampler->rings.items[i];
		int fd = open_event(sampler, ring, tid);

		if (fd < 0)
			return errno;
		/* The kernel hands out the lowest free number. */
		if ((rlim_t)fd + RESERVED_FDS >= sampler->fd_limit) {
			close(fd);
			return EMFILE;
		}
		MW_VEC_PUSH(&sampler->events[ring->tier], fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
			return errno;
	}
	return 0;
}

/* Returns the words after the registers. */
static const uint64_t *parse_registers(const uint64_t *words, struct mw_regs *regs)
{
	const struct mw_arch *arch = mw_arch_native();
	uint64_t abi = *words++;

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return words;
	regs->arch = abi == PERF_SAMPLE_REGS_ABI_32 ? arch->compat : arch;
	regs->pc = words[regs->arch->perf_pc];
	regs->known = (uint32_t)((UINT64_C(1) << regs->arch->dwarf_count) - 1);
	for (unsigned i = 0; i < regs->arch->dwarf_count; i++)
		regs->dwarf[i] = words[regs->arch->perf_dwarf[i]];
	return words + __builtin_popcountll(arch->perf_mask);
}

/* After the header: pid and tid, address, registers, room for the stack, the stack, its length. */
static void parse_sample(const uint64_t *words, struct mw_fault_sample *sample)
{
	memcpy(&sample->pid, &words[1], sizeof(sample->pid));
	sample->addr = words[2];
	words = parse_registers(&words[3], &sample->regs);
	sample->stack = &words[1];
	sample->stack_bytes = words[0] ? words[1 + words[0] / sizeof(*words)] : 0;
}

static void weigh(struct mw_sampler *sampler, struct ring *ring, struct mw_fault_sample *sample)
{
	uint32_t lost = (uint32_t)MW_MIN(ring->lost, UINT16_MAX);

	ring->lost = 0;
	if (ring->tier == DENSE) {
		sample->weight = 1;
		return;
	}

	/* The dense buffer of this CPU would tell of its losses only with its next sample. */
	bool alone = sampler->thinned || ring[DENSE - SPARSE].was_full;

	sampler->sparse_faults += (uint64_t)(1 + lost) * SPARSE_PERIOD;
	sample->weight = sampler->thinned ? SPARSE_PERIOD : 0;
	sample->unsampled = alone ? (1 + lost) * SPARSE_PERIOD : 0;
}

/* The record at an offset; one that wraps round the buffer's end is put together. */
static const uint64_t *record_at(struct mw_sampler *sampler, const struct ring *ring, uint64_t at,
				 struct perf_event_header *header)
{
	const char *data = (const char *)ring->page + sampler->page_bytes;
	size_t offset = at % sampler->ring_bytes;
	size_t room = sampler->ring_bytes - offset;

	memcpy(header, data + offset, sizeof(*header));
	if (header->size <= room)
		return (const uint64_t *)(const void *)(data + offset);
	memcpy(sampler->record, data + offset, room);
	memcpy((char *)sampler->record + room, data, header->size - room);
	return sampler->record;
}

static size_t read_ring(struct mw_sampler *sampler, struct ring *ring, mw_fault_visitor *visit,
			void *context)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->page->data_tail;
	struct perf_event_header header;
	size_t count = 0;

	ring->was_full = head - tail + UINT64_C(2) * STACK_BYTES > sampler->ring_bytes;
	while (tail < head) {
		const uint64_t *words = record_at(sampler, ring, tail, &header);
		struct mw_fault_sample sample = { 0 };

		if (header.type == PERF_RECORD_LOST)
			ring->lost += words[2];
		if (header.type == PERF_RECORD_SAMPLE) {
			parse_sample(words, &sample);
			weigh(sampler, ring, &sample);
			visit(context, &sample);
			count++;
		}
		tail += header.size;
		__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
	}
	return count;
}

size_t mw_sampler_read(struct mw_sampler *sampler, mw_fault_visitor *visit, void *context)
{
	size_t count = 0;

	for (size_t i = 0; i < sampler->rings.count; i++)
		count += read_ring(sampler, &sampler->rings.items[i], visit, context);
	return count;
}

bool mw_sampler_pace(struct mw_sampler *sampler, uint64_t now_ns)
{
	uint64_t span_ns = now_ns - sampler->paced_ns;
	uint64_t rate = sampler->sparse_faults * MW_SECOND / MW_MAX(span_ns, PACE_NS);
	bool thin = rate > (sampler->thinned ? DENSE_BELOW : THIN_ABOVE);

	if (span_ns < PACE_NS && (sampler->thinned || !thin))
		return sampler->thinned;
	for (size_t i = 0; thin != sampler->thinned && i < sampler->events[DENSE].count; i++)
		ioctl(sampler->events[DENSE].items[i],
		      thin ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
	sampler->thinned = thin;
	sampler->paced_ns = now_ns;
	sampler->sparse_faults = 0;
	return thin;
}
