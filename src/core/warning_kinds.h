/* Every kind of warning. Reports and recordings store the names; doc/reports.md lists them. */
#ifndef MW_CORE_WARNING_KINDS_H
#define MW_CORE_WARNING_KINDS_H

#include <stdbool.h>

#include "core/metric.h"
#include "core/stacks.h"

#define MW_STRACE_METRICS (MW_BIT(MW_MAPPED) | MW_BIT(MW_WRITABLE) | MW_BIT(MW_BRK))
#define MW_IMPORTED_METRICS (MW_STRACE_METRICS | MW_BIT(MW_HEAP))

/* clang-format off */
#define MW_WARNING_KINDS(ROW) \
	/* What the program did. */ \
	ROW(UNKNOWN_FREE, "unknown-free") \
	ROW(DOUBLE_FREE, "double-free") \
	ROW(ALREADY_LIVE, "already-live") \
	ROW(FAILED_ALLOCATION, "failed-allocation") \
	ROW(MISALIGNED, "misaligned") \
	ROW(FALSE_SHARING, "false-sharing") \
	ROW(OOM_KILL, "oom-kill") \
	/* How it was traced. */ \
	ROW(PRIVILEGES, "privileges") \
	ROW(NO_SECCOMP, "no-seccomp") \
	ROW(STILL_RUNNING, "still-running") \
	ROW(LIGHT_MODE, "light-mode") \
	ROW(GAP, "gap") \
	ROW(LEFT_OUT, "left-out") \
	ROW(UNTRACEABLE, "untraceable") \
	ROW(HANDED_OVER, "handed-over", .hinders = ~0U) \
	ROW(PTRACE_REFUSED, "ptrace-refused") \
	ROW(EMPTY_CGROUP, "empty-cgroup") \
	/* Figures that are missing or inexact. */ \
	ROW(MISSED_PEAK, "missed-peak") \
	ROW(MISSED_CHANGE, "missed-change", .hinders = MW_BIT(MW_FOOTPRINT) | MW_BIT(MW_PSS)) \
	ROW(MISSED_PSS, "missed-pss", .hinders = MW_BIT(MW_PSS)) \
	ROW(OVERLAPPING_CALLS, "overlapping-calls") \
	ROW(UNREADABLE, "unreadable") \
	ROW(NO_DESCRIPTORS, "no-descriptors") \
	ROW(NO_PERF, "no-perf", .hinders = MW_BIT(MW_TOUCHED) | MW_BIT(MW_COPIED)) \
	ROW(PARTIAL_PERF, "partial-perf", .hinders = MW_BIT(MW_TOUCHED) | MW_BIT(MW_COPIED)) \
	ROW(LOST_SAMPLES, "lost-samples") \
	ROW(NO_SYMBOLS, "no-symbols") \
	ROW(NO_LINES, "no-lines") \
	ROW(NO_OBJECTS, "no-objects") \
	ROW(NO_SCRIPT_FRAMES, "no-script-frames") \
	ROW(MANY_PROCESSES, "many-processes") \
	ROW(MANY_SITES, "many-sites", .is_note = true) \
	ROW(MORE_WARNINGS, "more-warnings") \
	/* The agent. */ \
	ROW(NO_HEAP, "no-heap", .hinders = MW_BIT(MW_HEAP)) \
	ROW(NO_AGENT, "no-agent", .hinders = MW_BIT(MW_CUSTOM)) \
	ROW(HEAP_GAP, "heap-gap", .hinders = MW_BIT(MW_HEAP)) \
	ROW(CALLS_LOST, "calls-lost", .hinders = MW_BIT(MW_HEAP) | MW_BIT(MW_CUSTOM)) \
	ROW(AGENT_CORRUPT, "agent-corrupt", .hinders = MW_BIT(MW_HEAP) | MW_BIT(MW_CUSTOM)) \
	ROW(AGENT_SANDBOXED, "agent-sandboxed", .hinders = MW_BIT(MW_HEAP) | MW_BIT(MW_CUSTOM)) \
	ROW(AGENT_LIMITED, "agent-limited") \
	ROW(AGENT_LEFT, "agent-left") \
	/* Inspections. */ \
	ROW(NOT_INSPECTED, "not-inspected", .hinders = MW_BIT(MW_HEAP)) \
	ROW(PARTIAL_HEAP, "partial-heap", .hinders = MW_BIT(MW_HEAP)) \
	/* Scans for lost blocks. */ \
	ROW(NOT_SCANNED, "not-scanned") \
	ROW(LEAKS_MISSED, "leaks-missed") \
	ROW(LEAKS_UNSURE, "leaks-unsure") \
	/* Custom allocators and probes. */ \
	ROW(NO_MATCH, "no-match") \
	ROW(SKIPPED, "skipped") \
	ROW(INLINED, "inlined") \
	ROW(EXCEPTIONS, "exceptions") \
	ROW(UNSURE_ARGUMENTS, "unsure-arguments") \
	ROW(MATCHED, "matched", .is_note = true) \
	/* Dumps. */ \
	ROW(NOT_COPIED, "not-copied", .is_note = true) \
	ROW(APPROXIMATE, "approximate") \
	ROW(CORE_PARTIAL, "core-partial") \
	ROW(CORE_FILES, "core-files") \
	/* Recordings. */ \
	ROW(RECORDING_CUT, "recording-cut") \
	ROW(RECORDING_DAMAGED, "recording-damaged") \
	ROW(RECORDING_TRAILED, "recording-trailed") \
	ROW(RECORDING_NEWER, "recording-newer") \
	ROW(RECORDING_UNFINISHED, "recording-unfinished", .is_note = true) \
	ROW(THRESHOLD, "threshold", .is_note = true) \
	ROW(MERGED, "merged", .is_note = true) \
	/* Imported files. */ \
	ROW(NO_EVENTS, "no-events", .hinders = MW_IMPORTED_METRICS) \
	ROW(MISSING_CALLS, "missing-calls", .hinders = MW_STRACE_METRICS) \
	ROW(NO_STACKS, "no-stacks") \
	ROW(STARTS_MID_RUN, "starts-mid-run") \
	ROW(UNKNOWN_TASKS, "unknown-tasks") \
	ROW(UNSEEN_EXEC, "unseen-exec") \
	ROW(CHILDREN_NOT_FOLLOWED, "children-not-followed", .hinders = MW_STRACE_METRICS) \
	ROW(UNKNOWN_SEGMENTS, "unknown-segments", .hinders = MW_BIT(MW_MAPPED) | MW_BIT(MW_WRITABLE)) \
	ROW(NO_ORDER, "no-order") \
	ROW(PAGE_SIZE, "page-size") \
	ROW(SKIPPED_LINES, "skipped-lines") \
	ROW(DAMAGED_LINES, "damaged-lines", .hinders = MW_IMPORTED_METRICS) \
	ROW(CUT_SHORT, "cut-short", .hinders = MW_IMPORTED_METRICS)
/* clang-format on */

enum mw_warning_kind {
#define MW_WARNING_ID(id, ...) MW_WARN_##id,
	MW_WARNING_KINDS(MW_WARNING_ID)
#undef MW_WARNING_ID
	MW_WARNING_KIND_COUNT
};

struct mw_warning_descriptor {
	const char *name;
	bool is_note;     /* It is no sign of trouble. */
	unsigned hinders; /* The metrics, as MW_BIT, that were asked for and are missing or partial.
			   */
};

extern const struct mw_warning_descriptor mw_warning_kinds[MW_WARNING_KIND_COUNT];

/* The name, as events and snapshots hold it. */
mw_string_id mw_warning_kind_name(struct mw_stacks *stacks, enum mw_warning_kind kind);

bool mw_warning_kind_is(const struct mw_stacks *stacks, mw_string_id name,
			enum mw_warning_kind kind);

/* A kind that a later release added has no name here, and nothing special about it. */
const struct mw_warning_descriptor *mw_warning_kind_find(const struct mw_stacks *stacks,
							 mw_string_id name);

#endif
