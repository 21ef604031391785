/*
 * HotSpot frees compiled code and unloads classes, and then uses their addresses again. So what we
 * keep of either comes with the words that tell it from a successor.
 */
#ifndef MW_RUNTIMES_JVM_IDENTITY_H
#define MW_RUNTIMES_JVM_IDENTITY_H

#include "runtimes/jvm/layout.h"

#define MW_JVM_IDENTITY_WORDS 8

/* In an order in which each word can be read as long as those before it are unchanged. */
struct mw_jvm_identity {
	struct {
		uint64_t addr, value;
	} words[MW_JVM_IDENTITY_WORDS];
	size_t count;
	uint64_t checked_ns;
};

/* Adds the aligned word that holds addr, and returns it. */
uint64_t mw_jvm_identity_add(struct mw_jvm_identity *identity, struct mw_jvm_reader *reader,
			     uint64_t addr);

bool mw_jvm_identity_holds(struct mw_jvm_identity *identity, const struct mw_jvm_reader *reader);

void mw_jvm_identity_guard(const struct mw_jvm_identity *identity, struct mw_trail *trail);

#endif
