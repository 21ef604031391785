#include "findings/limit.h"

#include <string.h>

#include "core/amount.h"
#include "core/observed/limits.h"
#include "findings/heap_growth.h"
#include "findings/limit_words.h"
#include "util/units.h"

/* A site is worth naming with one part in this many. */
#define SITE_DIVISOR 10
#define SMALL_REQUEST_BYTES (INT64_C(2) << 20)

static const struct resource_words {
	const char *name, *noun, *setting, *remedy;
	bool counts_bytes;
} resources[] = {
	{ MW_RESOURCE_ADDRESS_SPACE, "of address space", "ulimit -v",
	  "Reserved space counts, used or not. Map less, or lift the limit: ulimit -v unlimited",
	  true },
	{ MW_RESOURCE_DATA, "of data", "ulimit -d",
	  "All private writable space counts. Map less, or lift the limit: ulimit -d unlimited",
	  true },
	{ MW_RESOURCE_MAPPINGS, "mappings", "vm.max_map_count",
	  "Make fewer and larger mappings, or raise the sysctl vm.max_map_count.", false },
};

static struct mw_shown show(const struct resource_words *resource, int64_t amount)
{
	return resource->counts_bytes ? mw_show_size(amount) : mw_show_count((uint64_t)amount);
}

static bool is_of(const struct mw_evidence *evidence, const struct mw_observation *observation,
		  const struct resource_words *resource)
{
	return observation->detail &&
	       !strcmp(mw_stacks_string(evidence->stacks, observation->detail), resource->name);
}

static bool has_failed(const struct mw_process *process)
{
	return process && process->exit.known && (process->exit.status || process->exit.signal);
}

/* Runtimes and malloc ask for reservations that they can do without. */
static bool is_real_failure(const struct mw_evidence *evidence, const struct mw_observation *call)
{
	if (call->values[MW_FAILED_CALL_RETRIED])
		return false;
	return !call->values[MW_FAILED_CALL_RESERVES] ||
	       (has_failed(mw_limit_process(evidence, call->part, call->pid)) &&
		mw_limit_is_code(evidence, call->stack) &&
		!mw_limit_is_mallocs(evidence, call->stack));
}

/* The first: later ones are often the program's attempts to cope. */
static const struct mw_observation *find_failure(const struct mw_evidence *evidence,
						 const struct resource_words *resource)
{
	for (const struct mw_observation *call = NULL;
	     (call = mw_evidence_next(evidence, MW_OBSERVED_FAILED_CALL, call));)
		if (is_of(evidence, call, resource) && is_real_failure(evidence, call))
			return call;
	return NULL;
}

/* Those that reserve most of their address space take what they can get. */
static bool is_near(const struct mw_observation *use)
{
	const int64_t *values = use->values;

	return mw_is_near_limit(values[MW_RESOURCE_USE_USED], values[MW_RESOURCE_USE_LIMIT]) &&
	       values[MW_RESOURCE_USE_INACCESSIBLE] <= values[MW_RESOURCE_USE_USED] / 2;
}

/* The first use that was seen at or after the call; without one, the latest near its limit. */
static const struct mw_observation *find_use(const struct mw_evidence *evidence,
					     const struct resource_words *resource,
					     const struct mw_observation *call)
{
	const struct mw_observation *found = NULL;

	for (const struct mw_observation *use = NULL;
	     (use = mw_evidence_next(evidence, MW_OBSERVED_RESOURCE_USE, use));) {
		if (!is_of(evidence, use, resource))
			continue;
		if (call ? use->pid == call->pid && use->part == call->part &&
				    use->last_ns >= call->last_ns &&
				    (!found || use->last_ns < found->last_ns)
			 : is_near(use) && (!found || use->last_ns >= found->last_ns))
			found = use;
	}
	return found;
}

static void name_holder(const struct mw_evidence *evidence, const struct resource_words *resource,
			const struct mw_observation *use, int64_t used, char **text)
{
	int64_t held = mw_limit_value(use, MW_RESOURCE_USE_SITE, used);

	if (!use || held <= used / SITE_DIVISOR)
		return;
	if (!mw_limit_is_holder(evidence, use->stack)) {
		if (mw_limit_is_mallocs(evidence, use->stack))
			mw_limit_append(text, " At least %s of that is malloc's heap.",
					show(resource, held).text);
		return;
	}

	MW_FREED char *code = mw_evidence_code(evidence, use->stack);

	mw_limit_append(text, " The largest holder, with %s, is %s.", show(resource, held).text,
			code);
}

