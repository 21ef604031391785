#include "import/json.h"

#include <jansson.h>
#include <math.h>

#include "core/names.h"
#include "import/limits.h"
#include "import/text_file.h"
#include "util/clock.h"
#include "util/vec.h"

#define SCHEMA 1
#define REMEDY "make one with: memwatch -f json -o FILE -- COMMAND"
/* Sums and differences of figures must stay far from overflow. */
#define LARGEST_FIGURE (INT64_C(1) << 60)
#define LONGEST_SECONDS 4e9

struct reader {
	struct mw_input *stream;
	struct mw_stacks *stacks;
	struct mw_snapshot *snapshot;
	struct mw_error *error; /* The first. */
	const char *list;       /* Where the reading is, for messages. */
	size_t index;
	const json_t *totals;
	uint64_t magnitudes[MW_METRIC_COUNT];
};

static size_t read_some(void *buffer, size_t room_bytes, void *context)
{
	struct reader *reader = context;
	struct mw_bytes bytes;

	reader->error = mw_input_peek(reader->stream, 1, &bytes);
	if (!reader->error && mw_input_offset(reader->stream) > MW_MIB_BYTES(MW_LIMIT_JSON_MIB))
		reader->error =
			mw_error_new(0, "compare recordings instead", "%s is larger than %d MiB",
				     mw_input_name(reader->stream), MW_LIMIT_JSON_MIB);
	if (reader->error)
		return (size_t)-1;
	bytes.len = MW_MIN(bytes.len, room_bytes);
	memcpy(buffer, bytes.data, bytes.len);
	mw_input_skip(reader->stream, bytes.len);
	return bytes.len;
}

static void complain(struct reader *reader, const char *key, const char *problem)
{
	if (reader->error)
		return;

	MW_FREED char *place = reader->list
				       ? mw_format("%s[%zu].%s", reader->list, reader->index, key)
				       : mw_strdup(key);

	reader->error = mw_error_new(0, REMEDY, "%s is no report of memwatch's: %s %s",
				     mw_input_name(reader->stream), place, problem);
}

/* NULL if the key is absent or null, or (with a complaint) of another type. */
static json_t *member(struct reader *reader, const json_t *object, const char *key, json_type type)
{
	json_t *value = json_object_get(object, key);

	if (!value || json_is_null(value))
		return NULL;
	if (json_typeof(value) == type)
		return value;
	complain(reader, key, "has the wrong type");
	return NULL;
}

/* Tools that rewrite JSON may turn 4096 into 4096.0. */
static int64_t integer(struct reader *reader, const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	double number = json_number_value(value);

	if (fabs(number) >= (double)LARGEST_FIGURE) {
		complain(reader, key, "is out of range");
		return 0;
	}
	if (json_is_real(value) && number == floor(number))
		return (int64_t)number;
	return json_integer_value(member(reader, object, key, JSON_INTEGER));
}

static const char *text(struct reader *reader, const json_t *object, const char *key)
{
	return json_string_value(member(reader, object, key, JSON_STRING));
}

static mw_string_id string(struct reader *reader, const json_t *object, const char *key)
{
	return mw_stacks_add_string(reader->stacks, text(reader, object, key));
}

static uint64_t time_ns(const json_t *object, const char *key)
{
	double seconds = json_number_value(json_object_get(object, key));

	return seconds > 0 && seconds < LONGEST_SECONDS ? (uint64_t)(seconds * (double)MW_SECOND)
							: 0;
}

/* `count` if the name is none of them. */
static size_t index_of(const char *name, const char *const *names, size_t count)
{
	size_t i = 0;

	while (i < count && (!name || strcmp(name, names[i]) != 0))
		i++;
	return i;
}

static void read_command(struct reader *reader, const json_t *object, struct mw_command *command)
{
	const json_t *words = member(reader, object, "command", JSON_ARRAY);

	command->count = json_array_size(words);
	command->args = mw_alloc(command->count, sizeof(*command->args));
	for (size_t i = 0; i < command->count; i++) {
		const char *word = json_string_value(json_array_get(words, i));

		command->args[i] = mw_stacks_add_string(reader->stacks, word ? word : "");
	}
}

static struct mw_exit read_exit(struct reader *reader, const json_t *object)
{
	const json_t *exit = member(reader, object, "exit", JSON_OBJECT);

	return (struct mw_exit){ exit != NULL, (int)(integer(reader, exit, "status") & UINT8_MAX),
				 (int)(integer(reader, exit, "signal") & UINT8_MAX) };
}

static void read_totals(struct reader *reader, const json_t *object, struct mw_total *totals)
{
	const json_t *all = member(reader, object, "totals", JSON_OBJECT);

	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++) {
		const json_t *figures = member(reader, all, mw_metric_names[metric], JSON_OBJECT);
		struct mw_total *total = &totals[metric];

		for (size_t at = 0; at < MW_MOMENT_COUNT; at++) {
			total->has[at] =
				json_is_number(json_object_get(figures, mw_moment_names[at]));
			total->at[at] = integer(reader, figures, mw_moment_names[at]);
		}
		total->estimate = json_is_true(json_object_get(figures, "estimate"));
		total->at_tree_peak = integer(reader, figures, "at_tree_peak");
		total->peak_ns = time_ns(figures, "peak_seconds");
		total->count = (uint64_t)integer(reader, figures, "count");
		total->limit_bytes = integer(reader, figures, "limit");
	}
}

