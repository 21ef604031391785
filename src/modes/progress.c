#include "modes/progress.h"

#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

#include "modes/signals.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/scoped.h"
#include "util/text.h"
#include "util/units.h"

#define POLL_NS (10 * MW_MS)
#define FIRST_DRAWING_NS (400 * MW_MS) /* Short work shows nothing. */
#define DRAWING_NS (100 * MW_MS)
#define USUAL_COLUMNS 80
#define ERASE_LINE "\r\033[K"

bool mw_progress_line_poll(struct mw_progress_line *line)
{
	for (struct mw_signal signal; mw_signals_next(line->signals, &signal);) {
		if (!line->ending_signal && mw_signals_ask_to_end(signal.number))
			line->ending_signal = signal.number;
		line->wants_stop |= signal.number == SIGTSTP;
	}
	return !line->ending_signal;
}

/* 0 for a pipe, for a terminal that cannot erase, and for a job in the background. */
static size_t columns_to_draw_in(void)
{
	const char *terminal = getenv("TERM");
	struct winsize size = { 0 };

	if (!terminal || !strcmp(terminal, "dumb") || tcgetpgrp(STDERR_FILENO) != getpgrp() ||
	    ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0)
		return 0;
	return size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

static void draw(struct mw_progress_line *line, const char *task, uint64_t done, uint64_t total)
{
	size_t columns = columns_to_draw_in();

	/* A terminal that takes no output (Ctrl-S) must not hold up a process that waits for us. */
	if (!columns || poll(&(struct pollfd){ STDERR_FILENO, POLLOUT, 0 }, 1, 0) != 1)
		return;

	MW_FREED char *text =
		mw_format("memwatch: %s%s%s %s", line->subject, *line->subject ? ": " : "", task,
			  mw_show_share((int64_t)MW_MIN(done, total), (int64_t)total).text);
	MW_FREED char *fitted = mw_text_fit(text, columns - 1, false);

	fprintf(stderr, ERASE_LINE "%s", fitted);
	line->is_drawn = true;
}

static bool report(struct mw_progress *progress, const char *task, uint64_t done, uint64_t total)
{
	struct mw_progress_line *line = (struct mw_progress_line *)progress;
	uint64_t now_ns = mw_now_ns();

	if (now_ns < line->next_ns)
		return !line->ending_signal;
	line->next_ns = now_ns + POLL_NS;
	if (now_ns >= line->drawing_ns) {
		line->drawing_ns = now_ns + DRAWING_NS;
		draw(line, task, done, total);
	}
	return mw_progress_line_poll(line);
}

struct mw_progress_line mw_progress_line_of(int signals)
{
	return (struct mw_progress_line){ .progress.report = report,
					  .signals = signals,
					  .drawing_ns = mw_now_ns() + FIRST_DRAWING_NS };
}

void mw_progress_line_erase(struct mw_progress_line *line)
{
	if (line->is_drawn)
		fputs(ERASE_LINE, stderr);
	line->is_drawn = false;
}