static int64_t whole_bytes(const struct mw_observation *call)
{
	return mw_plus(call->values[MW_FAILED_CALL_ASKED], call->values[MW_FAILED_CALL_REPLACED]);
}

/* Whoever asks for a small block next finds the heap full. */
static bool was_for_the_heap(const struct mw_evidence *evidence, const struct mw_observation *call)
{
	return whole_bytes(call) < SMALL_REQUEST_BYTES &&
	       mw_limit_is_mallocs(evidence, call->stack) &&
	       mw_only_grew_a_heap(evidence, call->stack);
}

static struct mw_finding explain_failure(const struct mw_evidence *evidence,
					 const struct resource_words *resource,
					 const struct mw_observation *call)
{
	int64_t limit = mw_limit_value(call, MW_FAILED_CALL_LIMIT, INT64_MAX);
	/* The kernel lets mmap make one mapping more than its limit. */
	int64_t used = mw_limit_value(call, MW_FAILED_CALL_USED,
				      resource->counts_bytes ? INT64_MAX : limit);
	const char *op = mw_op_names[mw_limit_value(call, MW_FAILED_CALL_OP, MW_OP_COUNT - 1)];
	MW_FREED char *process = mw_limit_process_name(evidence, call->part, call->pid);
	struct mw_finding finding = { .bytes = resource->counts_bytes ? limit : 0,
				      .count = resource->counts_bytes ? 0 : (uint64_t)used,
				      .stack = call->stack,
				      .pid = call->pid,
				      .is_failure = true };

	mw_limit_append(&finding.text, "%s", op);
	if (resource->counts_bytes)
		mw_limit_append(&finding.text, " of %s", mw_show_size(whole_bytes(call)).text);
	if (was_for_the_heap(evidence, call)) {
		mw_limit_append(&finding.text, " for malloc's heap");
	} else if (mw_limit_is_code(evidence, call->stack)) {
		MW_FREED char *code = mw_evidence_code(evidence, call->stack);

		mw_limit_append(&finding.text, " in %s", code);
	}
	mw_limit_append(&finding.text, " failed: %s had %s %s, and %s allows %s.", process,
			show(resource, used).text, resource->noun, resource->setting,
			show(resource, limit).text);
	/* A call that asks for more than the limit would fail whatever was held. */
	if (call->values[MW_FAILED_CALL_ASKED] < limit)
		name_holder(evidence, resource, find_use(evidence, resource, call), used,
			    &finding.text);
	return finding;
}

static struct mw_finding explain_near(const struct mw_evidence *evidence,
				      const struct resource_words *resource,
				      const struct mw_observation *use)
{
	int64_t limit = use->values[MW_RESOURCE_USE_LIMIT];
	int64_t used = mw_limit_value(use, MW_RESOURCE_USE_USED, limit);
	MW_FREED char *process = mw_limit_process_name(evidence, use->part, use->pid);
	struct mw_finding finding = {
		.bytes = resource->counts_bytes ? used : 0,
		.count = resource->counts_bytes ? 0 : (uint64_t)used,
		.text = mw_format("%s reached %s %s, %s of the %s that %s allows.", process,
				  show(resource, used).text, resource->noun,
				  mw_show_share(used, limit).text, show(resource, limit).text,
				  resource->setting),
		.stack = mw_limit_is_code(evidence, use->stack) ? use->stack : 0,
		.pid = use->pid
	};

	name_holder(evidence, resource, use, used, &finding.text);
	return finding;
}

void mw_find_limit(const struct mw_evidence *evidence, mw_findings *findings)
{
	for (size_t i = 0; i < MW_COUNT(resources); i++) {
		const struct resource_words *resource = &resources[i];
		const struct mw_observation *call = find_failure(evidence, resource);
		const struct mw_observation *use = call ? NULL : find_use(evidence, resource, NULL);

		if (!call && !use)
			continue;

		struct mw_finding finding = call ? explain_failure(evidence, resource, call)
						 : explain_near(evidence, resource, use);

		finding.kind = "limit";
		finding.remedy = mw_strdup(resource->remedy);
		MW_VEC_PUSH(findings, finding);
	}
}