static void read_process(struct reader *reader, const json_t *object)
{
	struct mw_process *process =
		&reader->snapshot->processes[reader->snapshot->process_count++];

	process->pid = (int32_t)(integer(reader, object, "pid") & INT32_MAX);
	process->parent = (int32_t)(integer(reader, object, "parent") & INT32_MAX);
	process->exit = read_exit(reader, object);
	read_command(reader, object, &process->command);
	read_totals(reader, object, process->totals);
}

static bool is_bracketed(const char *name)
{
	return name && name[0] == '[' && name[strlen(name) - 1] == ']';
}

/* Reads the frame at *at with the calls inlined in it, which come first. */
static mw_frame_id read_frame(struct reader *reader, const json_t *entries, size_t *at)
{
	MW_VEC(struct mw_symbol) symbols = { 0 };
	const json_t *entry = NULL;

	do {
		entry = json_array_get(entries, (*at)++);
		if (!json_is_object(entry))
			complain(reader, "stack", "holds something that is no frame");
		MW_VEC_PUSH(&symbols,
			    (struct mw_symbol){
				    text(reader, entry, "function"), text(reader, entry, "file"),
				    (uint32_t)(integer(reader, entry, "line") & UINT32_MAX) });
	} while (json_is_true(json_object_get(entry, "inlined")) &&
		 *at < json_array_size(entries) && symbols.count < MW_MAX_INLINED);

	const json_t *offset = json_object_get(entry, "offset");
	struct mw_frame frame = { .module = string(reader, entry, "module"),
				  .has_offset = json_is_number(offset),
				  .is_allocator = json_is_true(json_object_get(entry, "allocator")),
				  .offset = (uint64_t)(json_is_integer(offset)
							       ? json_integer_value(offset)
							       : integer(reader, entry, "offset")),
				  .symbols = symbols.items,
				  .symbol_count = (uint32_t)symbols.count };
	mw_frame_id id = mw_stacks_add_frame(reader->stacks, &frame);

	MW_VEC_FREE(&symbols);
	return id;
}

/* 0 if the object has no frames. */
static mw_stack_id read_stack(struct reader *reader, const json_t *object)
{
	const json_t *entries = member(reader, object, "stack", JSON_ARRAY);
	const json_t *first = json_array_get(entries, 0);
	size_t count = json_array_size(entries);
	const char *name = text(reader, first, "function");

	if (count == 1 && is_bracketed(name) && !text(reader, first, "module"))
		return mw_stacks_add_label(reader->stacks, name);

	MW_FREED mw_frame_id *frames = mw_alloc(count, sizeof(*frames));
	struct mw_stack stack = { .frames = frames, .text = string(reader, object, "text") };

	for (size_t at = 0; at < count;)
		frames[stack.depth++] = read_frame(reader, entries, &at);
	return count ? mw_stacks_add(reader->stacks, &stack) : 0;
}

static void add_magnitude(struct reader *reader, enum mw_metric metric, int64_t figure)
{
	uint64_t *sum = &reader->magnitudes[metric];

	*sum += (uint64_t)(figure < 0 ? -figure : figure);
	if (*sum > LARGEST_FIGURE)
		complain(reader, "its figures", "add up to more than any machine holds");
}

static void read_site(struct reader *reader, const json_t *object)
{
	const char *metric = text(reader, object, "metric");
	struct mw_site site = { .metric = index_of(metric, mw_metric_names, MW_METRIC_COUNT),
				.stack = read_stack(reader, object),
				.detail = string(reader, object, "detail"),
				.process = MW_NO_PROCESS };

	if (!metric || !json_object_get(reader->totals, metric))
		complain(reader, "metric", "is none of those in totals");
	if (site.metric == MW_METRIC_COUNT) /* One that a later version measures. */
		return;
	if (!site.stack) {
		const char *key = json_string_value(json_object_get(object, "key"));

		site.stack = mw_stacks_add_label(reader->stacks, key ? key : MW_LABEL_NO_STACK);
	}
	if (!site.detail)
		site.detail = string(reader, json_array_get(json_object_get(object, "stack"), 0),
				     "detail");
	for (size_t at = 0; at < MW_MOMENT_COUNT; at++) {
		site.at[at] = integer(reader, object, mw_moment_names[at]);
		add_magnitude(reader, site.metric, site.at[at]);
	}
	site.count_at[MW_AT_TOTAL] = (uint64_t)integer(reader, object, "count");
	site.min_size_bytes = (uint64_t)integer(reader, object, "min_size");
	site.max_size_bytes = (uint64_t)integer(reader, object, "max_size");
	reader->snapshot->sites[reader->snapshot->site_count++] = site;
}

