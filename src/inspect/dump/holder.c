#include "inspect/dump/holder.h"

#include <errno.h>
#include <semaphore.h>

#include "inspect/dump/capture.h"
#include "inspect/dump/live.h"
#include "target/headroom.h"
#include "util/clock.h"
#include "util/thread.h"

#define PERIOD_NS (50 * MW_MS)

struct mw_holder {
	pthread_t thread;
	pid_t pid;
	sem_t taken, unwanted, ended;
	/* Until `taken`, the thread has these to itself. */
	struct mw_dump *dump;
	const struct mw_hold_request *request;
	int refusal;
	/* A copy that the caller has made, and alone can end in good order. */
	struct mw_dump_capture adopted;
	bool has_thread, left_zombie;
};

bool mw_holder_is_interrupted(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
		sigismember(&pending, SIGHUP));
}

static bool comes_soon(sem_t *event)
{
	const struct timespec deadline = mw_timespec(mw_clock_ns(CLOCK_REALTIME) + PERIOD_NS);

	return sem_timedwait(event, &deadline) == 0;
}

/* The process may also grow by itself, or its neighbours. */
static bool is_memory_short(pid_t copy)
{
	const struct mw_headroom room = mw_headroom_of(copy);

	return room.bytes < room.reserve_bytes / 2;
}

static void give_up(const struct mw_frozen_copy *copy, struct mw_dump *dump)
{
	mw_live_source_of(dump)->gave_up_copy = true;
	mw_frozen_copy_kill(copy);
}

/* Returns whether it lives on. One that somebody has killed still has its memory. */
static bool look_after(const struct mw_frozen_copy *copy, struct mw_dump *dump)
{
	if (!mw_frozen_copy_lives(copy->pid))
		mw_frozen_copy_kill(copy);
	else if (is_memory_short(copy->pid))
		give_up(copy, dump);
	else
		return true;
	return false;
}

/* A process that is killed is not reported to its parent while we hold it. */
static bool is_worth_holding(const struct mw_dump_capture *capture, struct mw_dump *dump)
{
	const struct mw_seizure *seizure = &capture->seizure;

	if (capture->copy.pid)
		return look_after(&capture->copy, dump);
	return (seizure->stopped.count || seizure->late.count) &&
	       mw_proc_living_thread(seizure->pid);
}

static void *hold(void *argument)
{
	struct mw_holder *holder = argument;
	struct mw_dump_capture capture;
	bool is_unwanted = false;

	holder->refusal = mw_dump_capture_begin(&capture, holder->dump, holder->request);

	bool holds = !holder->refusal && (capture.copy.pid || !holder->dump->pause_ns);

	sem_post(&holder->taken);
	while (holds && !(is_unwanted = comes_soon(&holder->unwanted)))
		holds = is_worth_holding(&capture, holder->dump);
	/* The modules are the caller's, unless it waits for us. */
	mw_dump_capture_end(&capture, is_unwanted);
	sem_post(&holder->ended);
	return NULL;
}

static void *watch_adopted(void *argument)
{
	struct mw_holder *holder = argument;

	while (!comes_soon(&holder->unwanted))
		look_after(&holder->adopted.copy, holder->dump);
	if (holder->left_zombie)
		mw_dump_capture_reap(&holder->adopted);
	sem_post(&holder->ended);
	return NULL;
}

static struct mw_holder *new_holder(struct mw_dump *dump)
{
	struct mw_holder *holder = mw_alloc(1, sizeof(*holder));

	*holder = (struct mw_holder){ .pid = dump->pid, .dump = dump };
	sem_init(&holder->taken, 0, 0);
	sem_init(&holder->unwanted, 0, 0);
	sem_init(&holder->ended, 0, 0);
	mw_live_source_of(dump)->holder = holder;
	return holder;
}

static bool start(struct mw_holder *holder, void *(*body)(void *))
{
	struct mw_error *error = mw_thread_start(&holder->thread, body, holder);

	holder->has_thread = !error;
	mw_error_free(error);
	return holder->has_thread;
}

static void await(const struct mw_holder *holder, sem_t *event)
{
	while (!comes_soon(event))
		mw_seizure_reap(holder->pid);
}

int mw_holder_take(struct mw_dump *dump, const struct mw_hold_request *request)
{
	struct mw_holder *holder = new_holder(dump);

	holder->request = request;
	if (!start(holder, hold))
		return EAGAIN;
	await(holder, &holder->taken);
	return holder->refusal;
}

void mw_holder_adopt(struct mw_dump *dump, const struct mw_dump_capture *capture)
{
	struct mw_holder *holder = new_holder(dump);

	holder->adopted = *capture;
	if (!start(holder, watch_adopted))
		give_up(&capture->copy, dump);
}

void mw_holder_free(struct mw_holder *holder)
{
	if (!holder)
		return;
	if (holder->adopted.copy.pid)
		holder->left_zombie = !mw_frozen_copy_end(&holder->adopted.copy);
	if (holder->has_thread) {
		sem_post(&holder->unwanted);
		await(holder, &holder->ended);
		pthread_join(holder->thread, NULL);
	}
	free(holder);
}
