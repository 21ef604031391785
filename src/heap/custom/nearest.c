/* Which names the user may have meant by a pattern that matched nothing. */
#include <ctype.h>
#include <string.h>

#include "heap/custom/state.h"
#include "symbols/demangle.h"
#include "util/pattern.h"

#define SUGGESTIONS 5
#define MAX_COMPARED 96 /* Bytes of the pattern, and four times as many of a name. */
#define EDIT_WEIGHT 8   /* An edit weighs as much as this many bytes that a name has to spare. */

struct suggestion {
	char *name;
	size_t score;
};

struct name_search {
	char wanted[MAX_COMPARED + 1];
	size_t wanted_bytes;
	struct suggestion best[SUGGESTIONS]; /* Lowest score first. */
};

/* The fewest edits that make the wanted text a part of name, in any letter case. */
static size_t edits_within(const struct name_search *search, const char *name)
{
	size_t column[MAX_COMPARED + 1];
	size_t least = search->wanted_bytes;

	for (size_t i = 0; i <= search->wanted_bytes; i++)
		column[i] = i;
	for (; *name; name++) {
		size_t diagonal = 0;

		for (size_t i = 1; i <= search->wanted_bytes; i++) {
			size_t replaced = diagonal + (search->wanted[i - 1] !=
						      (char)tolower((unsigned char)*name));

			diagonal = column[i];
			column[i] = MW_MIN(replaced, MW_MIN(column[i], column[i - 1]) + 1);
		}
		least = MW_MIN(least, column[search->wanted_bytes]);
	}
	return least;
}

static void offer(struct name_search *search, const char *name, size_t score)
{
	struct suggestion *last = &search->best[SUGGESTIONS - 1];
	struct suggestion *at = search->best;

	for (; at <= last && at->name && at->score <= score; at++)
		if (strcmp(at->name, name) == 0)
			return;
	if (at > last)
		return;
	free(last->name);
	memmove(at + 1, at, (size_t)(last - at) * sizeof(*at));
	*at = (struct suggestion){ mw_strdup(name), score };
}

static void consider(void *context, const struct mw_elf_symbol *function)
{
	struct name_search *search = context;
	MW_FREED char *full = mw_demangle(function->name);
	struct mw_name_parts parts = mw_name_split(full);
	size_t name_bytes = parts.parameters - parts.name;

	if (name_bytes > (size_t)4 * MAX_COMPARED)
		return;
	full[parts.parameters] = '\0';

	size_t edits = edits_within(search, full + parts.name);

	if (edits <= (search->wanted_bytes + 1) / 3)
		offer(search, full + parts.name,
		      edits * EDIT_WEIGHT + MW_MAX(name_bytes, search->wanted_bytes) -
			      MW_MIN(name_bytes, search->wanted_bytes));
}

char *mw_custom_nearest(const struct mw_custom *custom, const char *pattern)
{
	struct mw_name_parts parts = mw_name_split(pattern);
	struct name_search search = { .wanted_bytes = 0 };
	char *list = NULL;

	for (size_t at = parts.name; at < parts.parameters && search.wanted_bytes < MAX_COMPARED;
	     at++)
		if (!strchr("*?\\", pattern[at]))
			search.wanted[search.wanted_bytes++] =
				(char)tolower((unsigned char)pattern[at]);
	for (size_t i = 0; i < custom->modules.count; i++)
		mw_module_functions(custom->modules.items[i]->module, consider, &search);
	for (size_t i = 0; i < SUGGESTIONS && search.best[i].name; i++) {
		MW_FREED char *before = list;

		list = mw_format("%s%s%s", before ? before : "", before ? ", " : "",
				 search.best[i].name);
		free(search.best[i].name);
	}
	return list;
}