static void read_finding(struct reader *reader, const json_t *object)
{
	struct mw_snapshot *snapshot = reader->snapshot;
	struct mw_saved_finding finding = {
		.kind = string(reader, object, "kind"),
		.text = string(reader, object, "text"),
		.remedy = string(reader, object, "remedy"),
		.stack = read_stack(reader, object),
		.pid = (int32_t)(integer(reader, object, "pid") & INT32_MAX),
		.bytes = integer(reader, object, "bytes"),
		.count = (uint64_t)integer(reader, object, "count"),
		.is_failure = json_is_true(json_object_get(object, "failure")),
	};

	if (finding.kind && finding.text && finding.remedy)
		snapshot->saved_findings[snapshot->saved_finding_count++] = finding;
}

static void read_warning(struct reader *reader, const json_t *object)
{
	struct mw_warning warning = { .kind = string(reader, object, "kind"),
				      .text = string(reader, object, "text"),
				      .stack = read_stack(reader, object),
				      .count = (uint64_t)integer(reader, object, "count") };

	warning.count = MW_MAX(warning.count, 1);
	if (warning.kind && warning.text)
		reader->snapshot->warnings[reader->snapshot->warning_count++] = warning;
}

static size_t length_of(const json_t *root, const char *key)
{
	return json_array_size(json_object_get(root, key));
}

static void read_list(struct reader *reader, const json_t *root, const char *key,
		      void (*read_item)(struct reader *, const json_t *))
{
	const json_t *items = member(reader, root, key, JSON_ARRAY);

	reader->list = key;
	for (reader->index = 0; reader->index < json_array_size(items) && !reader->error;
	     reader->index++)
		read_item(reader, json_array_get(items, reader->index));
	reader->list = NULL;
}

static void read_report(struct reader *reader, const json_t *root)
{
	struct mw_snapshot *snapshot = reader->snapshot;
	size_t source = index_of(text(reader, root, "source"), mw_source_names, MW_SOURCE_COUNT);
	int64_t schema = integer(reader, root, "schema");

	if (schema > SCHEMA && !reader->error)
		reader->error =
			mw_error_new(0, "read it with a newer memwatch",
				     "%s has schema %jd, and this memwatch knows only schema %d",
				     mw_input_name(reader->stream), (intmax_t)schema, SCHEMA);
	if (schema < SCHEMA)
		complain(reader, "schema", "is missing");
	reader->totals = member(reader, root, "totals", JSON_OBJECT);
	if (!reader->totals)
		complain(reader, "totals", "is missing");
	snapshot->source = source < MW_SOURCE_COUNT ? source : MW_SOURCE_RUN;
	snapshot->host = string(reader, root, "host");
	snapshot->ended = true;
	snapshot->is_saved_report = true;
	snapshot->has_clock = json_is_number(json_object_get(root, "seconds"));
	snapshot->time_ns = time_ns(root, "seconds");
	snapshot->exit = read_exit(reader, root);
	read_command(reader, root, &snapshot->command);
	read_totals(reader, root, snapshot->totals);
	snapshot->parts = mw_alloc(1, sizeof(*snapshot->parts));
	snapshot->parts[snapshot->part_count++] =
		(struct mw_part){ .source = snapshot->source, .host = snapshot->host };
	snapshot->processes = mw_alloc(length_of(root, "processes"), sizeof(*snapshot->processes));
	snapshot->sites = mw_alloc(length_of(root, "sites"), sizeof(*snapshot->sites));
	snapshot->warnings = mw_alloc(length_of(root, "warnings"), sizeof(*snapshot->warnings));
	snapshot->saved_findings =
		mw_alloc(length_of(root, "findings"), sizeof(*snapshot->saved_findings));
	read_list(reader, root, "findings", read_finding);
	read_list(reader, root, "processes", read_process);
	read_list(reader, root, "sites", read_site);
	read_list(reader, root, "warnings", read_warning);
}

static json_t *load(struct reader *reader)
{
	static const char mark[] = MW_BYTE_ORDER_MARK;
	struct mw_bytes head;
	json_error_t fault;

	reader->error = mw_input_peek(reader->stream, strlen(mark), &head);
	if (reader->error)
		return NULL;
	if (mw_slice_starts(mw_slice_of((const char *)head.data, head.len), mark))
		mw_input_skip(reader->stream, strlen(mark));

	json_t *root = json_load_callback(read_some, reader, 0, &fault);

	if (!root && !reader->error)
		reader->error = mw_error_new(0, REMEDY, "%s: line %d is not JSON: %s",
					     mw_input_name(reader->stream), fault.line, fault.text);
	return root;
}

struct mw_error *mw_json_report_read(struct mw_input *stream, struct mw_stacks *stacks,
				     struct mw_snapshot **snapshot)
{
	struct reader reader = { .stream = stream, .stacks = stacks };
	json_t *root = load(&reader);

	if (!reader.error) {
		reader.snapshot = mw_alloc(1, sizeof(*reader.snapshot));
		read_report(&reader, root);
	}
	json_decref(root);
	if (reader.error)
		mw_snapshot_free(reader.snapshot);
	else
		*snapshot = reader.snapshot;
	return reader.error;
}
