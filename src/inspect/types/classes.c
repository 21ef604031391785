#include "inspect/types/classes.h"

#include <string.h>

#include "core/event.h"
#include "inspect/types/class_names.h"
#include "symbols/demangle.h"
#include "unwind/variables.h"
#include "util/scoped.h"
#include "util/text.h"

#define WORD_BYTES sizeof(uint64_t)
#define MAX_NAME_BYTES 4096
/* A table of pointers into a mapped file must not cost a read and a slot for each. */
#define MAX_CANDIDATES (1 << 18)
/* On arm64, libc++ marks a name that is not unique in this bit of its address. */
#define NAME_FLAG (UINT64_C(1) << 63)

/* What stands before the place that a vtable pointer points to. */
struct vtable_prefix {
	int64_t offset_to_top;
	uint64_t type_info;
};

struct type_info {
	uint64_t vtable, name;
};

static bool is_same_file(const struct mw_vma *a, const struct mw_vma *b)
{
	return a->inode == b->inode && !strcmp(a->name, b->name);
}

void mw_classes_init(struct mw_classes *classes, const struct mw_dump *dump,
		     struct mw_type_table *table)
{
	const struct mw_vma *vmas = dump->maps.vmas.items;
	size_t count = dump->maps.vmas.count;

	*classes = (struct mw_classes){ .dump = dump, .table = table };
	for (size_t first = 0, after; first < count; first = after) {
		bool has_code = false;

		for (after = first; after < count && is_same_file(&vmas[first], &vmas[after]);
		     after++)
			has_code |= (vmas[after].flags & MW_F_EXEC) != 0;
		/* A core does not tell what the mappings that it leaves out may be used for. */
		if (vmas[first].name[0] == '/' && (has_code || dump->method == MW_DUMP_CORE))
			MW_VEC_PUSH(&classes->files,
				    (struct mw_range){ vmas[first].start, vmas[after - 1].end });
	}
}

void mw_classes_release(struct mw_classes *classes)
{
	MW_VEC_FREE(&classes->files);
	mw_map_clear(&classes->known);
}

static bool is_in_file(const struct mw_classes *classes, uint64_t addr)
{
	size_t above = MW_FIRST_ABOVE(classes->files.items, classes->files.count, start, addr);

	return above && addr < classes->files.items[above - 1].end;
}

static bool read_static(const struct mw_classes *classes, uint64_t addr, void *out, size_t len)
{
	return is_in_file(classes, addr) && mw_memory_read(classes->dump->memory, addr, out, len);
}

/* The mangled name in a type_info, whose own vtable pointer goes to *vtable. */
static bool read_type_name(const struct mw_classes *classes, uint64_t addr,
			   char name[MAX_NAME_BYTES], uint64_t *vtable)
{
	struct type_info info;

	if (!read_static(classes, addr, &info, sizeof(info)) ||
	    !is_in_file(classes, info.name & ~NAME_FLAG))
		return false;
	*vtable = info.vtable;

	size_t len = mw_memory_read_some(classes->dump->memory, info.name & ~NAME_FLAG, name,
					 MAX_NAME_BYTES);

	return memchr(name, '\0', len);
}

/* A type_info is itself an object of one of the ABI's classes, which is what proves it one. */
static bool is_type_info_vtable(const struct mw_classes *classes, uint64_t vtable)
{
	struct vtable_prefix prefix;
	char name[MAX_NAME_BYTES];

	return read_static(classes, vtable - sizeof(prefix), &prefix, sizeof(prefix)) &&
	       read_type_name(classes, prefix.type_info, name, &vtable) &&
	       mw_text_starts(name, "N10__cxxabiv1");
}

/* The symbol that the vtable has, or would have if the file were not stripped; or NULL. */
static char *vtable_symbol(const struct mw_classes *classes, uint64_t vtable)
{
	struct vtable_prefix prefix;
	char name[MAX_NAME_BYTES];
	uint64_t info_vtable;

	if (!read_static(classes, vtable - sizeof(prefix), &prefix, sizeof(prefix)) ||
	    prefix.offset_to_top)
		return NULL;
	if (!prefix.type_info) { /* Built with -fno-rtti. */
		struct mw_variable variable = mw_image_variable_at(classes->dump->image, vtable);

		if (!variable.symbol || !mw_text_starts(variable.symbol->name, "_ZTV"))
			return NULL;
		return mw_strdup(variable.symbol->name);
	}
	if (!read_type_name(classes, prefix.type_info, name, &info_vtable) ||
	    !is_type_info_vtable(classes, info_vtable))
		return NULL;
	/* GCC starts the name of a class that is local to its file with a star. */
	return mw_format("_ZTV%s", name + (name[0] == '*'));
}

static mw_type_id learn_vtable(struct mw_classes *classes, uint64_t vtable)
{
	static const char prefix[] = "vtable for ";
	MW_FREED char *symbol = vtable_symbol(classes, vtable);

	if (!symbol)
		return MW_NO_TYPE;

	MW_FREED char *demangled = mw_demangle(symbol);
	MW_FREED char *name =
		mw_class_name(mw_text_starts(demangled, prefix) ? demangled + strlen(prefix)
								: symbol + strlen("_ZTV"));

	classes->has_any = true;
	return mw_type_table_add(classes->table, name, MW_TYPE_CLASS);
}

static mw_type_id type_of_vtable(struct mw_classes *classes, uint64_t vtable)
{
	if (vtable % WORD_BYTES || !is_in_file(classes, vtable))
		return MW_NO_TYPE;

	const struct mw_map_slot *known = mw_map_find(&classes->known, vtable);

	if (known)
		return (mw_type_id)known->number;
	if (classes->known.count == MAX_CANDIDATES)
		return MW_NO_TYPE;

	mw_type_id type = learn_vtable(classes, vtable);

	mw_map_put(&classes->known, vtable)->number = type;
	return type;
}

/* new[] puts the number of objects before them. */
static mw_type_id type_of_array(struct mw_classes *classes, const struct mw_heap_piece *piece,
				uint64_t size_bytes)
{
	uint64_t length = piece->words[0];

	if (length < 2 || length > size_bytes / WORD_BYTES)
		return MW_NO_TYPE;

	/* The allocator has rounded the size up, so the second object may lie a little sooner. */
	size_t stride = (size_bytes / WORD_BYTES - 1) / length;

	while (stride &&
	       (1 + stride >= piece->count || piece->words[1 + stride] != piece->words[1]))
		stride = stride * length + 4 > size_bytes / WORD_BYTES ? stride - 1 : 0;

	mw_type_id type = stride ? type_of_vtable(classes, piece->words[1]) : MW_NO_TYPE;

	if (type == MW_NO_TYPE)
		return MW_NO_TYPE;

	MW_FREED char *name = mw_format("%s[]", classes->table->types.items[type].name);

	return mw_type_table_add(classes->table, name, MW_TYPE_CLASS);
}

mw_type_id mw_classes_type(struct mw_classes *classes, const struct mw_heap_piece *piece,
			   uint64_t size_bytes)
{
	if (!piece->count || (piece->pointer_count && piece->pointers[0].word == 0))
		return MW_NO_TYPE;

	mw_type_id type = type_of_vtable(classes, piece->words[0]);

	return type != MW_NO_TYPE ? type : type_of_array(classes, piece, size_bytes);
}
