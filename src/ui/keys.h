/* What the keys and the mouse do. */
#ifndef MW_UI_KEYS_H
#define MW_UI_KEYS_H

#include "ui/state.h"

#define MW_KEYS_PER_BINDING 4

struct mw_binding {
	int keys[MW_KEYS_PER_BINDING];
	void (*act)(struct mw_ui *ui, int argument);
	int argument;
	bool replay_only;
	const char *label, *help; /* Its line in the help, unless another's covers it. */
};

/* The first that fits a key wins. The last has no `act`. */
extern const struct mw_binding mw_bindings[];

/* After ncurses has started. */
void mw_keys_start(void);

/* Acts on all input that is waiting; false if there was none. */
bool mw_keys_read(struct mw_ui *ui);

#endif
