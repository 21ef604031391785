#include "trace/passed_brk.h"

#include "agent/brk_marks.h"
#include "trace/state.h"
#include "unwind/walk.h"

static void record(struct mw_brk_sink *sink, pid_t tid, mw_stack_id callers, uint64_t addr)
{
	struct mw_tracer *tracer = ((struct mw_passed_brk *)sink)->tracer;
	struct mw_traced_space *space = tracer->passed_brk.space;

	if (addr <= space->mappings.brk)
		return;

	const struct mw_call call = { MW_SYS_BRK, MW_OP_BRK, .arg = { addr }, .result = addr };
	const uint64_t before = mw_page_ceiling(tracer, space->mappings.brk);
	const uint64_t after = mw_page_ceiling(tracer, addr);
	const mw_stack_id stack = mw_image_intern_within(space->target.image,
							 &tracer->passed_brk.return_pc, 1, callers);

	space->mappings.brk = addr;
	if (after > before)
		MW_SEND(tracer, .kind = MW_EV_MAP, .op = MW_OP_BRK,
			.flags = MW_F_READ | MW_F_WRITE | MW_F_BRK, .pid = space->target.pid,
			.tid = tid, .stack = stack,
			.range = { .addr = before, .len_bytes = after - before });
	MW_MEASURE(tracer, call, &space->target, tid, &call, stack);
}

void mw_passed_brk_offer(struct mw_tracer *tracer, struct mw_task *task, uint64_t pc)
{
	struct mw_traced_space *space = task->process->space;

	if (task->call.sys != MW_SYS_BRK || task->call.arg[1] != MW_BRK_HOOKED ||
	    !tracer->passed.enabled || tracer->tree.tasks.count != 1 || !space->begun ||
	    !space->mappings.brk || tracer->passed_brk.space)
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

bool mw_passed_brk_catch_up(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	const uint64_t before = space->mappings.brk;

	if (space == tracer->passed_brk.space)
		mw_traced_space_drain(tracer, space);
	return space->mappings.brk != before;
}
