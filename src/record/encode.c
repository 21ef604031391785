#include "record/encode.h"

#include <limits.h>
#include <string.h>

#include "core/amount.h"

/* A time, a template with every field, and its repeat; values and an origin's text come on top. */
#define MAX_EVENT_BYTES ((MW_FIELD_COUNT + 8) * MW_MAX_NUMBER_BYTES)
#define REPEAT_BYTES 2 /* Without its address. */

static size_t length_of(const char *text)
{
	return text ? strnlen(text, MW_MAX_TEXT_BYTES) : 0;
}

static uint8_t *put_text(uint8_t *at, const char *text)
{
	size_t len_bytes = length_of(text);

	at = mw_put_number(at, text ? len_bytes + 1 : 0);
	if (!text)
		return at;
	at = mempcpy(at, text, len_bytes);
	*at++ = '\0';
	return at;
}

static size_t most_bytes(const struct mw_event *event)
{
	return MAX_EVENT_BYTES + event->value_count * MW_MAX_NUMBER_BYTES +
	       (event->origin ? length_of(event->origin->text) : 0);
}

static uint8_t *put_event(uint8_t *at, const struct mw_event *event)
{
	uint64_t fields[MW_FIELD_COUNT] = {
		[MW_FIELD_PID] = (uint32_t)event->pid,
		[MW_FIELD_TID] = (uint32_t)event->tid,
		[MW_FIELD_STACK] = event->stack,
		[MW_FIELD_OP] = event->op,
		[MW_FIELD_FLAGS] = event->flags,
		[MW_FIELD_METRIC] = event->metric,
		[MW_FIELD_NAME] = event->name,
		[MW_FIELD_DETAIL] = event->detail,
		[MW_FIELD_PART] = event->part,
		[MW_FIELD_VALUE_COUNT] = MW_MIN(event->value_count, MW_MAX_RECORDED_VALUES),
		[MW_FIELD_ORIGIN] = event->origin ? event->origin->number + 1 : 0,
		[MW_FIELD_STRINGS] = mw_string_values_of(event),
	};
	uint64_t mask = 0;

	memcpy(&fields[MW_FIELD_WORD], event->word, sizeof(event->word));
	for (size_t i = 0; i < MW_FIELD_COUNT; i++)
		mask |= (uint64_t)(fields[i] != 0) << i;
	*at++ = event->kind;
	at = mw_put_number(at, mask);
	for (size_t i = 0; i < MW_FIELD_COUNT; i++)
		if (fields[i])
			at = mw_put_number(at, fields[i]);
	for (size_t i = 0; i < fields[MW_FIELD_VALUE_COUNT]; i++)
		at = mw_put_number(at, event->values[i]);
	return event->origin && fields[MW_FIELD_ORIGIN] ? put_text(at, event->origin->text) : at;
}

static inline uint8_t *put_time(struct mw_encoder *encoder, uint8_t *at, uint64_t time_ns)
{
	if (time_ns == encoder->time_ns)
		return at;
	*at++ = MW_TAG_TIME;
	at = mw_put_number(at, mw_zigzag(time_ns - encoder->time_ns));
	encoder->time_ns = time_ns;
	return at;
}

static __attribute__((noinline)) void
encode_whole(struct mw_encoder *encoder, const struct mw_event *event, struct mw_spool *spool)
{
	struct mw_event kept = *event;

	if (!encoder->addresses)
		kept.origin = NULL;

	uint8_t *at = put_time(encoder, mw_spool_reserve(spool, most_bytes(&kept)), event->time_ns);

	*at++ = MW_TAG_EVENT;
	mw_spool_commit(spool, put_event(at, &kept));
}

static inline uint64_t pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* The arena and the freeing thread matter only to the log, which needs addresses too. */
static inline uint64_t arena_of(const struct mw_encoder *encoder, const struct mw_event *event)
{
	return encoder->addresses ? event->block.arena : 0;
}

static inline uint64_t last_word_of(const struct mw_encoder *encoder, const struct mw_event *event)
{
	return encoder->addresses || event->kind == MW_EV_ALLOC ? event->block.old_size_bytes : 0;
}

