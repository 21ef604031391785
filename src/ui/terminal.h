/*
 * The terminal under ncurses. ncurses writes to memory, and that is passed on as fast as the
 * terminal takes it, so nothing here waits for a terminal that has stopped reading.
 * A process has at most one.
 */
#ifndef MW_UI_TERMINAL_H
#define MW_UI_TERMINAL_H

#include <stdbool.h>

#include "util/error.h"

enum mw_terminal_state {
	MW_TERMINAL_AWAY,  /* Suspended, or another job is in the foreground. */
	MW_TERMINAL_BUSY,  /* It has yet to take the last frame. */
	MW_TERMINAL_READY, /* For the next frame. */
	MW_TERMINAL_BLANK, /* The same, and it is new or has a new size: draw everything. */
	MW_TERMINAL_GONE
};

struct mw_terminal;

/* Starts ncurses on /dev/tty. The screen is untouched until the first mw_terminal_update. */
struct mw_error *mw_terminal_open(struct mw_terminal **terminal);
void mw_terminal_close(struct mw_terminal *terminal);

/* For the thread that draws: takes the terminal if it may, follows its size and sends output. */
enum mw_terminal_state mw_terminal_update(struct mw_terminal *terminal);

/* For the same thread: sleeps until a key, room for output, wake_fd or the time limit. */
void mw_terminal_wait(struct mw_terminal *terminal, int wake_fd, int limit_ms);

/* Any thread may call these. */
void mw_terminal_suspend(struct mw_terminal *terminal);
void mw_terminal_resume(struct mw_terminal *terminal);

#endif
