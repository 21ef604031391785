/* Where chains of pointers start, and what a person would call those places. */
#ifndef MW_INSPECT_ROOTS_ROOTS_H
#define MW_INSPECT_ROOTS_ROOTS_H

#include "core/owner_kinds.h"
#include "inspect/dump/dump.h"
#include "inspect/progress.h"

struct mw_roots;

/* Leaves out the ranges of not_roots (rising), the stacks below their pointers, and the agent. */
struct mw_roots *mw_roots_new(const struct mw_dump *dump, const mw_ranges *not_roots);
void mw_roots_free(struct mw_roots *roots);
MW_DEFINE_DROP(mw_roots)

/* A word of a root. */
struct mw_root_word {
	uint64_t addr; /* 0 for a register, and for a word that the kernel keeps. */
	size_t thread; /* Of a register: an index into the dump's threads. Else beyond them. */
	uint8_t named_register; /* One more than its DWARF number, or 0. */
};

/* Hears of `count` words, the first of which is `first`; those of memory are adjacent. */
typedef void mw_roots_visitor(void *context, struct mw_root_word first, const uint64_t *words,
			      size_t count);

/* Every aligned word of every root. False if it was interrupted. */
bool mw_roots_scan(struct mw_roots *roots, struct mw_progress *progress, mw_roots_visitor *visit,
		   void *context);

/*
 * Stacks and thread-local storage that lie in heap blocks. Rising. What is live in them is among
 * the roots, so the words of a block that lie in these ranges need not be followed.
 */
const mw_ranges *mw_roots_in_blocks(const struct mw_roots *roots);

struct mw_owner {
	enum mw_owner_kind kind;
	const char *name; /* "sessions", "main". It lives as long as the roots. */
};

/*
 * The owner that a word belongs to, as a small number from 0. It takes only symbol tables. The
 * words of one variable or frame have one number, and so have like frames of several threads.
 */
uint32_t mw_roots_owner_of(struct mw_roots *roots, struct mw_root_word word);
struct mw_owner mw_roots_owner(struct mw_roots *roots, uint32_t number);

/*
 * The member or local that holds the word, by DWARF: "server.sessions", "queue in main"; or NULL.
 * It is slow, so ask only about what will be shown. It lives as long as the roots.
 */
const char *mw_roots_variable(struct mw_roots *roots, struct mw_root_word word);

/* Why pointers may be hidden from a scan, as a clause; NULL if nothing suggests so. */
const char *mw_roots_doubt(const struct mw_roots *roots);

#endif