static __attribute__((noinline)) uint8_t *put_template(const struct mw_encoder *encoder,
						       uint8_t *at, const struct mw_event *event,
						       size_t slot)
{
	struct mw_event kept = *event;

	kept.block.addr = 0;
	kept.block.arena = arena_of(encoder, event);
	kept.block.old_size_bytes = last_word_of(encoder, event);
	kept.value_count = 0;
	kept.origin = NULL;
	*at++ = MW_TAG_TEMPLATE;
	return put_event(mw_put_number(at, slot), &kept);
}

static inline size_t slot_of(const struct mw_template_key *key)
{
	const uint64_t *words = key->words;
	uint64_t hash = (words[0] ^ words[3] << 28 ^ words[5] << 12) * MW_GOLDEN_RATIO + words[1] +
			words[2] * 31 + words[7];

	return (size_t)((hash ^ hash >> 32) * MW_GOLDEN_RATIO >> (64 - MW_TEMPLATE_BITS));
}

static inline struct mw_template_key key_of(const struct mw_encoder *encoder,
					    const struct mw_event *event)
{
	return (struct mw_template_key){ {
		pair(event->flags,
		     event->kind | event->metric << CHAR_BIT | event->op << 2 * CHAR_BIT),
		pair(event->part, event->stack),
		pair((uint32_t)event->pid, (uint32_t)event->tid),
		event->block.size_bytes,
		event->block.weight_bytes,
		last_word_of(encoder, event),
		pair(event->name, event->detail),
		arena_of(encoder, event),
	} };
}

static inline bool is_same(const struct mw_template_key *one, const struct mw_template_key *other)
{
#pragma GCC unroll 8
	for (size_t i = 0; i < MW_COUNT(one->words); i++)
		if (one->words[i] != other->words[i])
			return false;
	return true;
}

static inline uint8_t *put_repeat(uint8_t *at, size_t slot)
{
	at[0] = (uint8_t)(MW_TAG_REPEAT | slot >> CHAR_BIT);
	at[1] = (uint8_t)slot;
	return at + REPEAT_BYTES;
}

static __attribute__((noinline)) void
encode_any(struct mw_encoder *encoder, const struct mw_event *event, struct mw_spool *spool)
{
	if (!mw_event_is_of_block(event) || (event->origin && encoder->addresses)) {
		encode_whole(encoder, event, spool);
		return;
	}

	const struct mw_template_key key = key_of(encoder, event);
	size_t slot = slot_of(&key);
	uint8_t *at = put_time(encoder, mw_spool_reserve(spool, MAX_EVENT_BYTES), event->time_ns);

	if (!is_same(&key, &encoder->keys[slot])) {
		encoder->keys[slot] = key;
		at = put_template(encoder, at, event, slot);
	}
	at = put_repeat(at, slot);
	if (encoder->addresses) {
		at = mw_put_number(at, mw_zigzag(event->block.addr - encoder->addr));
		encoder->addr = event->block.addr;
	}
	mw_spool_commit(spool, at);
}

/* The hot path is a bare repeat. It calls nothing, so that its key can stay in registers. */
void mw_encode_event(struct mw_encoder *encoder, const struct mw_event *event,
		     struct mw_spool *spool)
{
	if (mw_event_is_of_block(event) && !encoder->addresses &&
	    event->time_ns == encoder->time_ns && spool->end - spool->at >= REPEAT_BYTES) {
		const struct mw_template_key key = key_of(encoder, event);
		size_t slot = slot_of(&key);

		if (is_same(&key, &encoder->keys[slot])) {
			mw_spool_commit(spool, put_repeat(spool->at, slot));
			return;
		}
	}
	encode_any(encoder, event, spool);
}

void mw_append_number(struct mw_buffer *out, uint64_t number)
{
	MW_VEC_RESERVE(out, out->count + MW_MAX_NUMBER_BYTES);
	out->count = (size_t)(mw_put_number(out->items + out->count, number) - out->items);
}

void mw_append_text(struct mw_buffer *out, const char *text)
{
	MW_VEC_RESERVE(out, out->count + MW_MAX_NUMBER_BYTES + length_of(text) + 1);
	out->count = (size_t)(put_text(out->items + out->count, text) - out->items);
}

void mw_append_event(struct mw_buffer *out, const struct mw_event *event)
{
	MW_VEC_RESERVE(out, out->count + most_bytes(event));
	out->count = (size_t)(put_event(out->items + out->count, event) - out->items);
}
