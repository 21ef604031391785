/*
 * The chain of frames is hashed at every call. Only a stack that no slot holds is sent, as what
 * differs from the last, and a frame's names only when no slot holds those. Names are copied while
 * their frame is alive, so the tracer reads nothing and no thread waits for it.
 */
#include "agent/python.h"

#include "agent/stack_cache.h"
#include "runtimes/python/lines.h"
#include "runtimes/python/text.h"

#define WORD sizeof(uint64_t)

static __attribute__((noinline)) bool is_all_readable(uint64_t addr, uint64_t len_bytes)
{
	for (uint64_t page = addr & -MW_MIN_PAGE_BYTES; page < addr + len_bytes;
	     page += MW_MIN_PAGE_BYTES)
		if (!mw_is_readable(page))
			return false;
	return addr + len_bytes > addr;
}

/*
 * A signal handler, or a hook inside the interpreter, can meet a link that has not been set. So no
 * pointer is followed into a page that the kernel has not vouched for. The context is the memo.
 */
MW_INLINE const uint8_t *view(void *context, uint64_t addr, uint64_t len_bytes)
{
	/* For up to two pages, the sum of the first and the last tells both. */
	const uint64_t pages =
		addr / MW_MIN_PAGE_BYTES + (addr + len_bytes - 1) / MW_MIN_PAGE_BYTES + 1;
	uint64_t *known = &((struct mw_python_memo *)context)->pages[pages % MW_PYTHON_PAGES];

	if (MW_UNLIKELY(*known != pages || len_bytes > MW_MIN_PAGE_BYTES)) {
		if (!is_all_readable(addr, len_bytes))
			return NULL;
		*known = len_bytes > MW_MIN_PAGE_BYTES ? 0 : pages;
	}
	return (const uint8_t *)addr; /* NOLINT(performance-no-int-to-ptr): its own memory. */
}

/* A thread's key may lead to a state that another thread has deleted, in a page that has gone. */
static __attribute__((noinline)) void forget_pages(struct mw_python_memo *memo, uint32_t unmappings)
{
	for (uint32_t i = 0; i < MW_PYTHON_PAGES; i++)
		MW_STORE(memo->pages[i], 0, RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	memo->unmappings = unmappings;
}

MW_INLINE uint32_t most_frames(void)
{
	return mw_control.depth < MW_PYTHON_FRAMES ? mw_control.depth : MW_PYTHON_FRAMES;
}

/* Starting */

/* Once Python has been finalised its library may be unloaded, and a sampler may miss the first. */
MW_INLINE bool is_loaded(const struct mw_shared_memory *shared)
{
	const struct mw_python_control *control = &mw_control.python;

	if (MW_UNLIKELY(!(MW_LOAD(shared->tracer, RELAXED) & FUTEX_TID_MASK)))
		return false;
	return MW_LIKELY(!control->is_finalizing && !mw_control.sample_bytes) ||
	       mw_is_readable(control->python.runtime);
}

MW_INLINE uint64_t runtime_word(struct mw_python_memo *memo, unsigned offset)
{
	return mw_python_view_word(view, memo, mw_control.python.python.runtime + offset);
}

static __attribute__((noinline)) void report_start(struct mw_shared_memory *shared,
						   struct mw_thread_ring *ring)
{
	const struct mw_python_layout *layout = &mw_control.python.python.layout;

	if (is_loaded(shared) && runtime_word(&ring->python, layout->runtime.interpreters) &&
	    mw_ring_put(shared, ring, 0, mw_tag(MW_RECORD_STACK, MW_STACK_PYTHON_STARTED, 0), NULL,
			0))
		mw_ring_wait(shared, ring, ring->mask + 1);
}

void mw_python_watch_start(struct mw_agent_thread *thread)
{
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);
	struct mw_thread_ring *ring =
		mw_ring_open(shared, thread, (uintptr_t)__builtin_frame_address(0));

	if (!ring)
		return;
	report_start(shared, ring);
	mw_ring_close(ring);
}

/* Hashing */

/* Finalisation frees the states of the other threads under their feet. It leaves their frames. */
MW_INLINE bool is_freed(struct mw_python_memo *memo, uint64_t state)
{
	const uint64_t finalizing =
		runtime_word(memo, mw_control.python.python.layout.runtime.finalizing);

	if (MW_UNLIKELY(mw_control.python.is_finalizing != (finalizing != 0))) {
		mw_control.python.is_finalizing = finalizing != 0;
		/* It is being initialised again, which may reset the tables of its allocator. */
		if (!finalizing)
			MW_STORE(mw_control.python.is_awaited, true, RELAXED);
	}
	return finalizing && finalizing != state;
}

