/*
 * host STEP...: takes the steps in turn.
 *   load PATH, run MEGABYTES, unload    a plugin
 *   empty PATH                          truncates a file
 *   overwrite PATH FROM                 rewrites a file in place
 *   wait                                prints "ready" and reads a byte
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "keep.h"

static void *plugin;
static void (*plugin_run)(size_t bytes);

static bool load(const char *path)
{
	plugin = dlopen(path, RTLD_NOW);
	plugin_run = plugin ? (void (*)(size_t))dlsym(plugin, "plugin_run") : NULL;
	printf("address %p\n", (void *)plugin_run);
	return plugin_run != NULL;
}

FRAME static bool host_run(const char *megabytes)
{
	if (plugin_run)
		plugin_run(strtoul(megabytes, NULL, 10) << 20);
	return plugin_run != NULL;
}

static bool overwrite(const char *path, const char *from)
{
	return sendfile(open(path, O_WRONLY | O_TRUNC), open(from, O_RDONLY), NULL, KEPT_BYTES) > 0;
}

static bool take_step(char ***rest)
{
	const char *step = *(*rest)++;

	if (!strcmp(step, "load"))
		return load(*(*rest)++);
	if (!strcmp(step, "run"))
		return host_run(*(*rest)++);
	if (!strcmp(step, "unload"))
		return plugin && dlclose(plugin) == 0;
	if (!strcmp(step, "empty"))
		return truncate(*(*rest)++, 0) == 0;
	if (!strcmp(step, "overwrite")) {
		*rest += 2;
		return overwrite((*rest)[-2], (*rest)[-1]);
	}
	return !strcmp(step, "wait") && puts("ready") >= 0 && getchar() != EOF;
}

int main(int argc, char **argv)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (char **rest = argv + 1; rest < argv + argc;)
		if (!take_step(&rest))
			return SETUP_FAILED;
	return 0;
}
