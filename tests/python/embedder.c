/*
 * embedder LIBRARY [keep] SCRIPT
 * Loads a libpython, runs the script on another thread, and unloads it unless kept; twice.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define ROUNDS 2
#define BLOCK_BYTES 4096

struct job {
	const char *library, *script;
	int flags, status;
};

static void *run_script(void *context)
{
	struct job *job = context;
	void *library = dlopen(job->library, RTLD_NOW | RTLD_GLOBAL | job->flags);
	void (*initialize)(void) = NULL;
	int (*run)(const char *) = NULL;
	int (*finalize)(void) = NULL;

	if (!library) {
		(void)fprintf(stderr, "%s\n", dlerror());
		return NULL;
	}
	*(void **)&initialize = dlsym(library, "Py_Initialize");
	*(void **)&run = dlsym(library, "PyRun_SimpleString");
	*(void **)&finalize = dlsym(library, "Py_FinalizeEx");
	initialize();
	job->status = run(job->script) || finalize() || dlclose(library);
	return NULL;
}

int main(int argc, char **argv)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct job job = { argv[1], argv[argc - 1], argc > 3 ? RTLD_NODELETE : 0,
				   EXIT_FAILURE };
		pthread_t thread;

		if (pthread_create(&thread, NULL, run_script, &job) || pthread_join(thread, NULL) ||
		    job.status)
			return EXIT_FAILURE;

		void *volatile block = malloc(BLOCK_BYTES);

		free(block);
	}
	return EXIT_SUCCESS;
}
