/* A debugger's ptrace calls: we make each for it, and move the data between its memory and ours. */
#include <elf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "target/memory.h"
#include "trace/debuggers/attach_request.h"
#include "trace/debuggers/debuggee.h"
#include "trace/debuggers/served_call.h"
#include "trace/debuggers/warnings.h"
#include "trace/state.h"
#include "trace/stops.h"
#include "trace/syscall_info.h"

#define MOST_DATA_BYTES (UINT64_C(1) << 20) /* Far more than any set of registers. */
#define SIZE_IN_ADDR SIZE_MAX

/* Requests that some processors or older headers lack. A kernel that lacks one refuses it. */
enum {
	GET_REGS = 12,
	SET_REGS,
	GET_FP_REGS,
	SET_FP_REGS,
	GET_THREAD_AREA = 25,
	SET_THREAD_AREA,
	GET_RSEQ_CONFIGURATION = 0x420f,
};

enum direction {
	BY_VALUE,
	TO_DEBUGGER,
	FROM_DEBUGGER
};

/* The requests that only move data, and what their last argument points to. */
static const struct transfer {
	uint64_t request;
	enum direction direction;
	size_t len_bytes;
} transfers[] = {
	{ PTRACE_PEEKTEXT, TO_DEBUGGER, sizeof(long) },
	{ PTRACE_PEEKDATA, TO_DEBUGGER, sizeof(long) },
	{ PTRACE_PEEKUSER, TO_DEBUGGER, sizeof(long) },
	{ PTRACE_POKETEXT, BY_VALUE, 0 },
	{ PTRACE_POKEDATA, BY_VALUE, 0 },
	{ PTRACE_POKEUSER, BY_VALUE, 0 },
	{ GET_REGS, TO_DEBUGGER, 216 }, /* These six are x86's, and so are their sizes. */
	{ SET_REGS, FROM_DEBUGGER, 216 },
	{ GET_FP_REGS, TO_DEBUGGER, 512 },
	{ SET_FP_REGS, FROM_DEBUGGER, 512 },
	{ GET_THREAD_AREA, TO_DEBUGGER, 16 },
	{ SET_THREAD_AREA, FROM_DEBUGGER, 16 },
	{ PTRACE_GETEVENTMSG, TO_DEBUGGER, sizeof(long) },
	{ PTRACE_GETSIGINFO, TO_DEBUGGER, sizeof(siginfo_t) },
	{ PTRACE_SETSIGINFO, FROM_DEBUGGER, sizeof(siginfo_t) },
	{ PTRACE_GETSIGMASK, TO_DEBUGGER, sizeof(uint64_t) },
	{ PTRACE_SETSIGMASK, FROM_DEBUGGER, sizeof(uint64_t) },
	{ MW_PTRACE_GET_SYSCALL_INFO, TO_DEBUGGER, SIZE_IN_ADDR },
	{ GET_RSEQ_CONFIGURATION, TO_DEBUGGER, SIZE_IN_ADDR },
};

struct request {
	pid_t caller;
	struct mw_proxied *thread;
	uint64_t number, addr, data;
};

/* The C library's wrapper would treat the peeks differently. */
static int64_t forward(const struct request *request, uint64_t addr, uint64_t data)
{
	long result = syscall(SYS_ptrace, request->number, request->thread->tid, addr, data);

	return result < 0 ? -errno : result;
}

static bool fetch(const struct request *request, uint64_t addr, void *out, size_t len_bytes)
{
	return mw_memory_read(mw_memory_of(request->caller), addr, out, len_bytes);
}

static int64_t give(const struct request *request, uint64_t addr, const void *bytes,
		    size_t len_bytes)
{
	return mw_copy_to_thread(request->caller, addr, bytes, len_bytes) ? 0 : -EFAULT;
}

static int64_t move_data(const struct request *request, const struct transfer *transfer)
{
	uint64_t buffer[128] = { 0 };
	bool is_sized = transfer->len_bytes == SIZE_IN_ADDR;
	size_t len_bytes = is_sized ? MW_MIN(request->addr, sizeof(buffer)) : transfer->len_bytes;

	if (transfer->direction == BY_VALUE)
		return forward(request, request->addr, request->data);
	if (transfer->direction == FROM_DEBUGGER &&
	    !fetch(request, request->data, buffer, len_bytes))
		return -EFAULT;

	int64_t result = forward(request, is_sized ? len_bytes : request->addr, (uintptr_t)buffer);

	if (result < 0 || transfer->direction == FROM_DEBUGGER)
		return result;
	if (is_sized)
		len_bytes = MW_MIN(len_bytes, (size_t)result);
	return give(request, request->data, buffer, len_bytes) ? -EFAULT : result;
}

