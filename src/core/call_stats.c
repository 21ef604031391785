#include "core/call_stats.h"

#include "core/amount.h"

#define MAX_PROBE_VALUES 32

struct probed_value {
	mw_string_id name;
	struct mw_value_counts counts;
};

struct mw_probed {
	mw_string_id function;
	uint64_t count;
	MW_VEC(struct probed_value) values;
};

static void count_op(struct mw_metric_calls *calls, unsigned op, int64_t blocks)
{
	if (op != MW_OP_NONE && op < MW_OP_COUNT)
		mw_add(&calls->op_blocks[op], blocks);
}

static void count_resize(struct mw_metric_calls *calls, uint64_t old_bytes, uint64_t new_bytes,
			 int64_t blocks)
{
	mw_value_counts_add(&calls->realloc_old, old_bytes, (uint64_t)blocks);
	mw_value_counts_add(&calls->realloc_new, new_bytes, (uint64_t)blocks);
}

void mw_call_counts_add_block(struct mw_call_counts *calls, const struct mw_event *event,
			      int64_t blocks)
{
	struct mw_metric_calls *counted = &calls->metrics[event->metric];

	if (event->kind != MW_EV_ALLOC) {
		if (!mw_event_begins_realloc(event))
			count_op(counted, event->op, blocks);
		return;
	}
	count_op(counted, event->op, blocks);
	if (event->flags & MW_F_FAILED)
		return;
	mw_value_counts_add(&counted->sizes, event->block.size_bytes, (uint64_t)blocks);
	if (event->flags & MW_F_RESIZED)
		count_resize(counted, event->block.old_size_bytes, event->block.size_bytes, blocks);
}

void mw_call_counts_add_range(struct mw_call_counts *calls, const struct mw_event *event)
{
	struct mw_metric_calls *counted = &calls->metrics[MW_MAPPED];

	if (event->op == MW_OP_NONE)
		return;
	count_op(counted, event->op, MW_ONE_BLOCK);
	if (event->flags & MW_F_FAILED)
		return;
	if (event->kind == MW_EV_MAP || event->kind == MW_EV_REMAP)
		mw_value_counts_add(&counted->sizes, event->range.len_bytes, MW_ONE_BLOCK);
	if (event->kind == MW_EV_REMAP)
		count_resize(counted, event->range.old_len_bytes, event->range.len_bytes,
			     MW_ONE_BLOCK);
}

static void count_value(struct mw_probed *probe, mw_string_id name, uint64_t value)
{
	size_t at = 0;

	while (at < probe->values.count && probe->values.items[at].name != name)
		at++;
	if (at == MAX_PROBE_VALUES)
		return;
	if (at == probe->values.count)
		MW_VEC_PUSH(&probe->values, (struct probed_value){ .name = name });
	mw_value_counts_add(&probe->values.items[at].counts, value, 1);
}

void mw_call_counts_add_probe(struct mw_call_counts *calls, const struct mw_event *event)
{
	struct mw_map_slot *slot = mw_map_put(&calls->probe_numbers, event->name);

	if (!slot->number) {
		MW_VEC_PUSH(&calls->probes, (struct mw_probed){ .function = event->name });
		slot->number = calls->probes.count;
	}

	struct mw_probed *probe = &calls->probes.items[slot->number - 1];

	probe->count++;
	for (uint32_t i = 0; i + 1 < event->value_count; i += 2)
		count_value(probe, (mw_string_id)event->values[i], event->values[i + 1]);
}

static struct mw_probe_stats probe_stats(const struct mw_probed *probe)
{
	struct mw_probe_stats stats = { .function = probe->function, .count = probe->count };

	stats.value_count = probe->values.count;
	stats.values = mw_alloc(stats.value_count, sizeof(*stats.values));
	for (size_t i = 0; i < stats.value_count; i++) {
		stats.values[i].name = probe->values.items[i].name;
		stats.values[i].histogram =
			mw_value_counts_histogram(&probe->values.items[i].counts, 1);
	}
	return stats;
}

void mw_call_counts_snapshot(const struct mw_call_counts *calls, struct mw_snapshot *snapshot)
{
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++) {
		const struct mw_metric_calls *counted = &calls->metrics[metric];
		struct mw_call_stats *stats = &snapshot->calls[metric];

		for (size_t op = 0; op < MW_OP_COUNT; op++)
			stats->op_counts[op] = mw_whole_blocks(counted->op_blocks[op]);
		stats->sizes = mw_value_counts_histogram(&counted->sizes, MW_ONE_BLOCK);
		stats->realloc_old = mw_value_counts_histogram(&counted->realloc_old, MW_ONE_BLOCK);
		stats->realloc_new = mw_value_counts_histogram(&counted->realloc_new, MW_ONE_BLOCK);
	}
	snapshot->probe_count = calls->probes.count;
	snapshot->probes = mw_alloc(snapshot->probe_count, sizeof(*snapshot->probes));
	for (size_t i = 0; i < snapshot->probe_count; i++)
		snapshot->probes[i] = probe_stats(&calls->probes.items[i]);
}

void mw_call_counts_clear(struct mw_call_counts *calls)
{
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++) {
		mw_value_counts_clear(&calls->metrics[metric].sizes);
		mw_value_counts_clear(&calls->metrics[metric].realloc_old);
		mw_value_counts_clear(&calls->metrics[metric].realloc_new);
	}
	for (size_t i = 0; i < calls->probes.count; i++) {
		struct mw_probed *probe = &calls->probes.items[i];

		for (size_t j = 0; j < probe->values.count; j++)
			mw_value_counts_clear(&probe->values.items[j].counts);
		MW_VEC_FREE(&probe->values);
	}
	MW_VEC_FREE(&calls->probes);
	mw_map_clear(&calls->probe_numbers);
}
