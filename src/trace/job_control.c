#include "trace/job_control.h"

#include "trace/state.h"
#include "trace/stops.h"

void mw_job_follow(struct mw_tracer *tracer, struct mw_stop stop)
{
	struct mw_job job = tracer->job.state;
	const struct mw_task *task = mw_map_pointer(&tracer->tree.tasks, (uint64_t)stop.tid);
	pid_t pid = task ? task->process->pid : stop.tid;

	if (WIFSTOPPED(stop.status) && mw_is_group_stop(stop.status) &&
	    (WSTOPSIG(stop.status) == SIGTTIN || WSTOPSIG(stop.status) == SIGTTOU)) {
		tracer->job.state.terminal_stops = ++job.terminal_stops;
		tracer->job.changed = true;
	}
	if (pid != tracer->job.command_pid || job.ended)
		return;
	if (!WIFSTOPPED(stop.status) && stop.tid == pid)
		job = (struct mw_job){ .ended = true, .status = mw_shell_status(stop.status) };
	else if (WIFSTOPPED(stop.status) && mw_stop_event(stop.status) == PTRACE_EVENT_STOP)
		job.stop_signal = mw_is_group_stop(stop.status) ? WSTOPSIG(stop.status) : 0;
	tracer->job.changed |= job.ended || job.stop_signal != tracer->job.state.stop_signal;
	tracer->job.state = job;
}

const struct mw_job *mw_tracer_job(const struct mw_tracer *tracer)
{
	return &tracer->job.state;
}
