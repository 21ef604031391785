/* JavaScript, as Node runs it. */
#ifndef MW_RUNTIMES_V8_V8_H
#define MW_RUNTIMES_V8_V8_H

#include "runtimes/runtime.h"

extern const struct mw_runtime mw_v8_runtime;

#endif
