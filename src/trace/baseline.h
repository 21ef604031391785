/* Time 0 of an attach: enters the selected processes, and reads them while they run on untouched.
 */
#ifndef MW_TRACE_BASELINE_H
#define MW_TRACE_BASELINE_H

struct mw_tracer;

void mw_baseline_read(struct mw_tracer *tracer);

#endif
