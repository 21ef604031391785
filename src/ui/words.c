#include "ui/words.h"

#include <inttypes.h>
#include <stdio.h>

struct mw_shown mw_word_change(int64_t bytes)
{
	return bytes ? mw_show_change(bytes) : (struct mw_shown){ "0" };
}

struct mw_shown mw_word_count(int64_t count)
{
	static const char prefixes[] = "kMGTPE";
	struct mw_shown shown;
	double value = (double)count / 1000;
	size_t prefix = 0;

	for (; value >= 999.5; prefix++)
		value /= 1000;
	if (count < 10000)
		snprintf(shown.text, sizeof(shown.text), "%" PRId64, count);
	else
		snprintf(shown.text, sizeof(shown.text), "%.*f%c", value < 99.95, value,
			 prefixes[prefix]);
	return shown;
}

enum mw_style mw_change_style(int64_t bytes)
{
	if (!bytes)
		return MW_STYLE_FAINT;
	return bytes > 0 ? MW_STYLE_GROWN : MW_STYLE_SHRUNK;
}
