/*
 * Optimised builds inline their allocator, but compare the table's pointer first. So the tables are
 * changed, as PyMem_SetAllocator would, and no code is.
 */
#include "heap/objects.h"

#include "arch/references.h"
#include "inject/hooks.h"
#include "runtimes/python/detect.h"

/* From 3.12 the tables are in _PyRuntime, so far beyond its list of interpreters. */
#define TABLES_IN_3_12 96
#define TABLES_IN_3_13 112

/* The debug allocator puts two words before a block, and one after. */
#define DEBUG_PADDING_BYTES 24

/* PyMemAllocatorEx */
enum {
	CONTEXT,
	MALLOC,
	CALLOC,
	REALLOC,
	FREE,
	TABLE_WORDS
};

#define TABLE_BYTES (TABLE_WORDS * sizeof(uint64_t))

struct table {
	uint64_t addr;
	uint8_t padding_bytes;
};

static const struct {
	const char *entry, *threaded_entry;
	uint8_t op;
} functions[TABLE_WORDS] = {
	[MALLOC] = { "mw_enter_object_malloc", "mw_enter_object_malloc", MW_OP_MALLOC },
	[CALLOC] = { "mw_enter_object_calloc", "mw_enter_object_calloc", MW_OP_CALLOC },
	[REALLOC] = { "mw_enter_object_realloc", "mw_enter_threaded_realloc", MW_OP_REALLOC },
	[FREE] = { "mw_enter_object_free", "mw_enter_threaded_free", MW_OP_FREE },
};

/* The domains PYMEM_DOMAIN_MEM and PYMEM_DOMAIN_OBJ. The raw one is malloc. */
static const char *const frees[] = { "PyMem_Free", "PyObject_Free" };
static const char debug_letters[] = { 'm', 'o' };

static bool is_table(const struct mw_injection *injection, uint64_t addr)
{
	const struct mw_image *image = injection->target->image;
	uint64_t table[TABLE_WORDS];

	if (addr % sizeof(uint64_t) ||
	    !mw_remote_read(injection->remote, addr, table, sizeof(table)) ||
	    mw_image_code_at(image, table[CONTEXT]))
		return false;
	for (size_t i = MALLOC; i < TABLE_WORDS; i++)
		if (!mw_image_code_at(image, mw_journal_original(&injection->journal, table[i])) ||
		    table[i] == table[i - 1])
			return false;
	return true;
}

static bool ends_table(const void *injection, uint64_t addr)
{
	return is_table(injection, addr - FREE * sizeof(uint64_t));
}

/* Up to 3.11 it is a static variable, which the domain's free function begins by reading. */
static uint64_t find_static_table(const struct mw_injection *injection, const struct mw_code *code,
				  size_t domain)
{
	const struct mw_elf_symbol function = mw_python_export(code->module, frees[domain]);
	struct mw_bytes bytes = mw_elf_loaded(mw_module_elf(code->module), function.addr);

	bytes.len = MW_MIN(bytes.len, function.len_bytes);

	uint64_t last = mw_find_reference(mw_arch_native()->elf_machine, bytes,
					  function.addr + code->bias, ends_table, injection);

	return last ? last - FREE * sizeof(uint64_t) : 0;
}

static uint64_t find_table(const struct mw_injection *injection, const struct mw_code *code,
			   const struct mw_python *python, size_t domain)
{
	const struct mw_python_layout *layout = &python->layout;
	const uint64_t addr = python->runtime + layout->runtime.interpreters +
			      (layout->minor == MW_PYTHON_3_12 ? TABLES_IN_3_12 : TABLES_IN_3_13) +
			      domain * TABLE_BYTES;

	if (layout->minor < MW_PYTHON_3_12)
		return find_static_table(injection, code, domain);
	return is_table(injection, addr) ? addr : 0;
}

/* tracemalloc calls malloc at every call, and will put back the table that is its context. */
static uint64_t beneath_wrapper(const struct mw_injection *injection, uint64_t table)
{
	uint64_t context = 0;

	return mw_remote_read(injection->remote, table, &context, sizeof(context)) && context &&
			       is_table(injection, context)
		       ? context
		       : table;
}

/*
 * The debug allocator's context is a letter and the table that it wraps. PyMem_SetupDebugHooks
 * knows it by its pointers: were those ours, it would wrap it in itself, and recurse without end.
 */
static struct table beneath_debug(const struct mw_injection *injection, uint64_t table,
				  size_t domain)
{
	uint64_t context = 0;
	char letter = 0;

	if (mw_remote_read(injection->remote, table, &context, sizeof(context)) && context &&
	    mw_remote_read(injection->remote, context, &letter, sizeof(letter)) &&
	    letter == debug_letters[domain] && is_table(injection, context + sizeof(uint64_t)))
		return (struct table){ context + sizeof(uint64_t), DEBUG_PADDING_BYTES };
	return (struct table){ table, 0 };
}

static const char *hook_function(struct mw_injection *injection, struct table table, size_t index,
				 bool free_threaded)
{
	const char *entry =
		free_threaded ? functions[index].threaded_entry : functions[index].entry;
	const struct mw_object_hook data = { functions[index].op, table.padding_bytes };
	struct mw_hook hook = { .addr = table.addr + index * sizeof(uint64_t),
				.entry = mw_injection_symbol(injection, entry),
				.data_words = sizeof(data) / sizeof(uint64_t) };

	memcpy(hook.data, &data, sizeof(data));
	mw_hooks_install_pointer(injection, &hook);
	return hook.failure;
}

const char *mw_objects_hook(struct mw_injection *injection, const struct mw_code *code,
			    const struct mw_python *python)
{
	struct table tables[MW_COUNT(frees)];
	const char *failure = NULL;

	for (size_t domain = 0; domain < MW_COUNT(tables); domain++) {
		const uint64_t table = find_table(injection, code, python, domain);

		if (!table)
			return "the tables of its allocator were not found";
		tables[domain] =
			beneath_debug(injection, beneath_wrapper(injection, table), domain);
	}
	/* Releases first, so that no block is logged whose release would not be. */
	for (size_t index = FREE; index >= MALLOC; index--)
		for (size_t domain = 0; domain < MW_COUNT(tables) && !failure; domain++)
			failure = hook_function(injection, tables[domain], index,
						python->layout.free_threaded);
	return failure;
}
