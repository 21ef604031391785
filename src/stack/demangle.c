#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "stack/code.h"
#include "util/alloc.h"
#include "util/scoped.h"
#include "util/text.h"

/* Back references let a short name expand exponentially; libiberty keeps the input on its stack. */
#define MAX_MANGLED_BYTES 8192
#define MAX_DEMANGLED_BYTES 32768

struct output {
	char text[MAX_DEMANGLED_BYTES];
	size_t len;
	jmp_buf full;
};

typedef int demangler(const char *name, int options, demangle_callbackref emit, void *context);

static void append(const char *piece, size_t len, void *context)
{
	struct output *out = context;

	if (len >= sizeof(out->text) - out->len)
		longjmp(out->full, 1);
	memcpy(out->text + out->len, piece, len);
	out->len += len;
	out->text[out->len] = '\0';
}

static char *attempt(demangler *demangle, const char *name)
{
	struct output out;

	out.len = 0;
	if (setjmp(out.full))
		return NULL;
	if (!demangle(name, DMGL_PARAMS | DMGL_ANSI, append, &out) || !out.len)
		return NULL;
	return mw_strdup(out.text);
}

/* A compiler's clones of a function come and go from one build to the next. */
static void drop_suffixes(char *name)
{
	static const char *const suffixes[] = { "@",      ".constprop.", ".isra.",  ".part.",
						".llvm.", ".lto_priv.",  ".__uniq." };

	for (size_t i = 0; i < MW_COUNT(suffixes); i++) {
		char *suffix = strstr(name, suffixes[i]);

		if (suffix && suffix > name)
			*suffix = '\0';
	}
	if (mw_text_ends(name, ".cold") || mw_text_ends(name, ".localalias"))
		*strrchr(name, '.') = '\0';
}

char *mw_demangle(const char *name)
{
	char *plain = mw_strdup(name);
	char *shown = NULL;

	drop_suffixes(plain);
	if (*plain != '_' || strlen(plain) > MAX_MANGLED_BYTES)
		return plain;
	/* Rust's older names are also valid in C++, where they would keep their hash. */
	shown = attempt(rust_demangle_callback, plain);
	if (!shown)
		shown = attempt(cplus_demangle_v3_callback, plain);
	if (!shown)
		return plain;
	free(plain);
	return shown;
}
