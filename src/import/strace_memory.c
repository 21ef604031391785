#include "import/strace_memory.h"

#include "import/limits.h"

/* With execve traced, a smaller jump of the break means that lines were filtered out. */
#define JUMP_BYTES MW_MIB_BYTES(1024)

struct mw_strace_space *mw_strace_space_new(const struct mw_strace_space *from)
{
	struct mw_strace_space *space = mw_alloc(1, sizeof(*space));

	space->users = 1;
	if (!from)
		return space;
	space->first_break = from->first_break;
	space->current_break = from->current_break;
	MW_MAP_FOREACH (slot, &from->attached_bytes)
		mw_map_put(&space->attached_bytes, slot->key)->number = slot->number;
	return space;
}

void mw_strace_space_leave(struct mw_strace_space *space)
{
	if (!space || --space->users)
		return;
	mw_map_clear(&space->attached_bytes);
	free(space);
}

void mw_strace_memory_init(struct mw_strace_memory *memory, const struct mw_feed *feed,
			   struct mw_strace_gaps *gaps)
{
	*memory = (struct mw_strace_memory){
		.feed = feed,
		.gaps = gaps,
		.no_stack = mw_stacks_add_label(feed->stacks, MW_LABEL_NO_STACK),
		.heap = mw_stacks_add_string(feed->stacks, "[heap]"),
		.segment = mw_stacks_add_string(feed->stacks, "[shm]"),
	};
}

void mw_strace_memory_clear(struct mw_strace_memory *memory)
{
	mw_map_clear(&memory->segment_bytes);
}

static uint64_t page_up(const struct mw_strace_memory *memory, uint64_t bytes)
{
	return (bytes + memory->gaps->page_bytes - 1) & ~(memory->gaps->page_bytes - 1);
}

static void put_range(const struct mw_strace_memory *memory, struct mw_event *event,
		      enum mw_event_kind kind, uint64_t addr, uint64_t len_bytes)
{
	event->kind = kind;
	event->range.addr = addr & ~(memory->gaps->page_bytes - 1);
	event->range.len_bytes = page_up(memory, len_bytes);
	if (kind != MW_EV_MAP && kind != MW_EV_REMAP)
		event->stack = 0;
	mw_sink_put(memory->feed->sink, event);
}

bool mw_strace_memory_is_new(const struct mw_strace_memory *memory,
			     const struct mw_strace_space *space, const struct mw_strace_call *call)
{
	uint64_t known = space->current_break;

	if (call->kind != MW_STRACE_BRK || call->outcome != MW_STRACE_SUCCEEDED || call->addr ||
	    !known || call->result == known)
		return false;
	return !memory->gaps->call_counts[MW_STRACE_EXEC] ||
	       MW_MAX(known, call->result) - MW_MIN(known, call->result) > JUMP_BYTES;
}

/* A refused brk returns the old break, so the result alone says what happened. */
static void move_break(const struct mw_strace_memory *memory, struct mw_strace_space *space,
		       uint64_t result, struct mw_event *event)
{
	if (!space->first_break)
		space->first_break = space->current_break = result;

	uint64_t old = page_up(memory, MW_MAX(space->current_break, space->first_break));
	uint64_t new = page_up(memory, MW_MAX(result, space->first_break));

	space->current_break = result;
	if (new > old) {
		event->flags = MW_F_READ | MW_F_WRITE | MW_F_BRK;
		event->detail = memory->heap;
		put_range(memory, event, MW_EV_MAP, old, new - old);
	} else {
		put_range(memory, event, MW_EV_UNMAP, new, old - new);
	}
}

static mw_string_id file_of(const struct mw_strace_memory *memory,
			    const struct mw_strace_record *record)
{
	struct mw_slice text = mw_chars_slice(&record->text);

	if (!record->call.detail_at)
		return 0;
	text.at += record->call.detail_at;

	MW_FREED char *path = mw_strace_take_escaped(&text, "<>");

	return mw_stacks_add_string(memory->feed->stacks, path);
}

static void attach_segment(const struct mw_strace_memory *memory, struct mw_strace_space *space,
			   const struct mw_strace_call *call, struct mw_event *event)
{
	const struct mw_map_slot *size = mw_map_find(&memory->segment_bytes, call->addr);

	if (!size) {
		memory->gaps->unsized_segments++;
		return;
	}
	mw_map_put(&space->attached_bytes, call->result)->number = size->number;
	event->detail = memory->segment;
	put_range(memory, event, MW_EV_MAP, call->result, size->number);
}

