/*
 * The inside of the core, for its own files only.
 *
 * Peaks are kept lazily. Each new peak of a metric starts a new epoch, and a figure that changes
 * first saves what it held if its epoch is an older one. So a figure's share of the peak is the
 * saved one if its epoch is the current, and its present value otherwise.
 */
#ifndef MW_CORE_STATE_H
#define MW_CORE_STATE_H

#include "core/call_stats.h"
#include "core/core.h"
#include "core/history.h"
#include "core/observations.h"
#include "core/older.h"
#include "core/region_map.h"
#include "core/warnings.h"

struct mw_site_key {
	mw_stack_id stack;
	mw_string_id detail;
	int32_t tid;
	uint64_t size_bytes;
};

/* What is held, with blocks in units of MW_ONE_BLOCK. */
struct mw_holding {
	int64_t bytes, blocks;
};

/* One site. What every allocation touches comes first. */
struct mw_site_counters {
	struct mw_site_key key;
	uint8_t metric;
	bool ignored; /* The filter refused it. */
	bool folded;  /* It is part of another now, and about to be freed. */
	bool is_old;  /* It was there at the last look for spent sites. */
	uint64_t epoch;
	struct mw_track *track; /* NULL if it is ignored. */
	struct mw_holding now, total;
	uint64_t min_size_bytes, max_size_bytes;
	int64_t temporary_blocks;
	struct mw_holding at_peak, at_end;
	int64_t start_bytes, start_blocks;
	struct mw_core_process *process;
	struct mw_site_scan *scan; /* Its own, or NULL. */
};

/* Open addressing; the capacity is 0 or a power of two. */
struct mw_site_table {
	struct mw_site_counters **slots;
	size_t count, capacity;
	struct mw_site_counters *recent; /* Of the last block that moved, or NULL. */
};

/* One metric of one process. */
struct mw_gauge {
	int64_t bytes, peak_bytes;
	uint64_t peak_ns, epoch;
	struct mw_track *track; /* Or NULL. */
	struct mw_site_table sites;
	int64_t at_tree_peak, at_headline, at_end, start_bytes;
};

/* Sets of metrics. */
struct mw_coverage {
	unsigned measured, missing, estimate;
};

/* The peaks of what is mapped, and of what is writable, outside the break. */
struct mw_mmap_peaks {
	int64_t all_bytes, writable_bytes;
};

static inline bool mw_access_is_data(uint32_t flags)
{
	return (flags & (MW_F_WRITE | MW_F_SHARED)) == MW_F_WRITE;
}

struct mw_space {
	struct mw_region_map regions;
	uint64_t mapped_bytes, scanned_bytes, rss_bytes;
	uint64_t data_bytes;                    /* Writable and private. */
	MW_VEC(struct mw_core_process *) users; /* Oldest first: that one is charged. */
};

/* One process. */
struct mw_core_process {
	int32_t pid, parent;
	uint32_t part, index;
	uint64_t headline_epoch;
	unsigned pending; /* Metrics that changed in this step. */
	unsigned sampled; /* Of the sampled metrics, those that it has had a figure for. */
	bool announced;   /* It came with MW_EV_PROCESS. */
	bool is_scanned;  /* For lost blocks, since its last exec. */
	struct mw_coverage coverage;
	struct mw_exit exit;
	struct mw_command command;
	mw_string_id title;
	uint64_t born_ns, ended_ns, scanned_ns;
	struct mw_thread_counts thread_counts;
	struct mw_space *space; /* NULL once it has ended. */
	struct mw_map threads;  /* By tid: the name's id, times two, plus 1 while it lives. */
	struct mw_older_sum older;
	struct mw_gauge gauges[MW_METRIC_COUNT];
	struct mw_mmap_peaks mmap_peaks;
};

/* One file of a merge, or the whole run. */
struct mw_run {
	struct mw_part part;
	struct mw_command command;
	struct mw_coverage coverage;
	struct mw_exit exit;
	uint64_t begin_ns;
	struct mw_core_process *own; /* Holds what belongs to none of its processes; or NULL. */
	bool starting;               /* An attach whose first picture is still arriving. */
	bool ended, has_processes;
};

struct mw_peak {
	int64_t bytes;
	uint64_t time_ns, epoch;
};

struct mw_core {
	struct mw_sink sink;
	struct mw_core_options options;
	uint64_t time_ns, due_ns;       /* The clock has work to do at chores_ns. */
	struct mw_core_process *recent; /* Alive, or NULL. */
	uint64_t headline_epoch;
	struct mw_peak peaks[MW_METRIC_COUNT];
	MW_VEC(struct mw_core_process *) pending;
	unsigned total_only;
	uint64_t site_changes;     /* Counts what may have changed the sites of a snapshot. */
	struct mw_history history; /* Its curves hold the tree's present figures. */

	struct mw_window window;
	struct mw_window_stage *window_stage; /* Or NULL. */
	struct mw_stacks *stacks;
	mw_stack_id no_stack, unexplained;
	mw_string_id mode;
	bool no_clock;
	uint64_t map_serial;
	struct mw_mmap_peaks mmap_peaks;
	MW_VEC(struct mw_run) runs;
	MW_VEC(struct mw_core_process *) processes; /* In order of birth. */
	MW_VEC(struct mw_site_counters *) sites;    /* In order of first use. */
	struct mw_map living;                       /* Processes, by part and pid. */
	struct mw_core_process folded;              /* Stands for many that ended. */
	size_t ended_count, ended_sites;            /* Since the last fold. */
	bool has_folded_ended;
	uint64_t spent_look_ns;       /* The last look for spent sites. */
	size_t opened_count;          /* Of sites, since then. */
	mw_stack_id folded_stack;     /* Stands for those; made on first use. */
	struct mw_map filter_results; /* Of the filter, by stack and detail. */
	struct mw_value_counts sizes; /* Bounds the keys of by_size. */
	struct mw_call_counts calls;
	struct mw_warnings warnings;
	struct mw_observations observations;
	struct mw_older older;
	int64_t limit_bytes[MW_METRIC_COUNT];
};

#endif
