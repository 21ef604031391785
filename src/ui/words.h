/* Figures as the dashboard writes them. */
#ifndef MW_UI_WORDS_H
#define MW_UI_WORDS_H

#include "ui/paint.h"
#include "util/units.h"

struct mw_shown mw_word_change(int64_t bytes); /* +1.5 MiB, -12 KiB, 0 */
struct mw_shown mw_word_count(int64_t count);  /* 812, 14.2k, 3.1M */

enum mw_style mw_change_style(int64_t bytes);

#endif
