#include "runtimes/jvm/layout.h"

#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

#define MAX_ENTRIES 8192
#define MAX_NAME_BYTES 96

static const struct {
	unsigned first_version, last_version;
	const char *names[2];
} wanted[MW_JVM_FIELD_COUNT] = {
#define WANTED(id, first, last, ...) { first, last, { __VA_ARGS__ } },
	MW_JVM_FIELDS(WANTED)
#undef WANTED
};

static const struct {
	const char *name;
	uint8_t len_bytes;
	bool is_signed;
} number_types[] = {
	{ "bool", 1, false },    { "u2", 2, false }, { "unsigned short", 2, false },
	{ "int16_t", 2, true },  { "int", 4, true }, { "u4", 4, false },
	{ "address", 8, false },
};

/* The exported variables: two tables, and where their entries have what. */
enum variable {
	FIELDS,
	FIELD_STRIDE,
	FIELD_OWNER,
	FIELD_NAME,
	FIELD_TYPE,
	FIELD_IS_STATIC,
	FIELD_OFFSET,
	FIELD_ADDRESS,
	TYPES,
	TYPE_STRIDE,
	TYPE_NAME,
	TYPE_SIZE,
	VARIABLE_COUNT
};

static const char *const variable_names[VARIABLE_COUNT] = {
	[FIELDS] = "gHotSpotVMStructs",
	[FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[FIELD_OWNER] = "gHotSpotVMStructEntryTypeNameOffset",
	[FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[FIELD_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
	[FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[TYPES] = "gHotSpotVMTypes",
	[TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

static uint64_t read_number(struct mw_jvm_reader *reader, uint64_t addr, size_t len_bytes)
{
	uint64_t value = 0;

	if (!reader->failed && len_bytes && mw_memory_read(reader->memory, addr, &value, len_bytes))
		return value;
	reader->failed = true;
	return 0;
}

uint64_t mw_jvm_word(struct mw_jvm_reader *reader, uint64_t addr)
{
	return read_number(reader, addr, MW_JVM_WORD);
}

uint64_t mw_jvm_get(struct mw_jvm_reader *reader, uint64_t addr, enum mw_jvm_field_id id)
{
	const struct mw_jvm_field *field = &reader->layout->fields[id];
	uint64_t value = read_number(reader, addr + field->offset, field->len_bytes);
	uint64_t sign = value && field->is_signed ? UINT64_C(1) << (8 * field->len_bytes - 1) : 0;

	return (value ^ sign) - sign;
}

static void match_variable(void *context, const struct mw_elf_symbol *symbol)
{
	uint64_t *addrs = context;

	for (size_t i = 0; i < VARIABLE_COUNT; i++)
		if (strcmp(symbol->name, variable_names[i]) == 0)
			addrs[i] = symbol->addr;
}

/* The text that the pointer at addr leads to. False if that is NULL, as at a table's end. */
static bool read_name(struct mw_jvm_reader *reader, uint64_t addr, char name[MAX_NAME_BYTES])
{
	uint64_t text = mw_jvm_word(reader, addr);

	name[text ? mw_memory_read_some(reader->memory, text, name, MAX_NAME_BYTES - 1) : 0] = '\0';
	return text != 0;
}

static struct mw_jvm_field *find_wanted(struct mw_jvm_layout *layout, const char *owner,
					const char *name)
{
	MW_FREED char *whole = mw_format("%s::%s", owner, name);

	for (size_t id = 0; id < MW_JVM_FIELD_COUNT; id++)
		for (size_t i = 0; i < MW_COUNT(wanted[id].names) && wanted[id].names[i]; i++)
			if (strcmp(whole, wanted[id].names[i]) == 0)
				return &layout->fields[id];
	return NULL;
}

static void set_type(struct mw_jvm_field *field, const char *type)
{
	if (mw_text_ends(type, "*"))
		field->len_bytes = MW_JVM_WORD;
	for (size_t i = 0; i < MW_COUNT(number_types); i++) {
		if (strcmp(type, number_types[i].name) == 0) {
			field->len_bytes = number_types[i].len_bytes;
			field->is_signed = number_types[i].is_signed;
		}
	}
}

static void read_fields(struct mw_jvm_layout *layout, struct mw_jvm_reader *reader,
			const uint64_t *variables)
{
	char owner[MAX_NAME_BYTES];
	char name[MAX_NAME_BYTES];

	for (size_t i = 0; i < MAX_ENTRIES; i++) {
		const uint64_t entry = variables[FIELDS] + i * variables[FIELD_STRIDE];

		if (!read_name(reader, entry + variables[FIELD_OWNER], owner) ||
		    !read_name(reader, entry + variables[FIELD_NAME], name))
			return;

		struct mw_jvm_field *field = find_wanted(layout, owner, name);

		if (!field)
			continue;

		bool is_static =
			read_number(reader, entry + variables[FIELD_IS_STATIC], sizeof(int32_t));

		field->exists = true;
		field->offset = mw_jvm_word(
			reader, entry + variables[is_static ? FIELD_ADDRESS : FIELD_OFFSET]);
		read_name(reader, entry + variables[FIELD_TYPE], name);
		set_type(field, name);
	}
}

static void read_types(struct mw_jvm_layout *layout, struct mw_jvm_reader *reader,
		       const uint64_t *variables)
{
	char name[MAX_NAME_BYTES];

	for (size_t i = 0; i < MAX_ENTRIES; i++) {
		const uint64_t entry = variables[TYPES] + i * variables[TYPE_STRIDE];

		if (!read_name(reader, entry + variables[TYPE_NAME], name))
			return;

		struct mw_jvm_field *size = find_wanted(layout, name, "");

		if (size)
			*size = (struct mw_jvm_field){
				.offset = mw_jvm_word(reader, entry + variables[TYPE_SIZE]),
				.exists = true
			};
	}
}

static enum mw_jvm_layout_state refuse(const struct mw_runtime_file *file, const char *what,
				       const char *name)
{
	mw_feed_warn(file->feed, file->pid, MW_WARN_NO_SCRIPT_FRAMES,
		     "Stacks have no Java frames: %s %s%s. memwatch reads those of 64-bit HotSpot "
		     "%d to %d.",
		     mw_module_path(file->module), what, name, MW_JVM_OLDEST, MW_JVM_NEWEST);
	return MW_JVM_UNKNOWN;
}

static enum mw_jvm_layout_state read_tables(struct mw_jvm_layout *layout,
					    const struct mw_runtime_file *file,
					    struct mw_jvm_reader *reader)
{
	uint64_t variables[VARIABLE_COUNT] = { 0 };

	if (gelf_getclass(mw_module_elf(file->module)) != ELFCLASS64)
		return refuse(file, "is a 32-bit JVM", "");
	mw_symbols_visit_exported_data(mw_module_view(file->module), match_variable, variables);
	for (size_t i = 0; i < VARIABLE_COUNT; i++) {
		if (!variables[i])
			return refuse(file, "does not export ", variable_names[i]);
		variables[i] = mw_jvm_word(reader, variables[i] + file->bias);
	}
	/* Static constructors set the strides, after the tables. */
	if (variables[FIELD_STRIDE] && variables[TYPE_STRIDE]) {
		read_fields(layout, reader, variables);
		read_types(layout, reader, variables);
		if (!reader->failed)
			return MW_JVM_KNOWN;
	}
	*layout = (struct mw_jvm_layout){ 0 };
	return MW_JVM_NOT_STARTED;
}

static enum mw_jvm_layout_state check(const struct mw_jvm_layout *layout,
				      const struct mw_runtime_file *file)
{
	if (layout->version < MW_JVM_OLDEST || layout->version > MW_JVM_NEWEST) {
		MW_FREED char *version = mw_format("%u", layout->version);

		return refuse(file, "is HotSpot ", version);
	}
	for (size_t id = 0; id < MW_JVM_FIELD_COUNT; id++)
		if (!layout->fields[id].exists && wanted[id].first_version <= layout->version &&
		    layout->version <= wanted[id].last_version)
			return refuse(file, "does not describe ", wanted[id].names[0]);
	return MW_JVM_KNOWN;
}

enum mw_jvm_layout_state mw_jvm_layout_read(struct mw_jvm_layout *layout,
					    const struct mw_runtime_file *file,
					    struct mw_memory memory)
{
	struct mw_jvm_reader reader = { .layout = layout, .memory = memory };

	if (!mw_jvm_has(&reader, MW_JVM_VERSION)) {
		enum mw_jvm_layout_state state = read_tables(layout, file, &reader);

		if (state != MW_JVM_KNOWN)
			return state;
	}
	if (!layout->fields[MW_JVM_VERSION].len_bytes)
		return refuse(file, "does not describe ", wanted[MW_JVM_VERSION].names[0]);
	layout->version = (unsigned)mw_jvm_get(&reader, 0, MW_JVM_VERSION);
	return layout->version ? check(layout, file) : MW_JVM_NOT_STARTED;
}