/* Tells a call from every other, also from those of an earlier code object at that address. */
MW_INLINE uint64_t call_key(const struct mw_shared_memory *shared, uint64_t code, uint64_t position)
{
	const uint64_t version =
		MW_LOAD(shared->code_versions[mw_code_version_index(code)], RELAXED);

	return (code ^ version << 32) * MW_SPREAD + position;
}

/*
 * This is where the time goes, so it takes every version's frames alike: an entry frame counts as a
 * call, and a position of 32 bits comes with its neighbour. Most frames share a page with the last.
 */
MW_INLINE uint64_t hash_chain(const struct mw_shared_memory *shared, struct mw_python_memo *memo,
			      const struct mw_python_layout *layout, uint64_t addr)
{
	const uint64_t code = layout->frame.code;
	const uint64_t position = layout->frame.position;
	const uint64_t previous = layout->frame.previous;
	const uint64_t last_in_page = MW_MIN_PAGE_BYTES - layout->frame.bytes;
	uint32_t left = 2 * most_frames(); /* An entry frame comes with at least one other. */
	uint64_t hash = 0;

	while (addr && left && view(memo, addr, layout->frame.bytes)) {
		const uint64_t page = addr & -MW_MIN_PAGE_BYTES;

		do {
			hash = mw_hash_step(hash, call_key(shared, mw_peek(addr + code),
							   mw_peek(addr + position)));
			addr = mw_peek(addr + previous);
		} while (--left && addr - page <= last_in_page);
	}
	return hash;
}

struct mw_python_stack mw_python_find_stack(struct mw_shared_memory *shared,
					    struct mw_thread_ring *ring)
{
	const struct mw_python_control *control = &mw_control.python;
	const struct mw_python_layout *layout = &control->python.layout;
	struct mw_python_memo *memo = &ring->python;
	const struct mw_python_stack none = { 0 };
	const uint32_t unmappings = MW_LOAD(shared->unmappings, RELAXED);

	if (MW_UNLIKELY(memo->unmappings != unmappings))
		forget_pages(memo, unmappings);
	if (MW_UNLIKELY(MW_LOAD(control->is_awaited, RELAXED)))
		report_start(shared, ring);

	const uint64_t getter = MW_LOAD(control->get_state, ACQUIRE);

	if (!getter || !is_loaded(shared))
		return none;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it only reads a key of pthreads. */
	const uint64_t state = ((uint64_t(*)(void))getter)();

	if (is_freed(memo, state) || !state)
		return none;

	const uint64_t top = mw_python_top_frame(layout, view, memo, state);

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (is_freed(memo, state))
		return none;
	return (struct mw_python_stack){ state, hash_chain(shared, memo, layout, top) };
}

/* Sending */

/* Returns the index of the word after it. */
static uint32_t put_text(struct mw_thread_ring *ring, uint32_t index, struct mw_python_text text)
{
	for (uint32_t at = 0; at < text.len_bytes; at += WORD) {
		uint64_t word = 0;

		if (text.len_bytes - at >= WORD)
			word = mw_python_word(text.data, at);
		else
			for (uint32_t i = text.len_bytes; i-- > at;)
				word = word << 8 | text.data[i];
		*mw_ring_word(ring, index++) = word;
	}
	return index;
}

static const uint8_t *view_rarely(void *context, uint64_t addr, uint64_t len_bytes)
{
	return view(context, addr, len_bytes);
}

/* A frame that Python would not show gets no names. */
static bool send_call(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
		      const struct mw_python_frame *frame, uint32_t slot)
{
	const struct mw_python *python = &mw_control.python.python;
	const struct mw_python_layout *layout = &python->layout;
	struct mw_python_memo *memo = &ring->python;
	struct mw_python_text name = { 0 };
	struct mw_python_text file = { 0 };
	struct mw_python_code code;
	int64_t offset = 0;
	uint64_t line = 0;

	if (mw_python_view_code(python, view_rarely, memo, frame->code, &code) &&
	    mw_python_frame_offset(layout, view_rarely, memo, frame, &code, &offset)) {
		name = mw_python_view_text(layout, view_rarely, memo, code.name);
		file = mw_python_view_text(layout, view_rarely, memo, code.file);
		line = mw_python_line(
			layout, mw_python_view_lines(layout, view_rarely, memo, &code), offset);
	}

	const uint32_t words = MW_RECORD_WORDS + (uint32_t)mw_even(mw_words_of(name.len_bytes) +
								   mw_words_of(file.len_bytes));

	if (!mw_ring_reserve(shared, ring, words))
		return false;
	put_text(ring, put_text(ring, MW_RECORD_WORDS, name), file);
	mw_ring_publish(ring,
			line | (uint64_t)name.char_bytes << MW_CALL_NAME_WIDTH_SHIFT |
				(uint64_t)file.char_bytes << MW_CALL_FILE_WIDTH_SHIFT,
			mw_tag_with_slot(MW_RECORD_STACK, MW_STACK_CALL, slot,
					 name.len_bytes << MW_TAG_KEPT_SHIFT | file.len_bytes),
			words);
	return true;
}

