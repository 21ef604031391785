/* Sizes and times, as users write and read them. */
#ifndef MW_UTIL_UNITS_H
#define MW_UTIL_UNITS_H

#include <stdbool.h>
#include <stdint.h>

/* 4096, 64k, 1.5G, 200MiB: any letter case, powers of 1024. */
bool mw_parse_size(const char *text, uint64_t *bytes);

/* 500ms, 10s, 2m, 1h, or plain seconds. */
bool mw_parse_time(const char *text, uint64_t *time_ns);

/* Decimal digits and nothing else. */
bool mw_parse_count(const char *text, uint64_t *count);

/* Returned by value, so that mw_show_size(n).text can stand in an argument list. */
struct mw_shown {
	char text[32];
};

struct mw_shown mw_show_size(int64_t bytes);    /* 512 B, 1.5 KiB, 342 MiB */
struct mw_shown mw_show_time(uint64_t time_ns); /* 12 ms, 14.2 s, 3 min 05 s */

struct mw_shown mw_show_count(uint64_t count);              /* 1,234,567 */
struct mw_shown mw_show_change(int64_t bytes);              /* +1.5 KiB */
struct mw_shown mw_show_share(int64_t part, int64_t whole); /* 72%, <1%; empty if it is none */

static inline const char *mw_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
