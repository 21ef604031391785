/* HotSpot: Java's frames are on the native stack, in code that the JVM has generated. */
#ifndef MW_RUNTIMES_JVM_JVM_H
#define MW_RUNTIMES_JVM_JVM_H

#include "runtimes/runtime.h"

extern const struct mw_runtime mw_jvm_runtime;

#endif
