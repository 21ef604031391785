/* Java's names as people write them. Both functions change the text in place. */
#ifndef MW_RUNTIMES_JVM_NAMES_H
#define MW_RUNTIMES_JVM_NAMES_H

/* From a class file's modified UTF-8, which codes each half of a surrogate pair. */
void mw_jvm_make_utf8(char *text);

/*
 * "java/nio/Bits" becomes "java.nio.Bits". A hidden class loses its address and a lambda's class
 * its serial number, since these differ from run to run.
 */
void mw_jvm_make_class_name(char *name);

#endif