static void detach_segment(const struct mw_strace_memory *memory, struct mw_strace_space *space,
			   uint64_t addr, struct mw_event *event)
{
	const struct mw_map_slot *size = mw_map_find(&space->attached_bytes, addr);

	put_range(memory, event, MW_EV_UNMAP, addr, size ? size->number : 0);
	mw_map_remove(&space->attached_bytes, addr);
}

/* Whoever opens a segment that exists may ask for less than it has. */
static void note_segment(struct mw_strace_memory *memory, uint64_t id, uint64_t len_bytes)
{
	if (len_bytes) {
		struct mw_map_slot *size = mw_map_put(&memory->segment_bytes, id);

		size->number = MW_MAX(size->number, len_bytes);
	}
}

static void put_failure(const struct mw_strace_memory *memory, struct mw_event *event)
{
	static const uint8_t kinds[MW_OP_COUNT] = {
		[MW_OP_MMAP] = MW_EV_MAP,     [MW_OP_MUNMAP] = MW_EV_UNMAP,
		[MW_OP_MREMAP] = MW_EV_REMAP, [MW_OP_MPROTECT] = MW_EV_PROTECT,
		[MW_OP_BRK] = MW_EV_MAP,      [MW_OP_SHMAT] = MW_EV_MAP,
		[MW_OP_SHMDT] = MW_EV_UNMAP,
	};

	event->flags = MW_F_FAILED;
	if (event->op)
		put_range(memory, event, kinds[event->op], 0, 0);
}

void mw_strace_memory_apply(struct mw_strace_memory *memory, struct mw_strace_space *space,
			    const struct mw_strace_record *record, struct mw_event *event)
{
	static const uint8_t ops[MW_STRACE_KIND_COUNT] = {
		[MW_STRACE_MMAP] = MW_OP_MMAP,     [MW_STRACE_MUNMAP] = MW_OP_MUNMAP,
		[MW_STRACE_MREMAP] = MW_OP_MREMAP, [MW_STRACE_MPROTECT] = MW_OP_MPROTECT,
		[MW_STRACE_BRK] = MW_OP_BRK,       [MW_STRACE_SHMAT] = MW_OP_SHMAT,
		[MW_STRACE_SHMDT] = MW_OP_SHMDT,
	};
	const struct mw_strace_call *call = &record->call;

	event->op = ops[call->kind];
	event->flags = call->flags;
	event->stack = record->stack ? record->stack : memory->no_stack;
	if (call->outcome == MW_STRACE_FAILED)
		put_failure(memory, event);
	memory->gaps->unsized_segments +=
		call->kind == MW_STRACE_SHMAT && call->outcome == MW_STRACE_UNKNOWN;
	if (call->outcome != MW_STRACE_SUCCEEDED)
		return;
	switch (call->kind) {
	case MW_STRACE_MMAP:
		event->detail = file_of(memory, record);
		put_range(memory, event, MW_EV_MAP, call->result, call->len_bytes);
		break;
	case MW_STRACE_MUNMAP:
		put_range(memory, event, MW_EV_UNMAP, call->addr, call->len_bytes);
		break;
	case MW_STRACE_MREMAP:
		event->range.old_addr = call->addr;
		event->range.old_len_bytes = page_up(memory, call->len_bytes);
		put_range(memory, event, MW_EV_REMAP, call->result, call->new_len_bytes);
		break;
	case MW_STRACE_MPROTECT:
		put_range(memory, event, MW_EV_PROTECT, call->addr, call->len_bytes);
		break;
	case MW_STRACE_BRK:
		move_break(memory, space, call->result, event);
		break;
	case MW_STRACE_SHMGET:
		note_segment(memory, call->result, call->len_bytes);
		break;
	case MW_STRACE_SHMCTL:
		note_segment(memory, call->addr, call->len_bytes);
		break;
	case MW_STRACE_SHMAT:
		attach_segment(memory, space, call, event);
		break;
	case MW_STRACE_SHMDT:
		detach_segment(memory, space, call->addr, event);
		break;
	default:
		break;
	}
}
