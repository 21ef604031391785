#include "import/strace_queue.h"

#include "import/limits.h"

#define MOST_RECORDS 8192
#define MOST_TEXT_BYTES MW_MIB_BYTES(8)
#define KEPT_TEXT_BYTES 1024
/* A release takes microseconds, so only this many calls are looked at for a race with it. */
#define RACING_RECORDS 512

void mw_strace_queue_init(struct mw_strace_queue *queue)
{
	*queue = (struct mw_strace_queue){ 0 };
	TAILQ_INIT(&queue->records);
	TAILQ_INIT(&queue->spare);
}

static void free_records(struct mw_strace_record *record)
{
	while (record) {
		struct mw_strace_record *next = TAILQ_NEXT(record, link);

		free(record->text.text);
		free(record);
		record = next;
	}
}

void mw_strace_queue_clear(struct mw_strace_queue *queue)
{
	free_records(TAILQ_FIRST(&queue->records));
	free_records(TAILQ_FIRST(&queue->spare));
	mw_strace_queue_init(queue);
}

struct mw_strace_record *mw_strace_queue_add(struct mw_strace_queue *queue, struct mw_slice text)
{
	struct mw_strace_record *record = TAILQ_FIRST(&queue->spare);

	if (record)
		TAILQ_REMOVE(&queue->spare, record, link);
	else
		record = mw_alloc(1, sizeof(*record));
	record->call.kind = MW_STRACE_OTHER;
	record->tid = 0;
	record->stack = 0;
	record->waits = false;
	record->holder = NULL;
	record->text.len = 0;
	mw_chars_add(&record->text, text);
	TAILQ_INSERT_TAIL(&queue->records, record, link);
	queue->count++;
	queue->text_bytes += record->text.len;
	return record;
}

void mw_strace_queue_remove(struct mw_strace_queue *queue, struct mw_strace_record *record)
{
	if (record->holder)
		*record->holder = NULL;
	queue->count--;
	queue->text_bytes -= record->text.len;
	if (record->text.capacity > KEPT_TEXT_BYTES) {
		free(record->text.text);
		record->text = (struct mw_chars){ 0 };
	}
	TAILQ_REMOVE(&queue->records, record, link);
	TAILQ_INSERT_HEAD(&queue->spare, record, link);
}

bool mw_strace_queue_is_full(const struct mw_strace_queue *queue)
{
	return queue->count > MOST_RECORDS || queue->text_bytes > MOST_TEXT_BYTES;
}

void mw_strace_queue_mark(struct mw_strace_queue *queue, struct mw_strace_record **mark)
{
	*mark = mw_strace_queue_add(queue, mw_slice_of("", 0));
	(*mark)->waits = true;
	(*mark)->holder = mark;
}

static struct mw_strace_record *first_dependent(struct mw_strace_record *mark,
						struct mw_strace_record *record)
{
	struct mw_strace_record *later = TAILQ_NEXT(mark, link);

	if (record->call.kind == MW_STRACE_CLONE)
		return later;
	for (int i = 0; i < RACING_RECORDS && later != record; i++, later = TAILQ_NEXT(later, link))
		if (mw_strace_was_given_part_of(&later->call, &record->call))
			return later;
	return record;
}

void mw_strace_queue_settle(struct mw_strace_queue *queue, struct mw_strace_record *mark,
			    struct mw_strace_record *record)
{
	struct mw_strace_record *dependent = first_dependent(mark, record);

	if (dependent != record) {
		TAILQ_REMOVE(&queue->records, record, link);
		TAILQ_INSERT_BEFORE(dependent, record, link);
		record->time_ns = mark->time_ns;
	}
	mw_strace_queue_remove(queue, mark);
}
