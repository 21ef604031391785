#include "core/heap_errors.h"

#include <inttypes.h>

#include "core/warning_kinds.h"
#include "util/alloc.h"

static const struct {
	enum mw_warning_kind kind;
	const char *text;
} wording[MW_HEAP_ERROR_COUNT] = {
	[MW_HEAP_ERROR_UNKNOWN_FREE] = { MW_WARN_UNKNOWN_FREE,
					 "The program freed a pointer that is not the start of a live block." },
	[MW_HEAP_ERROR_DOUBLE_FREE] = { MW_WARN_DOUBLE_FREE,
					"The program freed a block that it had freed already." },
	[MW_HEAP_ERROR_ALREADY_LIVE] = { MW_WARN_ALREADY_LIVE,
					 "An allocation returned the address of a live block, which now counts as freed." },
	[MW_HEAP_ERROR_FAILED] = { MW_WARN_FAILED_ALLOCATION, "An allocation failed." },
	[MW_HEAP_ERROR_MISALIGNED] = { MW_WARN_MISALIGNED, NULL },
	[MW_HEAP_ERROR_FALSE_SHARING] = { MW_WARN_FALSE_SHARING,
					  "A new block shares a cache line with a live block of another thread." },
};

void mw_heap_errors_init(struct mw_heap_errors *errors, struct mw_stacks *stacks,
			 const struct mw_blocks_options *options, struct mw_sink *next)
{
	MW_FREED char *misaligned =
		mw_format("A block is not aligned to %" PRIu64 " with offset %" PRIu64 ".",
			  options->alignment, options->alignment_offset);

	errors->next = next;
	errors->options = *options;
	errors->checks = options->alignment || options->false_sharing;
	for (size_t i = 0; i < MW_HEAP_ERROR_COUNT; i++) {
		errors->kinds[i] = mw_warning_kind_name(stacks, wording[i].kind);
		errors->texts[i] = mw_stacks_add_string(stacks, wording[i].text ? wording[i].text
										: misaligned);
	}
}

static struct mw_event warning_of(const struct mw_heap_errors *errors, enum mw_heap_error error,
				  const struct mw_event *cause)
{
	struct mw_event warning = *cause;

	warning.kind = MW_EV_WARNING;
	warning.flags = cause->flags & MW_F_MORE;
	warning.name = errors->kinds[error];
	warning.detail = errors->texts[error];
	warning.value_count = 0;
	return warning;
}

void mw_heap_errors_warn(const struct mw_heap_errors *errors, enum mw_heap_error error,
			 const struct mw_event *cause, mw_stack_id stack)
{
	struct mw_event warning = warning_of(errors, error, cause);

	warning.stack = stack;
	mw_sink_put(errors->next, &warning);
}

static void check_line(const struct mw_heap_errors *errors, struct mw_sharing *lines,
		       const struct mw_event *event, uint64_t line)
{
	if (event->kind == MW_EV_RELEASE && !(event->flags & MW_F_FAILED)) {
		mw_sharing_leave(lines, line, event->tid);
		return;
	}
	mw_sharing_enter(lines, line, event->tid);

	uint64_t tids[MW_LINE_BYTES];
	struct mw_event warning = warning_of(errors, MW_HEAP_ERROR_FALSE_SHARING, event);

	warning.block.addr = line;
	warning.values = tids;
	warning.value_count = mw_sharing_threads(lines, line, tids);
	if (warning.value_count > 1 && event->kind == MW_EV_ALLOC)
		mw_sink_put(errors->next, &warning);
}

/* Blocks do not overlap, so only a block's first and last line can be shared. */
static void check_sharing(const struct mw_heap_errors *errors, struct mw_sharing *lines,
			  const struct mw_event *event)
{
	const uint64_t line_mask = ~(uint64_t)(MW_LINE_BYTES - 1);
	uint64_t first = event->block.addr & line_mask;
	uint64_t last = (event->block.addr + event->block.size_bytes - 1) & line_mask;

	if (!event->block.size_bytes || (event->flags & MW_F_TOTAL_ONLY))
		return;
	check_line(errors, lines, event, first);
	if (last != first)
		check_line(errors, lines, event, last);
}

void mw_heap_errors_check(const struct mw_heap_errors *errors, struct mw_sharing *lines,
			  const struct mw_event *event)
{
	uint64_t alignment = errors->options.alignment;

	if (!event->block.addr || (event->kind == MW_EV_ALLOC && (event->flags & MW_F_FAILED)))
		return;
	if (event->kind == MW_EV_ALLOC && alignment &&
	    event->block.addr % alignment != errors->options.alignment_offset % alignment)
		mw_heap_errors_warn(errors, MW_HEAP_ERROR_MISALIGNED, event, event->stack);
	if (errors->options.false_sharing)
		check_sharing(errors, lines, event);
}

bool mw_heap_errors_supersede(const struct mw_heap_errors *errors, const struct mw_event *warning)
{
	return (errors->options.alignment &&
		warning->name == errors->kinds[MW_HEAP_ERROR_MISALIGNED]) ||
	       (errors->options.false_sharing &&
		warning->name == errors->kinds[MW_HEAP_ERROR_FALSE_SHARING]);
}
