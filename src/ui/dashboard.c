/* The thread that draws, and the mailbox between it and the loop. */
#include "ui/dashboard.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "core/marks.h"
#include "core/stacks_sweep.h"
#include "ui/draw.h"
#include "ui/keys.h"
#include "ui/restore.h"
#include "ui/terminal.h"
#include "util/clock.h"
#include "util/thread.h"

#define FIRST_PERIOD_NS (250 * MW_MS) /* Somebody is waiting for the first figures. */
#define PERIOD_NS MW_SECOND
#define REPLAY_PERIOD_NS (100 * MW_MS)
#define LONGEST_PERIOD_NS (10 * MW_SECOND)
/* A large run is shown less often, so that the dashboard takes about this part of a core. */
#define LIVE_REST_FACTOR 100
#define REPLAY_REST_FACTOR 4
#define SNAPSHOT_NS_PER_SITE 350 /* Roughly what the loop spends on making one. */
/* SIGWINCH may go to another process, so the size is also looked at this often. */
#define TICK_MS 250

struct mw_dashboard {
	struct mw_terminal *terminal;
	pthread_t thread;
	int wake;
	atomic_bool closing;

	pthread_mutex_t lock; /* Of the next three; never held for long. */
	struct mw_ui_requests requests;
	struct mw_snapshot *posted;
	char *notice;

	/* The rest is the drawing thread's; a sweep, which keeps it out, uses the first two. */
	struct mw_ui ui;
	bool was_swept;
	bool waiting, dirty;
	uint64_t due_ns, asked_position_ns, period_ns, last_cost_ns;
};

static void wake(struct mw_dashboard *dashboard)
{
	eventfd_write(dashboard->wake, 1);
}

static bool wants_snapshot(const struct mw_dashboard *dashboard)
{
	const struct mw_ui *ui = &dashboard->ui;
	bool due = mw_now_ns() >= dashboard->due_ns;

	if (dashboard->waiting || ui->paused || ui->inspection.is_asked)
		return !dashboard->waiting && ui->inspection.is_asked;
	if (!ui->options.replay || !mw_ui_now(ui))
		return due;
	return ui->player.position_ns != dashboard->asked_position_ns &&
	       (due || !ui->player.playing);
}

static void make_requests(struct mw_dashboard *dashboard, enum mw_terminal_state state)
{
	bool ask = state != MW_TERMINAL_AWAY && wants_snapshot(dashboard);

	if (ask) {
		dashboard->waiting = true;
		dashboard->asked_position_ns = dashboard->ui.player.position_ns;
	}
	pthread_mutex_lock(&dashboard->lock);
	dashboard->requests.snapshot |= ask;
	if (ask)
		dashboard->requests.shown = mw_ui_now(&dashboard->ui);
	dashboard->requests.position_ns = dashboard->asked_position_ns;
	dashboard->requests.quit |= dashboard->ui.quit;
	dashboard->requests.hung_up |= state == MW_TERMINAL_GONE;
	pthread_mutex_unlock(&dashboard->lock);
}

static void plan_next(struct mw_dashboard *dashboard, uint64_t cost_ns)
{
	bool replay = dashboard->ui.options.replay;
	/* A cost that comes only once, such as reading symbols, is no reason to slow down. */
	uint64_t usual_ns = MW_MIN(cost_ns, dashboard->last_cost_ns) +
			    mw_ui_now(&dashboard->ui)->site_count * SNAPSHOT_NS_PER_SITE;
	uint64_t rest_ns = usual_ns * (replay ? REPLAY_REST_FACTOR : LIVE_REST_FACTOR);

	dashboard->last_cost_ns = cost_ns;
	dashboard->period_ns = replay ? REPLAY_PERIOD_NS
				      : MW_MIN(dashboard->period_ns + FIRST_PERIOD_NS, PERIOD_NS);
	dashboard->due_ns =
		mw_now_ns() + MW_MIN(MW_MAX(dashboard->period_ns, rest_ns), LONGEST_PERIOD_NS);
}

