#include "targets.h"

#include <string.h>

#include "util/alloc.h"

#define HARD_ERROR 99

/* Formats share a target but not a corpus, so that each gets its own time. */
static const struct {
	const char *name;
	fuzz_target *run;
} targets[] = {
	{ "strace", fuzz_file },
	{ "strace-set", fuzz_strace_set },
	{ "chattymalloc", fuzz_file },
	{ "memdump", fuzz_file },
	{ "json", fuzz_file },
	{ "recording-file", fuzz_file },
	{ "recording", fuzz_recording },
	{ "core-file", fuzz_core_file },
	{ "heap", fuzz_heap },
	{ "ring", fuzz_ring },
	{ "suppressions", fuzz_suppressions },
	{ "specs", fuzz_specs },
	{ "pattern", fuzz_pattern },
	{ "options", fuzz_options },
	{ "perf-map", fuzz_perf_map },
};

fuzz_target *fuzz_find(const char *name)
{
	for (size_t i = 0; i < MW_COUNT(targets); i++)
		if (name && strcmp(name, targets[i].name) == 0)
			return targets[i].run;
	for (size_t i = 0; i < MW_COUNT(targets); i++)
		puts(targets[i].name);
	exit(2);
}

bool fuzz_take(struct mw_bytes *input, void *value, size_t len_bytes)
{
	if (input->len < len_bytes)
		return false;
	memcpy(value, input->data, len_bytes);
	*input = (struct mw_bytes){ input->data + len_bytes, input->len - len_bytes };
	return true;
}

struct mw_bytes fuzz_take_piece(struct mw_bytes *input)
{
	const uint8_t *end = memchr(input->data, '\f', input->len);
	struct mw_bytes piece = { input->data, end ? (size_t)(end - input->data) : input->len };
	size_t taken = piece.len + (end != NULL);

	*input = (struct mw_bytes){ input->data + taken, input->len - taken };
	return piece;
}

char *fuzz_text(struct mw_bytes input)
{
	return mw_format("%.*s", (int)input.len, input.len ? (const char *)input.data : "");
}

void fuzz_write_file(const char *path, struct mw_bytes content)
{
	FILE *file = fopen(path, "wxe");

	if (!file || fwrite(content.data, 1, content.len, file) != content.len || fclose(file)) {
		perror(path);
		exit(HARD_ERROR);
	}
}
