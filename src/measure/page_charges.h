/* Sends what the stacks of a touch map have gained and lost. */
#ifndef MW_MEASURE_PAGE_CHARGES_H
#define MW_MEASURE_PAGE_CHARGES_H

#include "core/source.h"
#include "measure/first_touch.h"

/* As one step. It clears `gained` and `lost`. */
void mw_page_charges_send(const struct mw_feed *feed, int32_t pid, enum mw_metric metric,
			  struct mw_touch_map *touches);

#endif
