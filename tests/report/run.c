#include "run.h"

#include "query/suppress.h"
#include "util/clock.h"
#include "util/vec.h"

#define PAGE_BYTES 4096
#define FIRST_ADDR (UINT64_C(1) << 32)
#define LONGEST_LINE 4096

void run_put(struct run *run, struct mw_event event)
{
	event.time_ns = run->now_ns;
	event.part = run->part;
	event.pid = event.kind == MW_EV_MEASURE ? 0 : run->pid;
	if (event.kind == MW_EV_SAMPLE && mw_metrics[event.metric].per_run)
		event.pid = 0;
	event.tid = run->tid ? run->tid : run->pid;
	mw_sink_put(mw_core_sink(run->core), &event);
}

void run_process(struct run *run, int32_t pid, const char *program)
{
	uint64_t command = mw_stacks_add_string(run->stacks, program);

	run->pid = pid;
	run_put(run, (struct mw_event){ .kind = MW_EV_PROCESS,
					.process.parent = pid == FIRST_PID ? 0 : FIRST_PID,
					.values = &command,
					.value_count = 1 });
}

static void begin(struct run *run, enum mw_source_kind source, const char *host, unsigned metrics)
{
	uint64_t command = mw_stacks_add_string(run->stacks, "/opt/server");

	run_put(run, (struct mw_event){ .kind = MW_EV_BEGIN,
					.detail = mw_stacks_add_string(run->stacks, host),
					.begin = { source, PAGE_BYTES, 0 },
					.values = &command,
					.value_count = 1 });
	for (unsigned metric = 0; metric < MW_METRIC_COUNT; metric++)
		if (metrics & 1U << metric)
			run_put(run, (struct mw_event){ .kind = MW_EV_MEASURE,
							.metric = (uint8_t)metric });
	run_process(run, FIRST_PID, "/opt/server");
}

struct run *run_new(enum mw_source_kind source, unsigned metrics)
{
	struct mw_core_options options = { .by_thread = true, .by_size = true, .histograms = true };
	struct run *run = mw_alloc(1, sizeof(*run));

	run->stacks = mw_stacks_new();
	run->core = mw_core_new(run->stacks, &options);
	run->names = mw_names_new(run->stacks, NULL, NULL);
	run->frames = mw_frames_new(run->names);
	run->next_addr = FIRST_ADDR;
	begin(run, source, "host-a", metrics);
	return run;
}

void run_begin_part(struct run *run, const char *host, unsigned metrics)
{
	run->part++;
	begin(run, MW_SOURCE_RUN, host, metrics);
}

void run_free(struct run *run)
{
	mw_snapshot_free(run->snapshot);
	mw_frames_free(run->frames);
	mw_names_free(run->names);
	mw_core_free(run->core);
	mw_stacks_free(run->stacks);
	free(run);
}

static mw_frame_id frame_of(struct run *run, char *text)
{
	char *rest = strsep(&text, "#");
	uint32_t line = text ? (uint32_t)strtoul(text, NULL, 0) : 0;
	char *functions = strsep(&rest, "@");
	struct mw_symbol symbols[MW_MAX_INLINED];
	struct mw_frame frame = { .module = mw_stacks_add_string(run->stacks,
								 rest ? rest : "/opt/server"),
				  .has_offset = true,
				  .offset = line,
				  .symbols = symbols };

	while (functions) {
		const char *function = strsep(&functions, "^");

		symbols[frame.symbol_count++] =
			*function ? (struct mw_symbol){ function, line ? "/src/a.c" : NULL, line }
				  : (struct mw_symbol){ 0 };
	}
	return mw_stacks_add_frame(run->stacks, &frame);
}

mw_stack_id run_stack(struct run *run, const char *text)
{
	if (*text == '[')
		return mw_stacks_add_label(run->stacks, text);

	MW_FREED char *copy = mw_strdup(text);
	MW_VEC(mw_frame_id) frames = { 0 };

	for (char *rest = copy; rest;)
		MW_VEC_PUSH(&frames, frame_of(run, strsep(&rest, "|")));

	mw_stack_id stack =
		mw_stacks_add(run->stacks, &(struct mw_stack){ .frames = frames.items,
							       .depth = (uint32_t)frames.count });

	MW_VEC_FREE(&frames);
	return stack;
}

struct mw_event run_alloc(struct run *run, const char *stack, int64_t bytes)
{
	struct mw_event event = { .kind = MW_EV_ALLOC,
				  .metric = MW_HEAP,
				  .op = MW_OP_MALLOC,
				  .stack = run_stack(run, stack),
				  .block = { .addr = run->next_addr += PAGE_BYTES,
					     .size_bytes = (uint64_t)bytes } };

