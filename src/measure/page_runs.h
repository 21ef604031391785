/* Sets of pages, as runs in rising order. Pure: no syscalls. */
#ifndef MW_MEASURE_PAGE_RUNS_H
#define MW_MEASURE_PAGE_RUNS_H

#include "core/stacks.h"
#include "util/vec.h"

/* Pages in a row. */
struct mw_page_run {
	uint64_t start, end;
	mw_stack_id owner; /* Or 0. */
};
typedef MW_VEC(struct mw_page_run) mw_page_runs;

/* Appends, joining the last run where it can. */
void mw_page_runs_append(mw_page_runs *runs, uint64_t start, uint64_t end, mw_stack_id owner);

/* The same with no owner, as a mw_pages_visitor. */
void mw_page_runs_collect(void *runs, uint64_t start, uint64_t end);

bool mw_page_runs_hold(const mw_page_runs *runs, uint64_t addr);

/* Sorts the parts of `runs` by whether `other` has them too. Either result may be NULL. */
void mw_page_runs_split(const mw_page_runs *runs, const mw_page_runs *other, mw_page_runs *inside,
			mw_page_runs *outside);

/* Adds the pages of `added`, with their owners. Those that they replace go to cut, or NULL. */
void mw_page_runs_unite(mw_page_runs *runs, const mw_page_runs *added, mw_page_runs *cut);

/* Puts `with` in the place of [start, end), within which it lies; what was there goes to cut. */
void mw_page_runs_splice(mw_page_runs *runs, uint64_t start, uint64_t end, const mw_page_runs *with,
			 mw_page_runs *cut);

/* Moves [start, end), and what it replaces goes to cut. */
void mw_page_runs_move(mw_page_runs *runs, uint64_t start, uint64_t end, uint64_t new_start,
		       mw_page_runs *cut);

#endif
