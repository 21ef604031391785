#include "trace/passed_brk.h"

#include "agent/brk_marks.h"
#include "target/maps.h"
#include "trace/state.h"
#include "unwind/walk.h"

static void record(struct mw_brk_sink *sink, struct mw_brk_call logged)
{
	struct mw_tracer *tracer = ((struct mw_passed_brk *)sink)->tracer;
	struct mw_traced_space *space = tracer->passed_brk.space;
	const uint64_t addr = logged.addr;

	tracer->passed_brk.begun = logged.is_done ? (struct mw_brk_call){ 0 } : logged;
	if (!logged.is_done || addr <= space->mappings.brk)
		return;

	const struct mw_call call = { MW_SYS_BRK, MW_OP_BRK, .arg = { addr }, .result = addr };
	const uint64_t before = mw_page_ceiling(tracer, space->mappings.brk);
	const uint64_t after = mw_page_ceiling(tracer, addr);
	const mw_stack_id stack = mw_image_intern_within(
		space->target.image, &tracer->passed_brk.return_pc, 1, logged.callers);

	space->mappings.brk = addr;
	if (after > before)
		MW_SEND(tracer, .kind = MW_EV_MAP, .op = MW_OP_BRK,
			.flags = MW_F_READ | MW_F_WRITE | MW_F_BRK, .pid = space->target.pid,
			.tid = logged.tid, .stack = stack,
			.range = { .addr = before, .len_bytes = after - before });
	MW_MEASURE(tracer, call, &space->target, logged.tid, &call, stack);
}

void mw_passed_brk_offer(struct mw_tracer *tracer, struct mw_task *task, uint64_t pc)
{
	struct mw_traced_space *space = task->process->space;

	if (task->call.sys != MW_SYS_BRK)
		return;
	tracer->passed_brk.begun.addr = 0; /* One that has failed is being made again. */
	if (task->call.arg[1] != MW_BRK_HOOKED || !tracer->passed.enabled ||
	    tracer->tree.tasks.count != 1 || !space->begun || !space->mappings.brk ||
	    tracer->passed_brk.space)
		return;
	tracer->passed_brk =
		(struct mw_passed_brk){ { record }, tracer, space, .return_pc = pc + 1 };
	MW_NOTIFY(tracer, pass_brk, &space->target, &tracer->passed_brk.sink);
}

void mw_passed_brk_withdraw(struct mw_tracer *tracer)
{
	struct mw_traced_space *space = tracer->passed_brk.space;

	if (!space)
		return;
	mw_passed_brk_catch_up(tracer, space);
	MW_NOTIFY(tracer, pass_brk, &space->target, NULL);
	tracer->passed_brk.space = NULL;
}

/* Its last page is there, and is no part of a mapping that was in its way. */
static bool is_done(const struct mw_tracer *tracer, const struct mw_traced_space *space,
		    uint64_t addr)
{
	struct mw_region region;
	struct mw_vma vma;

	return !(mw_core_region(tracer->setup.feed->core, space->target.pid, addr - 1, &region) &&
		 region.start < addr) &&
	       mw_proc_vma_at(space->target.tid, addr - 1, &vma);
}

void mw_passed_brk_catch_up(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	struct mw_passed_brk *passed = &tracer->passed_brk;

	mw_passed_brk_follow(tracer, space);
	if (space != passed->space || !passed->begun.addr)
		return;

	struct mw_brk_call call = passed->begun;

	call.is_done = is_done(tracer, space, call.addr);
	if (call.is_done)
		record(&passed->sink, call);
}

bool mw_passed_brk_follow(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	const uint64_t before = space->mappings.brk;

	if (space == tracer->passed_brk.space)
		mw_traced_space_drain(tracer, space);
	return space->mappings.brk != before;
}