MW_INLINE uint32_t call_slot(uint64_t key)
{
	return (uint32_t)(key * MW_SPREAD >> (64 - MW_CALL_BITS));
}

/* Sends the memo's links from link_count up to `end`. */
static bool send_links(struct mw_shared_memory *shared, struct mw_thread_ring *ring, uint32_t end)
{
	struct mw_python_memo *memo = &ring->python;
	const uint32_t kept = memo->link_count;
	const uint32_t count = end > kept ? end - kept : 0;
	const uint32_t words = MW_RECORD_WORDS + (uint32_t)mw_even(count);

	if (!mw_ring_reserve(shared, ring, words))
		return false;
	for (uint32_t i = 0; i < count; i++)
		*mw_ring_word(ring, MW_RECORD_WORDS + i) = memo->links[kept + i].place
								   << MW_LINK_PLACE_SHIFT |
							   call_slot(memo->links[kept + i].key);
	mw_ring_publish(ring, 0,
			mw_tag_with_slot(MW_RECORD_STACK, MW_STACK_CHAIN, 0,
					 kept << MW_TAG_KEPT_SHIFT | count),
			words);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	memo->link_count = kept + count;
	return true;
}

/* The call for link `index`. The slot may be that of an outer one, so those go first. */
static bool name_link(struct mw_shared_memory *shared, struct mw_thread_ring *ring, uint32_t index,
		      const struct mw_python_frame *frame)
{
	struct mw_python_memo *memo = &ring->python;
	const uint64_t key = memo->links[index].key;
	const uint32_t slot = call_slot(key);

	if (memo->calls[slot] == key)
		return true;
	memo->calls[slot] = 0; /* In case a signal handler jumps out of here. */
	if ((memo->link_count < index && !send_links(shared, ring, index)) ||
	    !send_call(shared, ring, frame, slot))
		return false;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	memo->calls[slot] = key;
	return true;
}

/* One more than the native frames outside the anchor's, of which *outer are known. */
MW_INLINE uint64_t place_among(const struct mw_last_stack *last, uint64_t anchor, uint32_t *outer)
{
	while (anchor && *outer < last->count && last->frames[*outer].sp > anchor)
		++*outer;
	return anchor ? *outer + 1 : 0;
}

bool mw_python_send_chain(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
			  uint64_t state, bool is_unwound)
{
	const struct mw_python_layout *layout = &mw_control.python.python.layout;
	struct mw_python_memo *memo = &ring->python;
	const uint64_t top = mw_python_top_frame(layout, view, memo, state);
	const uint32_t count = is_freed(memo, state)
				       ? 0
				       : (uint32_t)mw_python_chain(layout, view, memo, state, top,
								   memo->frames, most_frames());
	uint32_t outer = 0;

	if (memo->link_count > count)
		memo->link_count = count;
	for (uint32_t i = 0; i < count; i++) {
		const struct mw_python_frame *frame = &memo->frames[count - 1 - i];
		const struct mw_python_link link = {
			call_key(shared, frame->code, frame->position),
			is_unwound ? place_among(&ring->last, frame->anchor, &outer)
				   : frame->anchor,
		};

		if (i < memo->link_count) {
			if (memo->links[i].key == link.key && memo->links[i].place == link.place)
				continue;
			memo->link_count = i;
			__atomic_signal_fence(__ATOMIC_SEQ_CST);
		}
		memo->links[i] = link;
		if (!name_link(shared, ring, i, frame))
			return false;
	}
	return send_links(shared, ring, count);
}

/* Takes the place of PyCode_Type.tp_dealloc. A new version differs in its high bits too. */
MW_ENTRY(mw_enter_code_dealloc)
{
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);

	(void)sp;
	(void)fp;
	if (shared)
		__atomic_fetch_add(&shared->code_versions[mw_code_version_index(a0)],
				   (uint32_t)MW_SPREAD, __ATOMIC_RELAXED);
	return mw_call(site->original, a0, a1, a2);
}
