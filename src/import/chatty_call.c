#include "import/chatty_call.h"

#include "import/heap_feed.h"
#include "import/limits.h"
#include "util/clock.h"

/* A wrong layout fits under half of the records; the margin lets a damaged one be named. */
#define FITTING_PERCENT 75
#define JUDGED_RECORDS 2048

static const struct mw_chatty_layout layouts[] = {
	{ "v2", 29, .ptr_at = 0, .size_at = 8, .extra_at = 16, .tid_at = 24, .function_at = 28 },
	{ "v3", 45, .ptr_at = 16, .size_at = 24, .extra_at = 32, .tid_at = 40, .function_at = 44,
	  .nanoseconds_at = 8 },
	{ "v1", 29, .ptr_at = 4, .size_at = 12, .extra_at = 20, .tid_at = 0, .function_at = 28,
	  .missing_codes = 1 },
};

static bool unused_fields_are_zero(const struct mw_chatty_call *call)
{
	switch (call->function) {
	case MW_CHATTY_THREAD_TERMINATION:
		return !call->ptr && !call->size && !call->extra;
	case MW_CHATTY_FREE:
		return !call->size && !call->extra;
	case MW_CHATTY_MALLOC:
	case MW_CHATTY_VALLOC:
	case MW_CHATTY_PVALLOC:
		return !call->extra;
	default:
		return true;
	}
}

bool mw_chatty_decode(const struct mw_chatty_layout *layout, const uint8_t *record,
		      struct mw_chatty_call *call)
{
	unsigned code = record[layout->function_at] + layout->missing_codes;
	uint64_t tid = mw_little_endian(record + layout->tid_at, sizeof(uint32_t));

	*call = (struct mw_chatty_call){
		.function = MW_MIN(code, MW_CHATTY_FUNCTION_COUNT),
		.tid = (int32_t)tid,
		.ptr = mw_little_endian(record + layout->ptr_at, sizeof(uint64_t)),
		.size = mw_little_endian(record + layout->size_at, sizeof(uint64_t)),
		.extra = mw_little_endian(record + layout->extra_at, sizeof(uint64_t)),
	};
	if (layout->nanoseconds_at &&
	    mw_little_endian(record + layout->nanoseconds_at, sizeof(uint64_t)) >= MW_SECOND)
		return false;
	return code != MW_CHATTY_UNINITIALIZED && code < MW_CHATTY_FUNCTION_COUNT && tid >= 1 &&
	       tid <= MW_LIMIT_TASK_ID && unused_fields_are_zero(call);
}

static size_t fitting_percent(const struct mw_chatty_layout *layout, struct mw_bytes head)
{
	size_t len = layout->record_bytes;
	size_t judged = 0;
	size_t fitting = 0;

	for (size_t at = 0; at + len <= head.len && judged < JUDGED_RECORDS; at += len) {
		struct mw_chatty_call call;

		if (mw_count_zeros((struct mw_bytes){ head.data + at, len }) == len)
			continue;
		judged++;
		fitting += mw_chatty_decode(layout, head.data + at, &call);
	}
	return judged ? fitting * 100 / judged : 0;
}

const struct mw_chatty_layout *mw_chatty_layout_of(struct mw_bytes head)
{
	const struct mw_chatty_layout *best = NULL;
	size_t best_percent = FITTING_PERCENT - 1;

	for (size_t i = 0; i < MW_COUNT(layouts); i++) {
		size_t percent = fitting_percent(&layouts[i], head);

		if (percent > best_percent) {
			best = &layouts[i];
			best_percent = percent;
		}
	}
	return best;
}

const struct mw_chatty_layout *mw_chatty_layout_of_padding(uint64_t file_bytes)
{
	for (size_t i = 0; i < MW_COUNT(layouts); i++)
		if (file_bytes % layouts[i].record_bytes == 0)
			return &layouts[i];
	return NULL;
}

/* Fields: p the pointer, s the size, n a number and o a pointer for `extra`, e an error code. */
static const struct text_form {
	const char *word, *fields;
	enum mw_chatty_function function;
} text_forms[] = {
	{ "m", "sp", MW_CHATTY_MALLOC },           { "f", "p", MW_CHATTY_FREE },
	{ "c", "nsp", MW_CHATTY_CALLOC },          { "r", "osp", MW_CHATTY_REALLOC },
	{ "ma", "nsp", MW_CHATTY_MEMALIGN },       { "ma", "sp", MW_CHATTY_MALLOC },
	{ "mm", "nsp", MW_CHATTY_MEMALIGN },       { "p_ma", "pnse", MW_CHATTY_POSIX_MEMALIGN },
	{ "v", "sp", MW_CHATTY_VALLOC },           { "pv", "sp", MW_CHATTY_PVALLOC },
	{ "a_m", "nsp", MW_CHATTY_ALIGNED_ALLOC },
};

static bool take_pointer(struct mw_slice *line, uint64_t *pointer)
{
	*pointer = 0;
	return mw_slice_take(line, "(nil)") ||
	       (mw_slice_take(line, "0x") && mw_slice_take_digits(line, 16, pointer));
}

static bool take_field(struct mw_slice *line, char field, struct mw_chatty_call *call)
{
	uint64_t status = 0;

	switch (field) {
	case 'p':
		return take_pointer(line, &call->ptr);
	case 'o':
		return take_pointer(line, &call->extra);
	case 's':
		return mw_slice_take_decimal(line, &call->size);
	case 'n':
		return mw_slice_take_decimal(line, &call->extra);
	default:
		mw_slice_take(line, "-");
		if (!mw_slice_take_decimal(line, &status))
			return false;
		if (status)
			call->ptr = 0;
		return true;
	}
}

static bool parse_fields(struct mw_slice line, const char *fields, struct mw_chatty_call *call)
{
	for (; *fields; fields++)
		if (!mw_slice_take_blanks(&line) || !take_field(&line, *fields, call))
			return false;
	return line.at == line.end;
}

/* `TID: `, `TIME TID ` or nothing. */
static bool take_thread(struct mw_slice *line, uint64_t *tid)
{
	if (!mw_slice_take_decimal(line, tid))
		return true;
	if (!mw_slice_take(line, ":")) {
		if (mw_slice_take(line, ".") && !mw_slice_take_decimal(line, tid))
			return false;
		if (!mw_slice_take_blanks(line) || !mw_slice_take_decimal(line, tid))
			return false;
	}
	return mw_slice_take_blanks(line) && *tid <= MW_LIMIT_TASK_ID;
}

bool mw_chatty_parse(struct mw_slice line, struct mw_chatty_call *call)
{
	uint64_t tid = MW_IMPORT_NO_PID;

	mw_slice_take_blanks(&line);
	if (!take_thread(&line, &tid))
		return false;

	struct mw_slice word = mw_slice_take_name(&line);

	for (size_t i = 0; i < MW_COUNT(text_forms); i++) {
		*call = (struct mw_chatty_call){ .function = text_forms[i].function,
						 .tid = (int32_t)tid };
		if (mw_slice_is(word, text_forms[i].word) &&
		    parse_fields(line, text_forms[i].fields, call))
			return true;
	}
	return false;
}
