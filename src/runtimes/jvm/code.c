#include "runtimes/jvm/code.h"

#include <string.h>

#include "runtimes/jvm/scopes.h"
#include "util/alloc.h"

#define MAX_PCS 32768
#define MAX_SEGMENT_SHIFT 16
#define MAX_SEGMENT_HOPS 4096
#define FREE_SEGMENT 0xff
#define MAX_FRAME_WORDS (1 << 20)
#define MAX_NAME_BYTES 80

/* Parts of the names of blobs whose frame pointer does not lead to their caller. */
static const char *const opaque_blobs[] = {
	"adapter",
	"vtable",
	"InlineCacheBuffer",
	"signature handler",
	/* Where a virtual thread's callers are still in the Java heap, it returns to here. */
	"continuation",
};

/* What is being worked out about one address. */
struct draft {
	struct mw_jvm_methods *methods;
	struct mw_jvm_reader reader;
	uint64_t pc, blob;
	bool pc_is_return;
	struct mw_jvm_pc *info;
};

static void forget(struct mw_map *pcs)
{
	MW_MAP_FOREACH (slot, pcs)
		free(slot->pointer);
	mw_map_clear(pcs);
}

void mw_jvm_code_release(struct mw_jvm_code *code)
{
	for (size_t i = 0; i < MW_COUNT(code->pcs); i++)
		forget(&code->pcs[i]);
}

/* The JVM reserves all its heaps before it generates any code, and never moves them. */
static void read_heaps(struct mw_jvm_code *code, struct mw_jvm_reader *reader)
{
	const uint64_t array = mw_jvm_get(reader, 0, MW_JVM_HEAPS);
	const uint64_t count = mw_jvm_get(reader, array, MW_JVM_ARRAY_LENGTH);
	const uint64_t items = mw_jvm_get(reader, array, MW_JVM_ARRAY_DATA);

	if (count > MW_JVM_MAX_HEAPS)
		return;
	for (size_t i = 0; i < count; i++) {
		const uint64_t addr = mw_jvm_word(reader, items + i * MW_JVM_WORD);
		const uint64_t space = addr + mw_jvm_offset(reader, MW_JVM_HEAP_MEMORY);
		const uint64_t map = addr + mw_jvm_offset(reader, MW_JVM_HEAP_SEGMENT_MAP);
		struct mw_jvm_code_heap *heap = &code->heaps[i];

		heap->low = mw_jvm_get(reader, space, MW_JVM_SPACE_LOW);
		heap->high = mw_jvm_get(reader, space, MW_JVM_SPACE_HIGH);
		heap->segment_map = mw_jvm_get(reader, map, MW_JVM_SPACE_LOW);
		heap->segment_shift = (unsigned)mw_jvm_get(reader, addr, MW_JVM_HEAP_SEGMENT_SHIFT);
		reader->failed |= heap->segment_shift > MAX_SEGMENT_SHIFT;
	}
	if (!reader->failed && mw_jvm_get(reader, 0, MW_JVM_CALL_STUB_RETURN))
		code->heap_count = count;
}

static const struct mw_jvm_code_heap *heap_at(const struct mw_jvm_code *code, uint64_t pc)
{
	for (size_t i = 0; i < code->heap_count; i++)
		if (code->heaps[i].low <= pc && pc < code->heaps[i].high)
			return &code->heaps[i];
	return NULL;
}

bool mw_jvm_code_open(struct mw_jvm_code *code, struct mw_jvm_reader reader)
{
	if (!code->heap_count)
		read_heaps(code, &reader);
	return code->heap_count != 0;
}

bool mw_jvm_code_holds(const struct mw_jvm_code *code, uint64_t pc)
{
	return heap_at(code, pc) != NULL;
}

