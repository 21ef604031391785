/* replay TARGET FILE...: runs a target on each file, with any compiler. It prints each path first.
 */
#include <sys/stat.h>

#include "targets.h"
#include "util/alloc.h"

int main(int argc, char **argv)
{
	fuzz_target *target = fuzz_find(argv[1]);

	for (int i = 2; i < argc; i++) {
		MW_FCLOSED FILE *file = fopen(argv[i], "re");
		struct stat status;

		if (!file || fstat(fileno(file), &status) != 0) {
			perror(argv[i]);
			return 1;
		}

		MW_FREED uint8_t *data = mw_alloc((size_t)status.st_size, 1);

		puts(argv[i]);
		fflush(stdout);
		target((struct mw_bytes){ data, fread(data, 1, (size_t)status.st_size, file) });
	}
	return 0;
}
