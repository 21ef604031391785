#include "runtimes/v8/frames.h"

#include "runtimes/v8/code.h"
#include "util/alloc.h"
#include "util/scoped.h"

#define MAX_KNOWN (1 << 15)
#define CODE_KEY_BYTES 64

struct known {
	enum mw_v8_code_match match;
	size_t count;
	mw_frame_id frames[]; /* Innermost first. */
};

static void forget(struct mw_v8_frames *frames)
{
	MW_MAP_FOREACH (slot, &frames->known)
		free(slot->pointer);
	mw_map_clear(&frames->known);
}

void mw_v8_frames_release(struct mw_v8_frames *frames)
{
	forget(frames);
	mw_v8_lines_clear(&frames->lines);
	mw_map_clear(&frames->heap.types);
}

/* 0 if it has no name to give. */
static mw_frame_id frame_of(struct mw_v8_frames *frames, const struct mw_v8_call *call)
{
	struct mw_v8_heap *heap = &frames->heap;
	struct mw_v8_function function;
	int64_t line = 0;

	if (!mw_v8_function_load(heap, call->shared, &function))
		return 0;

	MW_FREED char *name = mw_v8_function_name(heap, &function);
	MW_FREED char *file = mw_v8_function_file(heap, &function, &line);
	const int64_t index =
		mw_v8_line_index(&frames->lines, heap, &function, call->bytecode_offset);
	const struct mw_symbol symbol = { name, file,
					  index < 0 ? 0 : (uint32_t)MW_MAX(line + index, 0) };

	return name ? mw_script_frame(&frames->file, MW_JAVASCRIPT, &symbol) : 0;
}

static const struct known *remember(struct mw_v8_frames *frames, uint64_t key,
				    enum mw_v8_code_match match, const struct mw_v8_calls *calls)
{
	struct known *known = mw_alloc(1, sizeof(*known) + calls->count * sizeof(*known->frames));

	known->match = match;
	for (size_t i = calls->count; i--;) {
		known->frames[known->count] = frame_of(frames, &calls->items[i]);
		known->count += known->frames[known->count] != 0;
	}
	if (frames->known.count == MAX_KNOWN)
		forget(frames);
	mw_map_put(&frames->known, key)->pointer = known;
	return known;
}

static struct mw_v8_calls one_call(const struct mw_v8_function *function, int32_t offset)
{
	return (struct mw_v8_calls){ { { function->shared.addr + MW_V8_HEAP_TAG, offset } }, 1 };
}

/* Other code may come to the same address, so the instructions before pc are in the key. */
static const struct known *compiled_frame(struct mw_v8_frames *frames,
					  const struct mw_script_step *step,
					  const struct mw_v8_function *function)
{
	const uint64_t pc = step->regs->pc;
	uint8_t code[CODE_KEY_BYTES] = { 0 };

	mw_memory_read_some(step->memory, pc - sizeof(code), code, sizeof(code));

	const uint64_t key = mw_hash(function->key ^ (pc << 1 | step->pc_is_return)) ^
			     mw_hash_bytes(code, sizeof(code));
	const struct known *known = mw_map_pointer(&frames->known, key);

	if (known)
		return known;

	struct mw_v8_calls calls;
	const enum mw_v8_code_match match =
		mw_v8_code_calls(&frames->heap, pc, step->pc_is_return, function, &calls);

	if (match != MW_V8_CONFIRMED)
		calls = one_call(function, MW_V8_NO_OFFSET);
	return remember(frames, key, match, &calls);
}

/* A debugger has the interpreter run a copy of the bytecode, with the same offsets. */
static enum mw_v8_code_match match_bytecode(struct mw_v8_heap *heap, uint64_t running,
					    const struct mw_v8_function *function)
{
	struct mw_v8_object bytecode;
	struct mw_v8_object own;

	if (mw_v8_load(heap, running, &bytecode) != heap->layout.constants.bytecode_type)
		return MW_V8_NOT_COMPILED;
	return mw_v8_function_bytecode(heap, function, &own) && own.addr == bytecode.addr
		       ? MW_V8_CONFIRMED
		       : MW_V8_UNCONFIRMED;
}

static const struct known *interpreted_frame(struct mw_v8_frames *frames,
					     const struct mw_script_step *step, uint64_t fp,
					     const struct mw_v8_function *function)
{
	const struct mw_v8_constants *constants = &frames->heap.layout.constants;
	uint64_t bytecode = 0;
	uint64_t offset = 0;

	if (!step->read_stack(step->stack, fp + (uint64_t)constants->fp_bytecode, &bytecode) ||
	    !step->read_stack(step->stack, fp + (uint64_t)constants->fp_bytecode_offset, &offset))
		return NULL;
	/* The interpreter stores the offset only when it makes a call. */
	if (!step->pc_is_return || !mw_v8_is_smi(offset))
		offset = 0;

	const uint64_t key = mw_hash(mw_hash(function->key ^ bytecode) ^ offset);
	const struct known *known = mw_map_pointer(&frames->known, key);

	if (known)
		return known;

	/* It counts from the tagged pointer. */
	const int64_t index =
		(int64_t)mw_v8_smi(offset) + MW_V8_HEAP_TAG - constants->bytecode_header;
	const enum mw_v8_code_match match = match_bytecode(&frames->heap, bytecode, function);
	const struct mw_v8_calls calls =
		one_call(function, match == MW_V8_NOT_COMPILED || index < -1 ? MW_V8_NO_OFFSET
									     : (int32_t)index);

	return remember(frames, key, match, &calls);
}

/* Only the object's own field is read: a collection leaves that in the old copy too. */
static bool load_function(struct mw_v8_heap *heap, const struct mw_script_step *step, uint64_t fp,
			  struct mw_v8_function *function)
{
	const struct mw_v8_constants *constants = &heap->layout.constants;
	uint64_t closure = 0;
	uint64_t shared = 0;

	return step->peek_stack(step->stack, fp + (uint64_t)constants->fp_function, &closure) &&
	       closure % MW_V8_WORD == MW_V8_HEAP_TAG &&
	       mw_memory_read(heap->memory,
			      closure - MW_V8_HEAP_TAG + (uint64_t)constants->function_shared,
			      &shared, sizeof(shared)) &&
	       mw_v8_function_load(heap, shared, function);
}

void mw_v8_frames_name(struct mw_v8_frames *frames, struct mw_script_step *step, uint64_t fp,
		       bool is_builtin)
{
	struct mw_v8_function function = { .shared.type = MW_V8_NO_TYPE };

	frames->heap.memory = step->memory;
	if (!load_function(&frames->heap, step, fp, &function)) {
		/* A builtin function has no script, whenever it is met. */
		if (function.shared.type != frames->heap.layout.constants.shared_type)
			mw_trail_mark_incomplete(step->trail);
		return;
	}

	const struct known *known = is_builtin ? NULL : compiled_frame(frames, step, &function);

	if (!known || known->match == MW_V8_NOT_COMPILED)
		known = interpreted_frame(frames, step, fp, &function);
	/* Then only the closure tells whose frame it is, and every collection moves closures. */
	if (known && known->match != MW_V8_CONFIRMED)
		mw_trail_mark_incomplete(step->trail);
	/* After a sample, another function may have taken the address. Its code would not match. */
	if (!known || (step->is_late && known->match != MW_V8_CONFIRMED))
		return;
	memcpy(step->frames, known->frames, known->count * sizeof(*known->frames));
	step->frame_count = known->count;
}
