#include "util/error.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/scoped.h"
#include "util/text.h"

struct mw_error *mw_error_new(int cause, const char *remedy, const char *what, ...)
{
	struct mw_error *error = mw_alloc(1, sizeof(*error));
	va_list args;

	va_start(args, what);
	MW_FREED char *text = mw_vformat(what, args);
	va_end(args);
	error->cause = cause;
	error->what = cause ? mw_format("%s: %s", text, strerror(cause)) : mw_strdup(text);
	error->remedy = remedy ? mw_strdup(remedy) : NULL;
	return error;
}

void mw_error_free(struct mw_error *error)
{
	if (!error)
		return;
	free(error->what);
	free(error->remedy);
	free(error);
}

void mw_error_report(struct mw_error *error, FILE *out)
{
	MW_FREED char *what = mw_text_printable(error->what);

	fprintf(out, "memwatch: %s\n", what);
	if (error->remedy) {
		MW_FREED char *remedy = mw_text_printable(error->remedy);

		fprintf(out, "memwatch: %s\n", remedy);
	}
	mw_error_free(error);
}
