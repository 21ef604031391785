/* CPython's part in a walk. */
#ifndef MW_RUNTIMES_PYTHON_PYTHON_H
#define MW_RUNTIMES_PYTHON_PYTHON_H

#include "runtimes/runtime.h"

extern const struct mw_runtime mw_python_runtime;

#endif
