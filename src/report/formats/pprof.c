#include "report/formats/pprof.h"

#include <string.h>

#include "query/shorten.h"
#include "report/formats/proto.h"
#include "util/text.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME_NS = 9,
	PROFILE_DURATION_NS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_INLINED = 10,
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYSTEM_NAME = 3,
	FUNCTION_FILE = 4
};

#define MOST_TYPES 4

struct sample_type {
	enum mw_moment at;
	bool objects;
};

struct pprof {
	struct mw_profile *profile;
	mw_message message;
	size_t string_count;
	struct mw_map mappings; /* Their ids, by module; a string's own id differs in a replay. */
	struct sample_type types[MOST_TYPES];
	size_t type_count;
};

/* Fields may come in any order, so a string is added to the table where it is used. */
static uint64_t add_string(struct pprof *pprof, const char *text)
{
	mw_proto_bytes(&pprof->message, PROFILE_STRING, text, strlen(text));
	return pprof->string_count++;
}

static uint64_t add_value_type(struct pprof *pprof, unsigned field, const char *name,
			       const char *unit)
{
	mw_message type = { 0 };
	uint64_t name_index = add_string(pprof, name);

	mw_proto_number(&type, TYPE_NAME, name_index);
	mw_proto_number(&type, TYPE_UNIT, add_string(pprof, unit));
	mw_proto_nest(&pprof->message, field, &type);
	return name_index;
}

/* What was not measured gets no sample type, rather than one full of zeros. */
static void add_types(struct pprof *pprof, enum mw_moment at)
{
	const struct mw_view *view = &pprof->profile->view;
	const struct mw_total *total = &pprof->profile->report.snapshot->totals[view->metric];
	bool ever = at == MW_AT_TOTAL;

	if (!total->has[at])
		return;
	if (mw_metric_has_blocks(view->metric) || view->metric == MW_MEMFILES ||
	    (ever && total->count)) {
		add_value_type(pprof, PROFILE_SAMPLE_TYPE, ever ? "alloc_objects" : "inuse_objects",
			       "count");
		pprof->types[pprof->type_count++] = (struct sample_type){ at, true };
	}

	uint64_t name = add_value_type(pprof, PROFILE_SAMPLE_TYPE,
				       ever ? "alloc_space" : "inuse_space", "bytes");

	pprof->types[pprof->type_count++] = (struct sample_type){ at, false };
	if (at == view->at)
		mw_proto_number(&pprof->message, PROFILE_DEFAULT_TYPE, name);
}

static bool starts_frame(const struct mw_profile *profile, size_t location)
{
	return !location || !profile->locations.items[location - 1].inlined;
}

static void add_sample(struct pprof *pprof, const struct mw_rows *rows, const struct mw_row *row)
{
	struct mw_profile *profile = pprof->profile;
	mw_message sample = { 0 };
	mw_message list = { 0 };

	mw_profile_trace(profile, rows, row, true);
	for (size_t i = 0; i < profile->path.count; i++) {
		size_t location = profile->path.items[i];

		if (i && !starts_frame(profile, location))
			continue;
		while (!starts_frame(profile, location))
			location--;
		mw_proto_varint(&list, location + 1);
	}
	mw_proto_nest(&sample, SAMPLE_LOCATIONS, &list);
	for (const struct sample_type *type = pprof->types; type < pprof->types + pprof->type_count;
	     type++)
		mw_proto_varint(&list, type->objects ? row->sum.count_at[type->at]
						     : (uint64_t)row->sum.at[type->at]);
	mw_proto_nest(&sample, SAMPLE_VALUES, &list);
	mw_proto_nest(&pprof->message, PROFILE_SAMPLE, &sample);
}

static void add_locations(struct pprof *pprof)
{
	const struct mw_profile *profile = pprof->profile;
	mw_message message = { 0 };

	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct mw_source_location *location = &profile->locations.items[i];
		const struct mw_map_slot *mapping = mw_map_find(
			&pprof->mappings, profile->functions.items[location->function].module);
		mw_message line = { 0 };

		if (starts_frame(profile, i)) {
			mw_proto_number(&message, LOCATION_ID, i + 1);
			mw_proto_number(&message, LOCATION_MAPPING, mapping ? mapping->number : 0);
			mw_proto_number(&message, LOCATION_ADDRESS, location->offset);
		}
		mw_proto_number(&line, LINE_FUNCTION, location->function + 1);
		mw_proto_number(&line, LINE_NUMBER, location->line);
		mw_proto_nest(&message, LOCATION_LINE, &line);
		if (!location->inlined)
			mw_proto_nest(&pprof->message, PROFILE_LOCATION, &message);
	}
}