static void take_post(struct mw_dashboard *dashboard)
{
	struct mw_ui *ui = &dashboard->ui;

	pthread_mutex_lock(&dashboard->lock);

	struct mw_snapshot *snapshot = dashboard->posted;
	MW_FREED char *notice = dashboard->notice;

	dashboard->posted = NULL;
	dashboard->notice = NULL;
	pthread_mutex_unlock(&dashboard->lock);
	if (notice) {
		mw_ui_say(ui, "%s", notice);
		dashboard->dirty = true;
	}
	if (!snapshot)
		return;
	dashboard->waiting = false;
	if (ui->inspection.is_asked) {
		mw_ui_inspection_start(ui, snapshot);
		dashboard->dirty = true;
	}
	if (ui->paused) {
		mw_snapshot_free(snapshot);
		return;
	}

	uint64_t before_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	mw_ui_take(ui, snapshot);

	plan_next(dashboard, mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
	dashboard->dirty = true;
}

static void pass_time(struct mw_dashboard *dashboard)
{
	struct mw_ui *ui = &dashboard->ui;
	bool was_playing = ui->player.playing;

	mw_player_run(&ui->player, mw_now_ns());
	dashboard->dirty |= was_playing != ui->player.playing;
	if (ui->message && mw_now_ns() >= ui->message_until_ns) {
		free(ui->message);
		ui->message = NULL;
		dashboard->dirty = true;
	}
}

static int rest_ms(const struct mw_dashboard *dashboard)
{
	uint64_t now_ns = mw_now_ns();

	if (dashboard->due_ns <= now_ns)
		return TICK_MS;
	return (int)MW_MIN((dashboard->due_ns - now_ns) / MW_MS + 1, TICK_MS);
}

/* Returns whether it drew, after which there may be more to do at once. */
static bool turn(struct mw_dashboard *dashboard)
{
	enum mw_terminal_state state = mw_terminal_update(dashboard->terminal);
	bool ours = state != MW_TERMINAL_AWAY && state != MW_TERMINAL_GONE;

	if (dashboard->was_swept)
		mw_ui_forget_names(&dashboard->ui);
	dashboard->was_swept = false;
	dashboard->dirty |= state == MW_TERMINAL_BLANK;
	/* Keys come before a new snapshot: a click means the line that was on the screen. */
	if (ours)
		dashboard->dirty |= mw_keys_read(&dashboard->ui);
	/* Here rather than in the loop, which must not wait even briefly while the target runs. */
	if (dashboard->ui.quit) {
		mw_terminal_suspend(dashboard->terminal);
		ours = false;
	} else {
		take_post(dashboard);
	}
	pass_time(dashboard);
	dashboard->dirty |= mw_ui_inspection_poll(&dashboard->ui.inspection);
	make_requests(dashboard, state);
	if (!ours || state == MW_TERMINAL_BUSY || !dashboard->dirty)
		return false;
	dashboard->dirty = false;
	mw_draw(&dashboard->ui);
	return true;
}

static void rest(struct mw_dashboard *dashboard)
{
	eventfd_t ignored = 0;

	mw_terminal_wait(dashboard->terminal, dashboard->wake, rest_ms(dashboard));
	eventfd_read(dashboard->wake, &ignored);
}

static void *run(void *argument)
{
	struct mw_dashboard *dashboard = argument;
	const struct mw_stacks *stacks = mw_frames_stacks(dashboard->ui.frames);

	pthread_setname_np(pthread_self(), "dashboard");
	mw_restore_cover_thread();
	while (!atomic_load(&dashboard->closing)) {
		mw_stacks_begin_reading(stacks);

		bool has_drawn = turn(dashboard);

		mw_stacks_end_reading(stacks);
		if (!has_drawn)
			rest(dashboard);
	}
	return NULL;
}

static void release(struct mw_dashboard *dashboard)
{
	if (dashboard->terminal)
		mw_terminal_close(dashboard->terminal);
	mw_ui_release(&dashboard->ui);
	mw_snapshot_free(dashboard->posted);
	free(dashboard->notice);
	mw_drop_fd(&dashboard->wake);
	pthread_mutex_destroy(&dashboard->lock);
	free(dashboard);
}

static struct mw_error *start(struct mw_dashboard *dashboard)
{
	dashboard->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (dashboard->wake < 0)
		return mw_error_new(errno, "raise the limit on open files (ulimit -n)",
				    "cannot start the dashboard");

	struct mw_error *error = mw_terminal_open(&dashboard->terminal);

	if (error)
		return error;
	mw_paint_start();
	mw_keys_start();
	return mw_thread_start(&dashboard->thread, run, dashboard);
}

void mw_dashboard_needs(struct mw_core_options *core)
{
	core->by_thread = true;
}

struct mw_error *mw_dashboard_open(struct mw_names *names,
				   const struct mw_dashboard_options *options,
				   struct mw_dashboard **dashboard)
{
	struct mw_dashboard *made = mw_alloc(1, sizeof(*made));

	pthread_mutex_init(&made->lock, NULL);
	mw_ui_init(&made->ui, names, options);
	made->asked_position_ns = made->requests.position_ns = made->ui.player.position_ns;

	struct mw_error *error = start(made);

	if (error)
		release(made);
	else
		*dashboard = made;
	return error;
}

void mw_dashboard_close(struct mw_dashboard *dashboard)
{
	if (!dashboard)
		return;
	/* First, because the thread may be deep in some large file's debug information. */
	mw_terminal_suspend(dashboard->terminal);
	atomic_store(&dashboard->closing, true);
	wake(dashboard);
	pthread_join(dashboard->thread, NULL);
	release(dashboard);
}

struct mw_ui_requests mw_dashboard_requests(struct mw_dashboard *dashboard)
{
	pthread_mutex_lock(&dashboard->lock);

	struct mw_ui_requests requests = dashboard->requests;

	dashboard->requests = (struct mw_ui_requests){ .position_ns = requests.position_ns };
	pthread_mutex_unlock(&dashboard->lock);
	return requests;
}

void mw_dashboard_post(struct mw_dashboard *dashboard, struct mw_snapshot *snapshot)
{
	pthread_mutex_lock(&dashboard->lock);

	struct mw_snapshot *unseen = dashboard->posted;

	dashboard->posted = snapshot;
	pthread_mutex_unlock(&dashboard->lock);
	mw_snapshot_free(unseen);
	wake(dashboard);
}

void mw_dashboard_say(struct mw_dashboard *dashboard, const char *line)
{
	char *copy = mw_strdup(line);

	pthread_mutex_lock(&dashboard->lock);
	free(dashboard->notice);
	dashboard->notice = copy;
	pthread_mutex_unlock(&dashboard->lock);
	wake(dashboard);
}

void mw_dashboard_resized(struct mw_dashboard *dashboard)
{
	wake(dashboard);
}

void mw_dashboard_mark(struct mw_dashboard *dashboard, struct mw_stacks *stacks)
{
	for (int when = 0; when < MW_WHEN_COUNT; when++)
		mw_snapshot_mark(stacks, dashboard->ui.baselines.at[when]);
	mw_snapshot_mark(stacks, dashboard->posted);
	dashboard->was_swept = true;
}

void mw_dashboard_suspend(struct mw_dashboard *dashboard)
{
	mw_terminal_suspend(dashboard->terminal);
}

void mw_dashboard_resume(struct mw_dashboard *dashboard)
{
	mw_terminal_resume(dashboard->terminal);
	wake(dashboard);
}
