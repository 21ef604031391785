#include "runtimes/jvm/scopes.h"

#include "runtimes/jvm/stream.h"

#define SCOPE_NUMBERS 3 /* Those that we need: the caller's scope, the method, the bci. */
#define MAX_SCOPES 1024

/* Where an nmethod's tables are. They left its blob in Java 23, and the metadata in 25. */
struct tables {
	uint64_t pcs, pcs_end, scopes, metadata;
};

uint64_t mw_jvm_code_begin(struct mw_jvm_reader *reader, uint64_t blob)
{
	if (mw_jvm_has(reader, MW_JVM_BLOB_CODE_BEGIN))
		return mw_jvm_get(reader, blob, MW_JVM_BLOB_CODE_BEGIN);
	return blob + mw_jvm_get(reader, blob, MW_JVM_BLOB_CODE_OFFSET);
}

bool mw_jvm_is_deopt_handler(struct mw_jvm_reader *reader, uint64_t nmethod, uint64_t pc)
{
	if (mw_jvm_has(reader, MW_JVM_NMETHOD_DEOPT_BEGIN))
		return pc == mw_jvm_get(reader, nmethod, MW_JVM_NMETHOD_DEOPT_BEGIN) ||
		       pc == mw_jvm_get(reader, nmethod, MW_JVM_NMETHOD_DEOPT_MH_BEGIN);
	return pc == nmethod + mw_jvm_get(reader, nmethod, MW_JVM_NMETHOD_DEOPT_OFFSET) ||
	       pc == nmethod + mw_jvm_get(reader, nmethod, MW_JVM_NMETHOD_DEOPT_MH_OFFSET);
}

static struct tables find_tables(struct mw_jvm_reader *reader, uint64_t nmethod)
{
	const uint64_t pcs = mw_jvm_get(reader, nmethod, MW_JVM_NMETHOD_PCS);
	struct tables tables;

	if (!mw_jvm_has(reader, MW_JVM_NMETHOD_IMMUTABLE_DATA)) {
		tables.pcs = nmethod + pcs;
		tables.pcs_end = nmethod + mw_jvm_get(reader, nmethod, MW_JVM_NMETHOD_DEPENDENCIES);
		tables.scopes = mw_jvm_get(reader, nmethod, MW_JVM_NMETHOD_SCOPES_BEGIN);
		tables.metadata = nmethod + mw_jvm_get(reader, nmethod, MW_JVM_NMETHOD_METADATA);
		return tables;
	}

	const uint64_t data = mw_jvm_get(reader, nmethod, MW_JVM_NMETHOD_IMMUTABLE_DATA);

	tables.pcs = data + pcs;
	tables.scopes = data + mw_jvm_get(reader, nmethod, MW_JVM_NMETHOD_SCOPES_OFFSET);
	tables.pcs_end = tables.scopes;
	if (mw_jvm_has(reader, MW_JVM_BLOB_MUTABLE_DATA))
		tables.metadata = mw_jvm_get(reader, nmethod, MW_JVM_BLOB_MUTABLE_DATA) +
				  mw_jvm_get(reader, nmethod, MW_JVM_BLOB_RELOCATION_SIZE);
	else
		tables.metadata = nmethod + mw_jvm_get(reader, nmethod, MW_JVM_BLOB_DATA_OFFSET) +
				  mw_jvm_get(reader, nmethod, MW_JVM_NMETHOD_METADATA);
	return tables;
}

/* The offset of the innermost scope at exactly this offset in the code, or 0. */
static uint64_t find_scope(struct mw_jvm_reader *reader, const struct tables *tables,
			   int64_t pc_offset)
{
	const uint64_t stride = mw_jvm_offset(reader, MW_JVM_PC_DESC_BYTES);
	uint64_t high = stride && tables->pcs < tables->pcs_end
				? (tables->pcs_end - tables->pcs) / stride
				: 0;

	for (uint64_t low = 0; low < high && !reader->failed;) {
		const uint64_t middle = low + (high - low) / 2;
		const uint64_t entry = tables->pcs + middle * stride;
		const int64_t offset = (int64_t)mw_jvm_get(reader, entry, MW_JVM_PC_DESC_PC);

		if (offset == pc_offset)
			return mw_jvm_get(reader, entry, MW_JVM_PC_DESC_SCOPE);
		if (offset < pc_offset)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

struct scope {
	uint64_t caller; /* The offset of its scope, or 0. */
	uint64_t method;
	uint32_t bci;
};

static struct scope read_scope(struct mw_jvm_reader *reader, const struct tables *tables,
			       uint64_t offset)
{
	uint8_t bytes[SCOPE_NUMBERS * MW_JVM_MAX_NUMBER_BYTES];
	struct mw_jvm_stream stream = {
		.rest = { bytes, mw_memory_read_some(reader->memory, tables->scopes + offset, bytes,
						     sizeof(bytes)) },
		.version = reader->layout->version,
	};
	struct scope scope = { .caller = mw_jvm_stream_number(&stream) };
	const uint32_t index = mw_jvm_stream_number(&stream); /* From 1. */
	const uint32_t position = mw_jvm_stream_number(&stream);

	/* A position of 0 is the method's entry, before its first bytecode. */
	scope.bci = position ? position - 1 : 0;
	reader->failed |= stream.failed || !index;
	scope.method = mw_jvm_word(reader, tables->metadata + (index - UINT64_C(1)) * MW_JVM_WORD);
	return scope;
}

size_t mw_jvm_scopes_at(struct mw_jvm_methods *methods, struct mw_jvm_reader reader,
			uint64_t nmethod, uint64_t pc, mw_frame_id *frames)
{
	const struct tables tables = find_tables(&reader, nmethod);
	const int64_t pc_offset = (int64_t)(pc - mw_jvm_code_begin(&reader, nmethod));
	struct scope scope = { .caller = find_scope(&reader, &tables, pc_offset) };
	size_t count = 0;

	for (size_t depth = 0; scope.caller && depth < MAX_SCOPES; depth++) {
		scope = read_scope(&reader, &tables, scope.caller);

		struct mw_jvm_method *method =
			reader.failed ? NULL : mw_jvm_method_at(methods, reader, scope.method);

		if (!method || (scope.bci && scope.bci >= method->code_bytes))
			return 0;
		if (count < MW_MAX_INLINED)
			frames[count++] = mw_jvm_method_frame(methods, &reader, method, scope.bci);
	}
	if (scope.caller || scope.method != mw_jvm_get(&reader, nmethod, MW_JVM_NMETHOD_METHOD))
		return 0;
	return count;
}
