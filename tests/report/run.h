/* A run made of hand-built events, and its reports. */
#ifndef MW_TESTS_REPORT_RUN_H
#define MW_TESTS_REPORT_RUN_H

#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "query/rows.h"
#include "report/formats/table.h"
#include "util/alloc.h"

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define FIRST_PID 100

struct run {
	struct mw_stacks *stacks;
	struct mw_core *core;
	struct mw_names *names;
	struct mw_frames *frames;
	struct mw_snapshot *snapshot; /* After run_end. */
	uint64_t now_ns, next_addr;
	uint32_t part;
	int32_t pid, tid; /* Of the events to come. */
};

/* One process, "server", in which the metrics of the bit set are measured. */
struct run *run_new(enum mw_source_kind source, unsigned metrics);
void run_free(struct run *run);
MW_DEFINE_DROP(run)

/* The same for the next file of a merge. */
void run_begin_part(struct run *run, const char *host, unsigned metrics);
void run_put(struct run *run, struct mw_event event);
void run_process(struct run *run, int32_t pid, const char *program);

/*
 * Frames are written innermost first and separated by "|". Each is [FUNCTION][@MODULE][#LINE], the
 * line being the offset too, and "inlined^host" shares one frame. "[label]" is a bracketed stack.
 */
mw_stack_id run_stack(struct run *run, const char *text);

/* Returns the event, which run_release takes. */
struct mw_event run_alloc(struct run *run, const char *stack, int64_t bytes);
void run_release(struct run *run, struct mw_event block, uint32_t flags);

/* A mapping that is all resident. Returns its address. */
uint64_t run_map(struct run *run, const char *stack, const char *detail, int64_t bytes);
/* What the current process holds of one kind of memory, or of another site of a sampled metric. */
void run_sample(struct run *run, enum mw_metric metric, const char *stack, int64_t bytes);
void run_observe(struct run *run, const char *name, const uint64_t *values, size_t count);
/* A child of the first process, with a copy of its mappings, becomes the current one. */
void run_fork(struct run *run, int32_t pid, const char *title);
void run_warn(struct run *run, const char *kind, const char *text, const char *stack);
/* A negative signal stands for a detach. */
void run_end(struct run *run, int signal);

/* The caller frees these. */
char *run_report(struct run *run, struct mw_report_options options);
json_t *run_json(struct run *run, struct mw_report_options options);
struct mw_suppressions *suppressions_of(const char *text);

/* The line of text that has needle; the test fails without one. It lasts until the next call. */
const char *line_with(const char *text, const char *needle);

#define assert_has(text, needle) ((void)line_with(text, needle))
#define assert_lacks(text, needle) assert_null(strstr(text, needle))

#endif