static int64_t move_regset(const struct request *request)
{
	struct iovec theirs;

	if (!fetch(request, request->data, &theirs, sizeof(theirs)))
		return -EFAULT;

	uint64_t addr = (uintptr_t)theirs.iov_base;
	size_t len_bytes = MW_MIN(theirs.iov_len, MOST_DATA_BYTES);
	MW_FREED char *buffer = mw_alloc(len_bytes + 1, 1);
	struct iovec ours = { buffer, len_bytes };
	bool sets = request->number == PTRACE_SETREGSET;

	if (sets && !fetch(request, addr, buffer, len_bytes))
		return -EFAULT;

	int64_t result = forward(request, request->addr, (uintptr_t)&ours);

	if (!result && sets && request->addr == NT_PRSTATUS &&
	    request->thread->link.call_step == MW_CALL_STEP_REPEATS)
		request->thread->link.call_step = MW_CALL_STEP_NONE;
	if (!result && !sets)
		result = give(request, addr, buffer, ours.iov_len);
	theirs.iov_len = ours.iov_len;
	return result ? result : give(request, request->data, &theirs, sizeof(theirs));
}

static int64_t peek_signals(const struct request *request)
{
	struct __ptrace_peeksiginfo_args range;

	if (!fetch(request, request->addr, &range, sizeof(range)))
		return -EFAULT;
	range.nr = MW_MIN(range.nr, (int32_t)(MOST_DATA_BYTES / sizeof(siginfo_t)));

	MW_FREED siginfo_t *signals = mw_alloc((size_t)MW_MAX(range.nr, 1), sizeof(*signals));
	int64_t count = forward(request, (uintptr_t)&range, (uintptr_t)signals);

	if (count > 0 && give(request, request->data, signals, (size_t)count * sizeof(*signals)))
		return -EFAULT;
	return count;
}

static int64_t restart(struct mw_tracer *tracer, const struct request *request)
{
	struct mw_proxied *thread = request->thread;
	bool listens = request->number == PTRACE_LISTEN;

	if (listens ? !thread->link.seized || mw_stop_event(thread->status) != PTRACE_EVENT_STOP
		    : request->data >= NSIG)
		return -EIO;
	if (request->number == PTRACE_DETACH)
		mw_debuggee_detach(tracer, thread, (int)request->data);
	else
		mw_debuggee_resume(tracer, thread, (int)request->number,
				   listens ? 0 : (int)request->data);
	return 0;
}

static bool names_a_thread(int event)
{
	return event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK ||
	       event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_EXEC;
}

static int64_t serve_stopped(struct mw_tracer *tracer, const struct request *request)
{
	struct mw_debug_link *link = &request->thread->link;
	int status = request->thread->status;

	switch (request->number) {
	case PTRACE_CONT:
	case PTRACE_SYSCALL:
	case PTRACE_SINGLESTEP:
	case PTRACE_LISTEN:
	case PTRACE_DETACH:
		return restart(tracer, request);
	case PTRACE_SETOPTIONS:
		if (!mw_check_ptrace_options(request->data))
			link->options = request->data;
		return -mw_check_ptrace_options(request->data);
	case PTRACE_GETREGSET:
	case PTRACE_SETREGSET:
		return move_regset(request);
	case PTRACE_PEEKSIGINFO:
		return peek_signals(request);
	case PTRACE_GETEVENTMSG:
		if (names_a_thread(mw_stop_event(status)))
			return give(request, request->data, &link->message, sizeof(link->message));
		break;
	case PTRACE_GETSIGINFO:
		/* This is how a tracer that did not seize tells a group stop from a signal. */
		if (!link->seized && mw_is_group_stop(status))
			return -EINVAL;
		break;
	default:
		break;
	}
	for (size_t i = 0; i < MW_COUNT(transfers); i++)
		if (transfers[i].request == request->number)
			return move_data(request, &transfers[i]);

	MW_FREED char *what =
		mw_format("was refused the ptrace request %#x", (unsigned)request->number);

	mw_warn_of_debugger(tracer, request->caller, what);
	return -EIO;
}

static int64_t serve(struct mw_tracer *tracer, const struct request *request)
{
	struct mw_debug_link *link = &request->thread->link;

	if (request->number == PTRACE_KILL) {
		mw_debuggee_signal(request->thread, SIGKILL);
		return 0;
	}
	if (request->number != PTRACE_INTERRUPT)
		return link->held ? serve_stopped(tracer, request) : -ESRCH;
	if (!link->seized)
		return -EIO;
	link->interrupted = link->wants_trap = true;
	return forward(request, 0, 0);
}

void mw_proxy_request(struct mw_tracer *tracer, pid_t tid)
{
	struct mw_syscall_info info = { 0 };
	const uint64_t *arg = info.seccomp.args;

	if (!mw_syscall_info_read(tid, &info))
		return;
	if (arg[0] == PTRACE_TRACEME || arg[0] == PTRACE_ATTACH || arg[0] == PTRACE_SEIZE) {
		mw_attach_request_start(tracer, tid, &info);
		return;
	}

	const struct mw_proxied *caller = mw_proxied_find(&tracer->proxy, tid);
	struct request request = { tid, NULL, arg[0], arg[2], arg[3] };

	if (caller && caller->member_of && info.arch == mw_arch_native()->audit)
		request.thread = mw_map_pointer(&caller->member_of->debuggees, (uint32_t)arg[1]);
	if (!request.thread)
		return;

	const int64_t result = serve(tracer, &request);

	if (result == -EFAULT)
		mw_explain_fault(tracer, tid);
	mw_syscall_skip(tid, result);
}