/* A byte for each segment says how far to go back; a block starts where it is 0. */
static uint64_t find_block(const struct mw_jvm_code_heap *heap, struct mw_memory memory,
			   uint64_t pc)
{
	uint64_t segment = (pc - heap->low) >> heap->segment_shift;

	for (unsigned hops = 0; hops < MAX_SEGMENT_HOPS; hops++) {
		uint8_t back = 0;

		if (!mw_memory_read(memory, heap->segment_map + segment, &back, sizeof(back)) ||
		    back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->low + (segment << heap->segment_shift);
		segment -= back;
	}
	return 0;
}

static void name_stub(const struct draft *draft, const char *name)
{
	const struct mw_symbol symbol = { .function = name };

	draft->info->frames[0] = mw_script_frame(&draft->methods->file, MW_NATIVE, &symbol);
	draft->info->frame_count = 1;
}

static bool is_opaque(const char *name)
{
	for (size_t i = 0; i < MW_COUNT(opaque_blobs); i++)
		if (strcasestr(name, opaque_blobs[i]))
			return true;
	return false;
}

static void describe_stub(struct draft *draft, const char *name)
{
	struct mw_jvm_pc *info = draft->info;

	if (strcmp(name, "Interpreter") == 0) {
		info->kind = MW_JVM_INTERPRETED;
	} else if (draft->pc == mw_jvm_get(&draft->reader, 0, MW_JVM_CALL_STUB_RETURN)) {
		info->kind = MW_JVM_CHAINED;
		name = "call_stub";
	} else if (!info->frame_bytes) {
		info->kind = is_opaque(name) ? MW_JVM_OPAQUE : MW_JVM_CHAINED;
	} else if (!draft->pc_is_return) {
		info->kind = MW_JVM_OPAQUE; /* Only at a call is a stub's frame sure to be whole. */
	} else if (strcmp(name, "DeoptimizationBlob") == 0 ||
		   strcmp(name, "UncommonTrapBlob") == 0) {
		info->kind = MW_JVM_DEOPTIMISER;
	} else {
		info->kind = MW_JVM_SIZED;
	}
	name_stub(draft, name);
}

static enum mw_jvm_frame_kind kind_without_scopes(struct draft *draft, bool is_native)
{
	struct mw_jvm_reader *reader = &draft->reader;

	if (draft->pc_is_return)
		return is_native ? MW_JVM_SIZED : MW_JVM_LEAF_CALL;

	const int64_t offset = (int64_t)(draft->pc - mw_jvm_code_begin(reader, draft->blob));
	const int64_t complete =
		(int64_t)mw_jvm_get(reader, draft->blob, MW_JVM_BLOB_FRAME_COMPLETE);

	/* The JVM overwrites this instruction when it retires the code. */
	if (mw_jvm_has(reader, MW_JVM_NMETHOD_ENTRY)
		    ? draft->pc == mw_jvm_get(reader, draft->blob, MW_JVM_NMETHOD_ENTRY)
		    : offset ==
			      (int64_t)mw_jvm_get(reader, draft->blob, MW_JVM_NMETHOD_ENTRY_OFFSET))
		return MW_JVM_ENTRY;
	if (complete < 0)
		return MW_JVM_OPAQUE;
	return offset < complete ? MW_JVM_PROLOGUE : MW_JVM_SIZED;
}

static void describe_nmethod(struct draft *draft, bool is_native)
{
	struct mw_jvm_reader *reader = &draft->reader;
	struct mw_jvm_pc *info = draft->info;

	info->kind = MW_JVM_SIZED;
	if (draft->pc_is_return && !is_native) {
		if (mw_jvm_is_deopt_handler(reader, draft->blob, draft->pc)) {
			info->kind = MW_JVM_DEOPTIMISED;
			info->original_pc_offset = (uint32_t)mw_jvm_get(reader, draft->blob,
									MW_JVM_NMETHOD_ORIGINAL_PC);
			return;
		}
		info->frame_count = mw_jvm_scopes_at(draft->methods, *reader, draft->blob,
						     draft->pc, info->frames);
		if (info->frame_count)
			return;
	}

	/* Between its records, only the method that was compiled is certain. */
	struct mw_jvm_method *method = mw_jvm_method_at(
		draft->methods, *reader, mw_jvm_get(reader, draft->blob, MW_JVM_NMETHOD_METHOD));

	reader->failed |= !method;
	if (method)
		info->frames[info->frame_count++] =
			mw_jvm_method_frame(draft->methods, reader, method, MW_JVM_NO_BCI);
	info->kind = kind_without_scopes(draft, is_native);
}

static bool describe(struct draft *draft, uint64_t block)
{
	struct mw_jvm_reader *reader = &draft->reader;
	struct mw_jvm_identity *identity = &draft->info->identity;
	const uint64_t blob = block + mw_jvm_offset(reader, MW_JVM_BLOCK_BYTES);
	const uint64_t frame_words = mw_jvm_get(reader, blob, MW_JVM_BLOB_FRAME_WORDS);
	char name[MAX_NAME_BYTES] = "";

	if (!mw_jvm_get(reader, block, MW_JVM_BLOCK_USED) ||
	    draft->pc - blob > mw_jvm_get(reader, blob, MW_JVM_BLOB_SIZE) ||
	    !mw_memory_read_some(reader->memory, mw_jvm_get(reader, blob, MW_JVM_BLOB_NAME), name,
				 sizeof(name) - 1))
		return false;

	const bool is_native = strcmp(name, "native nmethod") == 0;
	const bool is_nmethod = is_native || strcmp(name, "nmethod") == 0;
	const enum mw_jvm_field_id id = is_nmethod ? MW_JVM_NMETHOD_COMPILE_ID : MW_JVM_BLOB_NAME;

	/* A freed blob keeps its header when only the rest of it is used again. */
	mw_jvm_identity_add(identity, reader, block + mw_jvm_offset(reader, MW_JVM_BLOCK_USED));
	mw_jvm_identity_add(identity, reader, blob + mw_jvm_offset(reader, id));
	draft->blob = blob;
	draft->info->frame_bytes =
		frame_words <= MAX_FRAME_WORDS ? (uint32_t)(frame_words * MW_JVM_WORD) : 0;
	if (is_nmethod)
		describe_nmethod(draft, is_native);
	else
		describe_stub(draft, name);
	return !reader->failed;
}

static size_t size_with(size_t frame_count)
{
	return sizeof(struct mw_jvm_pc) + frame_count * sizeof(mw_frame_id);
}

const struct mw_jvm_pc *mw_jvm_code_at(struct mw_jvm_code *code, struct mw_jvm_methods *methods,
				       struct mw_jvm_reader reader, uint64_t pc, bool pc_is_return)
{
	struct mw_map *pcs = &code->pcs[pc_is_return];
	struct mw_jvm_pc *known = mw_map_pointer(pcs, pc);

	if (known && mw_jvm_identity_holds(&known->identity, &reader))
		return known;
	free(known);
	mw_map_remove(pcs, pc);
	if (pcs->count == MAX_PCS)
		forget(pcs);

	const struct mw_jvm_code_heap *heap = heap_at(code, pc - pc_is_return);
	const uint64_t block = heap ? find_block(heap, reader.memory, pc - pc_is_return) : 0;
	MW_FREED struct mw_jvm_pc *info = mw_alloc(1, size_with(MW_MAX_INLINED));
	struct draft draft = { methods, reader, pc, .pc_is_return = pc_is_return, .info = info };

	if (!block || !describe(&draft, block))
		return NULL;
	known = mw_copy(info, 1, size_with(info->frame_count));
	mw_map_put(pcs, pc)->pointer = known;
	return known;
}
