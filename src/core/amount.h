/* Arithmetic on figures that came from outside. */
#ifndef MW_CORE_AMOUNT_H
#define MW_CORE_AMOUNT_H

#include <stdint.h>

/* Blocks are counted in fractions, since a sampled one stands for no whole number of them. */
#define MW_ONE_BLOCK INT64_C(256)

/* As a fraction of 2^64: a multiplier for hashes. */
#define MW_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* These wrap: only a damaged file can make them overflow. */
static inline int64_t mw_plus(int64_t one, int64_t other)
{
	return (int64_t)((uint64_t)one + (uint64_t)other);
}

static inline int64_t mw_minus(int64_t one, int64_t other)
{
	return (int64_t)((uint64_t)one - (uint64_t)other);
}

static inline void mw_add(int64_t *sum, int64_t more)
{
	*sum = mw_plus(*sum, more);
}

/* amount * part / whole, rounded down. whole is not 0. */
static inline uint64_t mw_share(uint64_t amount, uint64_t part, uint64_t whole)
{
	return (uint64_t)((unsigned __int128)amount * part / whole);
}

static inline uint64_t mw_whole_blocks(int64_t fractions)
{
	return fractions > 0 ? ((uint64_t)fractions + MW_ONE_BLOCK / 2) / MW_ONE_BLOCK : 0;
}

#endif
