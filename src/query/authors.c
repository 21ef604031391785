#include "query/authors.h"

#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

#define NODE_BUILTIN "node:"
#define PYTHON_FROZEN "<frozen "

static const char *const package_folders[] = { "/site-packages/", "/dist-packages/",
					       "/node_modules/" };
static const char *const system_folders[] = { "/usr/lib", "/lib", "/usr/bin/" };

/* Those that allocate on behalf of their callers. A framework calls the user's code instead. */
static const char *const python_libraries[] = { "numpy/",  "pandas/",     "scipy/",     "pyarrow/",
						"polars/", "torch/",      "sklearn/",   "PIL/",
						"xarray/", "matplotlib/", "tensorflow/" };
static const char *const java_standard_library[] = { "java.",    "javax.",  "jdk.",  "sun.",
						     "com.sun.", "kotlin.", "scala." };
static const char *const java_libraries[] = { "io.netty.",      "org.apache.",
					      "com.google.",    "org.springframework.",
					      "com.fasterxml.", "org.eclipse.jetty." };

static bool starts_with_any(const char *text, const char *const *starts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (mw_text_starts(text, starts[i]))
			return true;
	return false;
}

/* The part of a path from the name of its package on, or NULL. Packages of npm nest. */
static const char *within_packages(const char *path)
{
	const char *rest = NULL;

	for (size_t i = 0; i < MW_COUNT(package_folders); i++)
		for (const char *at = path; (at = strstr(at, package_folders[i])); at++)
			rest = at + strlen(package_folders[i]);
	return rest;
}

static const char *within_standard_library(const char *path)
{
	const char *folder = strstr(path, "/lib/python3");

	folder = folder ? folder : strstr(path, "/lib64/python3");
	folder = folder ? strchr(strchr(folder + 1, '/') + 1, '/') : NULL;
	return folder ? folder + 1 : NULL;
}

bool mw_script_is_from_string(const char *file)
{
	return file && !strcmp(file, "<string>");
}

static enum mw_author author_of_python(const char *function, const char *file)
{
	const char *package = within_packages(file);

	if (mw_text_starts(file, "<frozen importlib") ||
	    mw_text_starts(file, "<__array_function__"))
		return MW_AUTHOR_RUNTIME;
	if (package)
		return starts_with_any(package, python_libraries, MW_COUNT(python_libraries))
			       ? MW_AUTHOR_LIBRARY
			       : MW_AUTHOR_PACKAGE;
	if (mw_text_starts(file, PYTHON_FROZEN) || within_standard_library(file))
		return MW_AUTHOR_STANDARD_LIBRARY;
	if (!strcmp(function, "<module>") && strstr(file, "/bin/") && !mw_text_ends(file, ".py"))
		return MW_AUTHOR_LAUNCHER;
	return MW_AUTHOR_USER;
}

static enum mw_author author_of_java(const char *method)
{
	if (starts_with_any(method, java_standard_library, MW_COUNT(java_standard_library)))
		return MW_AUTHOR_STANDARD_LIBRARY;
	return starts_with_any(method, java_libraries, MW_COUNT(java_libraries)) ? MW_AUTHOR_LIBRARY
										 : MW_AUTHOR_USER;
}

static enum mw_author author_of_javascript(const char *file)
{
	if (!*file || mw_text_starts(file, NODE_BUILTIN) || mw_text_ends(file, "]-wrapper"))
		return MW_AUTHOR_STANDARD_LIBRARY;
	return within_packages(file) ? MW_AUTHOR_PACKAGE : MW_AUTHOR_USER;
}

enum mw_author mw_author_of_script(enum mw_language language, const struct mw_symbol *call)
{
	const char *function = call->function ? call->function : "";
	const char *file = call->file ? call->file : "";

	if (language == MW_PYTHON)
		return author_of_python(function, file);
	return language == MW_JAVA ? author_of_java(function) : author_of_javascript(file);
}

/* Whether both lie in the bin or lib of one prefix, such as a JDK's or a conda environment's. */
static bool is_installed_with(const char *module, const char *interpreter)
{
	const char *folder = strstr(interpreter, "/lib/");

	folder = folder ? folder : strstr(interpreter, "/bin/");

	size_t len = folder ? (size_t)(folder - interpreter) : 0;

	return folder && !strncmp(module, interpreter, len) &&
	       (mw_text_starts(module + len, "/lib/") || mw_text_starts(module + len, "/bin/"));
}

enum mw_author mw_author_of_module(const char *module, const char *interpreter)
{
	if (!module || !strcmp(module, interpreter))
		return MW_AUTHOR_RUNTIME;
	if (within_packages(module) || is_installed_with(module, interpreter) ||
	    starts_with_any(module, system_folders, MW_COUNT(system_folders)))
		return MW_AUTHOR_NATIVE_LIBRARY;
	return MW_AUTHOR_USER;
}

bool mw_script_is_test(const struct mw_symbol *call)
{
	if (!call->function || !call->file)
		return false;

	const char *file = mw_text_basename(call->file);
	const char *dot = strrchr(call->function, '.');

	return mw_text_starts(dot ? dot + 1 : call->function, "test") &&
	       ((mw_text_starts(file, "test") && mw_text_ends(file, ".py")) ||
		mw_text_ends(file, "_test.py"));
}

char *mw_package_of(const char *path)
{
	const char *name = within_packages(path);

	if (!name && !strstr(path, "/lib-dynload/"))
		name = within_standard_library(path);
	if (!name && mw_text_starts(path, NODE_BUILTIN))
		name = mw_text_basename(path + strlen(NODE_BUILTIN));
	if (!name && mw_text_starts(path, PYTHON_FROZEN))
		name = path + strlen(PYTHON_FROZEN);
	name = name ? name : mw_text_basename(path);
	return mw_format("%.*s", (int)strcspn(name, "/.>"), name);
}