/* pprof leaves a name alone if it differs from the system's; else it drops all in brackets. */
static void add_functions(struct pprof *pprof)
{
	for (size_t i = 0; i < pprof->profile->functions.count; i++) {
		const struct mw_profile_function *function = &pprof->profile->functions.items[i];
		MW_FREED char *name = function->is_code ? mw_shorten_function(function->name, false)
							: mw_strdup(function->name);
		mw_message message = { 0 };

		mw_proto_number(&message, FUNCTION_ID, i + 1);
		mw_proto_number(&message, FUNCTION_NAME, add_string(pprof, name));
		if (strcmp(name, function->name) != 0)
			mw_proto_number(&message, FUNCTION_SYSTEM_NAME,
					add_string(pprof, function->name));
		if (function->file)
			mw_proto_number(&message, FUNCTION_FILE, add_string(pprof, function->file));
		mw_proto_nest(&pprof->message, PROFILE_FUNCTION, &message);
	}
}

/* Addresses are those of the ELF file, so every module starts at 0. */
static void add_mapping(struct pprof *pprof, mw_string_id module)
{
	MW_FREED char *path =
		mw_text_printable(mw_stacks_string(pprof->profile->report.stacks, module));
	mw_message mapping = { 0 };
	uint64_t id = pprof->mappings.count + 1;

	mw_map_put(&pprof->mappings, module)->number = id;
	mw_proto_number(&mapping, MAPPING_ID, id);
	mw_proto_number(&mapping, MAPPING_LIMIT, INT64_MAX);
	mw_proto_number(&mapping, MAPPING_FILE, add_string(pprof, path));
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
		mw_proto_number(&mapping, field, true);
	mw_proto_nest(&pprof->message, PROFILE_MAPPING, &mapping);
}

/* Readers take the first for the program. */
static void add_mappings(struct pprof *pprof)
{
	const struct mw_profile *profile = pprof->profile;

	for (int libraries = 0; libraries < 2; libraries++) {
		for (size_t i = 0; i < profile->functions.count; i++) {
			const struct mw_profile_function *function = &profile->functions.items[i];

			if (function->module && function->in_library == libraries &&
			    !mw_map_find(&pprof->mappings, function->module))
				add_mapping(pprof, function->module);
		}
	}
}

static void add_facts(struct pprof *pprof, enum mw_moment in_use_at)
{
	const struct mw_snapshot *snapshot = pprof->profile->report.snapshot;
	struct mw_view view = pprof->profile->view;

	view.at = snapshot->totals[view.metric].has[in_use_at] ? in_use_at : view.at;

	MW_FREED char *subject = mw_profile_subject(pprof->profile);
	MW_FREED char *figure = mw_profile_figure(pprof->profile, &view);
	MW_FREED char *comment = mw_format("memwatch: %s of %s", figure, subject);

	add_value_type(pprof, PROFILE_PERIOD_TYPE, "space", "bytes");
	mw_proto_number(&pprof->message, PROFILE_COMMENT, add_string(pprof, comment));
	if (snapshot->part_count)
		mw_proto_number(&pprof->message, PROFILE_TIME_NS, snapshot->parts[0].wall_ns);
	if (snapshot->has_clock)
		mw_proto_number(&pprof->message, PROFILE_DURATION_NS, snapshot->time_ns);
}

void mw_export_pprof(struct mw_profile *profile)
{
	struct pprof pprof = { .profile = profile };
	enum mw_moment in_use_at = profile->view.at == MW_AT_TOTAL ? MW_AT_END : profile->view.at;

	MW_SCOPED(mw_rows) rows = mw_profile_rows(profile, &profile->view);

	add_string(&pprof, "");
	add_types(&pprof, MW_AT_TOTAL);
	add_types(&pprof, in_use_at);
	for (size_t i = 0; i < rows->count; i++)
		if (!mw_row_is_blank(&rows->items[i]))
			add_sample(&pprof, rows, &rows->items[i]);
	add_mappings(&pprof);
	add_locations(&pprof);
	add_functions(&pprof);
	add_facts(&pprof, in_use_at);
	mw_proto_write_gzip(&pprof.message, profile->report.layout.out);
	MW_VEC_FREE(&pprof.message);
	mw_map_clear(&pprof.mappings);
}
