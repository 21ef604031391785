#include "inspect/types/class_names.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

/* Of the template argument that starts at text. */
static size_t argument_length(const char *text)
{
	size_t len = 0;

	for (int depth = 0; text[len] && (depth || !strchr(",>", text[len])); len++) {
		if (strchr("<(", text[len]))
			depth++;
		else if (depth && strchr(">)", text[len]))
			depth--;
	}
	return len;
}

static void cut(char *text, size_t len)
{
	memmove(text, text + len, strlen(text + len) + 1);
}

static void shorten(char *name, const char *from, const char *to)
{
	for (char *at = name; (at = strstr(at, from));) {
		size_t kept = strlen(to);

		cut(at, strlen(from) - kept);
		for (size_t i = 0; i < kept; i++)
			at[i] = to[i];
	}
}

static void drop_default_arguments(char *name)
{
	static const char *const defaults[] = {
		", std::allocator<", ", std::char_traits<", ", std::default_delete<",
		", std::less<",      ", std::hash<",        ", std::equal_to<",
	};

	for (size_t i = 0; i < MW_COUNT(defaults); i++) {
		for (char *at = name; (at = strstr(at, defaults[i]));)
			cut(at, 1 + argument_length(at + 1));
	}
}

/* Leaves only the first template argument, if the name starts with one of the templates. */
static bool keep_argument(char *name, const char *const templates[2])
{
	for (size_t i = 0; i < 2; i++) {
		if (mw_text_starts(name, templates[i])) {
			cut(name, strlen(templates[i]));
			name[argument_length(name)] = '\0';
			return true;
		}
	}
	return false;
}

char *mw_class_name(const char *demangled)
{
	/* The control blocks of libstdc++ and of libc++. */
	static const char *const with_object[] = { "std::_Sp_counted_ptr_inplace<",
						   "std::__shared_ptr_emplace<" };
	static const char *const with_pointer[] = { "std::_Sp_counted_ptr<",
						    "std::__shared_ptr_pointer<" };
	char *name = mw_strdup(demangled);

	shorten(name, "std::__cxx11::", "std::");
	shorten(name, "std::__1::", "std::");
	shorten(name, "(anonymous namespace)::", "");
	drop_default_arguments(name);
	shorten(name, " >", ">");
	shorten(name, "std::basic_string<char>", "std::string");
	if (keep_argument(name, with_object)) {
		if (mw_text_ends(name, " const"))
			name[strlen(name) - strlen(" const")] = '\0';
	} else if (keep_argument(name, with_pointer)) {
		free(name);
		return mw_strdup("std::shared_ptr");
	}
	return name;
}
