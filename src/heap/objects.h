/* --objects: the tables through which Python allocates, diverted to the agent. */
#ifndef MW_HEAP_OBJECTS_H
#define MW_HEAP_OBJECTS_H

#include "inject/injection.h"
#include "runtimes/python/layout.h"

/* Python has started, and injection has a remote. NULL, or why it cannot be done. */
const char *mw_objects_hook(struct mw_injection *injection, const struct mw_code *code,
			    const struct mw_python *python);

#endif