	run->now_ns += MW_MS;
	run_put(run, event);
	return event;
}

void run_release(struct run *run, struct mw_event block, uint32_t flags)
{
	block.kind = MW_EV_RELEASE;
	block.op = MW_OP_FREE;
	block.flags = flags;
	run_put(run, block);
}

uint64_t run_map(struct run *run, const char *stack, const char *detail, int64_t bytes)
{
	uint64_t scan[] = { run->next_addr += PAGE_BYTES, (uint64_t)bytes };

	run->next_addr += (uint64_t)bytes;
	run_put(run, (struct mw_event){ .kind = MW_EV_MAP,
					.op = MW_OP_MMAP,
					.flags = MW_F_READ | MW_F_WRITE,
					.stack = run_stack(run, stack),
					.detail = mw_stacks_add_string(run->stacks, detail),
					.range = { .addr = scan[0], .len_bytes = scan[1] } });

	/* Only the first part can be asked; the others have one mapping each. */
	int64_t before = run->part ? 0 : (int64_t)mw_core_scanned_bytes(run->core, run->pid);

	run_put(run, (struct mw_event){ .kind = MW_EV_SAMPLE,
					.metric = MW_RSS,
					.flags = MW_F_SCAN,
					.amount.bytes = before + bytes,
					.values = scan,
					.value_count = MW_COUNT(scan) });
	return scan[0];
}

void run_sample(struct run *run, enum mw_metric metric, const char *stack, int64_t bytes)
{
	run_put(run, (struct mw_event){ .kind = MW_EV_MEASURE, .metric = (uint8_t)metric });
	run_put(run, (struct mw_event){ .kind = MW_EV_SAMPLE,
					.metric = (uint8_t)metric,
					.stack = stack ? run_stack(run, stack) : 0,
					.amount.bytes = bytes });
}

void run_observe(struct run *run, const char *name, const uint64_t *values, size_t count)
{
	run_put(run, (struct mw_event){ .kind = MW_EV_OBSERVATION,
					.name = mw_stacks_add_string(run->stacks, name),
					.values = values,
					.value_count = (uint32_t)count });
}

void run_fork(struct run *run, int32_t pid, const char *title)
{
	run->pid = pid;
	run_put(run, (struct mw_event){ .kind = MW_EV_PROCESS,
					.flags = MW_F_FORKED,
					.process.parent = FIRST_PID });
	if (title)
		run_put(run,
			(struct mw_event){ .kind = MW_EV_TITLE,
					   .detail = mw_stacks_add_string(run->stacks, title) });
}

void run_warn(struct run *run, const char *kind, const char *text, const char *stack)
{
	run_put(run, (struct mw_event){ .kind = MW_EV_WARNING,
					.name = mw_stacks_add_string(run->stacks, kind),
					.detail = mw_stacks_add_string(run->stacks, text),
					.stack = stack ? run_stack(run, stack) : 0 });
}

void run_end(struct run *run, int signal)
{
	run->now_ns += MW_SECOND;
	run_put(run, (struct mw_event){ .kind = MW_EV_END,
					.flags = signal >= 0 ? MW_F_STATUS : 0,
					.end.signal = (uint64_t)MW_MAX(signal, 0) });
	run->snapshot = mw_core_snapshot(run->core, false);
}

char *run_report(struct run *run, struct mw_report_options options)
{
	char *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);

	assert_null(mw_report_write(out, run->snapshot, run->names, &options));
	fclose(out);
	return text;
}

json_t *run_json(struct run *run, struct mw_report_options options)
{
	options.format = MW_FORMAT_JSON;

	MW_FREED char *text = run_report(run, options);
	json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

	assert_non_null(json);
	return json;
}

struct mw_suppressions *suppressions_of(const char *text)
{
	MW_FREED char *copy = mw_strdup(text);
	MW_FCLOSED FILE *in = fmemopen(copy, strlen(copy), "r");
	struct mw_suppressions *suppressions = NULL;

	assert_null(mw_suppressions_parse(&suppressions, in, "rules"));
	return suppressions;
}

const char *line_with(const char *text, const char *needle)
{
	static char line[LONGEST_LINE];
	const char *at = strstr(text, needle);

	if (!at) {
		fprintf(stderr, "%s\n", text);
		fail_msg("no '%s' in the text above", needle);
		return "";
	}
	while (at > text && at[-1] != '\n')
		at--;
	memmove(line, at, MW_MIN(strcspn(at, "\n"), sizeof(line) - 1));
	line[MW_MIN(strcspn(at, "\n"), sizeof(line) - 1)] = '\0';
	return line;
}
