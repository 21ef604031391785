#include "util/wildcard.h"

#include <fnmatch.h>
#include <locale.h>
#include <string.h>

#include "util/alloc.h"

bool mw_wildcard_match(const char *wildcard, const char *text)
{
	locale_t bytewise = newlocale(LC_ALL_MASK, "C", (locale_t)0);

	if (!bytewise)
		mw_alloc_fail();

	locale_t before = uselocale(bytewise);
	bool matches = fnmatch(wildcard, text, 0) == 0;

	uselocale(before);
	freelocale(bytewise);
	return matches;
}

char *mw_wildcard_of_stars(const char *text, size_t len_bytes)
{
	char *wildcard = mw_alloc(len_bytes + 1, 2);
	char *out = wildcard;

	for (size_t i = 0; i < len_bytes; i++) {
		if (strchr("?[\\", text[i]))
			*out++ = '\\';
		*out++ = text[i];
	}
	return wildcard;
}
