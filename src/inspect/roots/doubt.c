/* What may hide pointers from a scan of aligned words. */
#include <string.h>

#include "inspect/roots/state.h"
#include "runtimes/go/pclntab.h"
#include "symbols/data.h"
#include "util/text.h"

#define HIDES "may keep pointers in a form that a scan cannot see"

/* A runtime is known by its library, or by a variable of a program that it is linked into. */
static const struct {
	const char *library, *variable, *doubt;
} collectors[] = {
	{ "libjvm.so", NULL, "the JVM's collected heap " HIDES },
	{ "libnode.so", "_ZN2v88internal8v8_flagsE", "V8's collected heap " HIDES },
	{ "libv8.so", "_ZN2v88internal14FLAG_expose_gcE", "V8's collected heap " HIDES },
	{ "libgc.so", "GC_arrays", "the Boehm collector " HIDES },
	{ "libcoreclr.so", NULL, "the collected heap of .NET " HIDES },
	{ "libmonosgen", NULL, "Mono's collected heap " HIDES },
	{ "libmozjs", NULL, "SpiderMonkey's collected heap " HIDES },
	{ "libJavaScriptCore", NULL, "JavaScriptCore's collected heap " HIDES },
	{ "libjavascriptcore", NULL, "JavaScriptCore's collected heap " HIDES },
	{ "libluajit", NULL, "LuaJIT's collected heap " HIDES },
};

static const char *doubt_of_file(const struct mw_root_file *file)
{
	const char *name = mw_text_basename(mw_module_path(file->module));
	struct mw_go go = { 0 };

	for (size_t i = 0; i < MW_COUNT(collectors); i++)
		if (mw_text_starts(name, collectors[i].library) ||
		    (file->is_program && collectors[i].variable &&
		     mw_module_find_data(file->module, collectors[i].variable)))
			return collectors[i].doubt;
	mw_go_open(&go, mw_module_elf(file->module));
	return go.function_count ? "Go's collected heap " HIDES : NULL;
}

const char *mw_roots_doubt(const struct mw_roots *roots)
{
	const struct mw_dump *dump = roots->dump;

	if (dump->method == MW_DUMP_RUNNING)
		return "the process ran on while it was read";
	if (dump->missing.count)
		return "some of its memory could not be read";
	for (size_t i = 0; i < dump->threads.count; i++)
		if (!dump->threads.items[i].regs.arch)
			return "the registers of a thread could not be read";
	for (size_t i = 0; i < roots->files.count; i++) {
		const char *doubt = doubt_of_file(&roots->files.items[i]);

		if (doubt)
			return doubt;
	}
	for (size_t i = 0; i < dump->maps.vmas.count; i++)
		if (strstr(dump->maps.vmas.items[i].name, "[io_uring]"))
			return "the kernel may keep pointers for requests to io_uring";
	return NULL;
}
