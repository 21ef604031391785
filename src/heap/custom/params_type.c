#include "heap/custom/params_type.h"

#include <dwarf.h>
#include <limits.h>
#include <stddef.h>
#include <string.h>

#include "util/alloc.h"

#define WORD_BYTES UINT64_C(8)
#define MAX_PARTS 4096 /* Also ends a type that, in a damaged file, holds itself. */
#define MAX_PENDING 256
#define MAX_ELEMENTS 16 /* An array with more is in memory, whatever they are. */

/* A member, at its offset in the outermost type. */
struct type_member {
	Dwarf_Die type;
	uint64_t offset;
	bool is_bit_field;
};

struct reading {
	struct mw_shape shape;
	bool is_mixed, failed;
	size_t pending_count;
	struct type_member pending[MAX_PENDING];
};

static bool peeled_type(Dwarf_Die *owner, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(owner, DW_AT_type, &attribute), type) ||
	    dwarf_peel_type(type, type) != 0)
		return false;
	/* With -fdebug-types-section, this may be a stub for a type in a unit of its own. */
	return !dwarf_attr(type, DW_AT_signature, &attribute) ||
	       dwarf_formref_die(&attribute, type);
}

/* Not so for a type that is named but cannot be found. */
static bool is_void(Dwarf_Die *owner)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;

	return !dwarf_attr_integrate(owner, DW_AT_type, &attribute) ||
	       (dwarf_formref_die(&attribute, &type) && dwarf_peel_type(&type, &type) == 1);
}

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value
											 : 0;
}

static bool is_pointer(int tag)
{
	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_unspecified_type;
}

static bool is_float(Dwarf_Die *type)
{
	uint64_t encoding = number_of(type, DW_AT_encoding);

	return encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
	       encoding == DW_ATE_decimal_float || dwarf_hasattr(type, DW_AT_GNU_vector);
}

/* GCC leaves out the members of one, such as the address that connect() takes. */
static bool is_transparent_union(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_union_type && dwarf_haschildren(type) == 0 &&
	       number_of(type, DW_AT_byte_size) > 1;
}

static bool is_integer(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return is_pointer(tag) || tag == DW_TAG_enumeration_type || is_transparent_union(type) ||
	       (tag == DW_TAG_base_type && !is_float(type));
}

static uint64_t size_of(Dwarf_Die *type)
{
	Dwarf_Word size_bytes = 0;

	if (is_pointer(dwarf_tag(type)))
		return WORD_BYTES;
	return dwarf_aggregate_size(type, &size_bytes) == 0 ? size_bytes : 0;
}

static void add_part(struct reading *reading, Dwarf_Die *owner, uint64_t offset)
{
	struct type_member part = { .offset = offset,
				    .is_bit_field = dwarf_hasattr(owner, DW_AT_bit_size) };

	if (reading->pending_count == MAX_PENDING || !peeled_type(owner, &part.type))
		reading->failed = true;
	else
		reading->pending[reading->pending_count++] = part;
}

static void align(struct mw_shape *shape, const struct type_member *part, uint64_t size_bytes)
{
	if (size_bytes && part->offset % size_bytes)
		shape->is_misaligned |= !part->is_bit_field;
	else
		shape->align_bytes = MW_MAX(shape->align_bytes, size_bytes);
}

static void read_integer(struct reading *reading, struct type_member *part)
{
	uint64_t size_bytes = size_of(&part->type);

	/* The type of a packed bit field may reach past the end of its structure. */
	for (uint64_t word = 0; word < 2 && word * WORD_BYTES < reading->shape.size_bytes; word++)
		if (part->offset < (word + 1) * WORD_BYTES &&
		    part->offset + size_bytes > word * WORD_BYTES)
			reading->shape.integer_words |= (uint8_t)(1U << word);
	align(&reading->shape, part, size_bytes);
	reading->is_mixed = true;
}

static bool is_complex(Dwarf_Die *type)
{
	return number_of(type, DW_AT_encoding) == DW_ATE_complex_float;
}

/* Only the name tells it from _Float128; clang calls every complex type just "complex". */
static bool is_long_double(Dwarf_Die *type)
{
	const char *name = dwarf_diename(type);

	return name && (strstr(name, "long double") || strstr(name, "_Float64x") ||
			(strcmp(name, "complex") == 0 && size_of(type) > 2 * WORD_BYTES));
}

static void read_float(struct reading *reading, struct type_member *part)
{
	struct mw_shape *shape = &reading->shape;
	uint32_t count = is_complex(&part->type) ? 2 : 1;
	uint32_t size_bytes = (uint32_t)size_of(&part->type) / count;

	reading->is_mixed |= shape->floats && shape->float_bytes != size_bytes;
	shape->floats += count;
	shape->float_bytes = size_bytes;
	align(shape, part, size_bytes);
	shape->has_long_double |= is_long_double(&part->type);
}

static void read_array(struct reading *reading, struct type_member *part)
{
	Dwarf_Die element;
	uint64_t step = peeled_type(&part->type, &element) ? size_of(&element) : 0;
	uint64_t count = step ? size_of(&part->type) / step : 0;

	for (uint64_t i = 0; i < MW_MIN(count, MAX_ELEMENTS); i++)
		add_part(reading, &part->type, part->offset + i * step);
}

/* Whether a method's only parameter, after `this`, is a reference to its own class. */
static bool takes_own_class(Dwarf_Die *method, Dwarf_Die *class)
{
	Dwarf_Die parameter;
	Dwarf_Die type;

	return dwarf_child(method, &parameter) == 0 &&
	       dwarf_tag(&parameter) == DW_TAG_formal_parameter &&
	       dwarf_siblingof(&parameter, &parameter) == 0 && peeled_type(&parameter, &type) &&
	       dwarf_tag(&type) != DW_TAG_pointer_type && is_pointer(dwarf_tag(&type)) &&
	       peeled_type(&type, &type) && type.addr == class->addr &&
	       dwarf_siblingof(&parameter, &parameter) != 0;
}

static bool is_copy_or_move(Dwarf_Die *method, Dwarf_Die *class)
{
	const char *name = dwarf_diename(method);
	const char *class_name = dwarf_diename(class);

	return name && class_name && strlen(name) == strcspn(class_name, "<") &&
	       strncmp(name, class_name, strlen(name)) == 0 && takes_own_class(method, class);
}

static bool is_user_provided(Dwarf_Die *method)
{
	return !dwarf_hasattr(method, DW_AT_artificial) && !dwarf_hasattr(method, DW_AT_deleted) &&
	       number_of(method, DW_AT_defaulted) != DW_DEFAULTED_in_class;
}

/*
 * GCC does not say how a class is passed. It goes by reference if it has anything virtual, if the
 * programmer wrote its destructor or a copy or move constructor, or if all of those two are
 * deleted.
 */
static bool forbids_copying(Dwarf_Die *class)
{
	bool has_deleted = false;
	bool has_usable = false;
	Dwarf_Die child;

	for (int end = dwarf_child(class, &child); !end; end = dwarf_siblingof(&child, &child)) {
		if (number_of(&child, DW_AT_virtuality))
			return true;
		if (dwarf_tag(&child) != DW_TAG_subprogram)
			continue;

		const char *name = dwarf_diename(&child);
		bool copies = is_copy_or_move(&child, class);

		if ((copies || (name && *name == '~')) && is_user_provided(&child))
			return true;
		has_deleted |= copies && dwarf_hasattr(&child, DW_AT_deleted);
		has_usable |= copies && !dwarf_hasattr(&child, DW_AT_deleted);
	}
	return has_deleted && !has_usable;
}

static void read_class(struct reading *reading, struct type_member *part)
{
	uint64_t convention = number_of(&part->type, DW_AT_calling_convention);
	Dwarf_Die child;

	reading->shape.by_reference |=
		convention ? convention == DW_CC_pass_by_reference : forbids_copying(&part->type);
	reading->shape.align_bytes =
		MW_MAX(reading->shape.align_bytes, number_of(&part->type, DW_AT_alignment));
	reading->failed |= dwarf_hasattr(&part->type, DW_AT_declaration);
	for (int end = dwarf_child(&part->type, &child); !end;
	     end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		/* Where the members of a Rust enum lie is the compiler's secret. */
		reading->failed |= tag == DW_TAG_variant_part;
		if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
		    !dwarf_hasattr(&child, DW_AT_declaration))
			add_part(reading, &child,
				 part->offset + number_of(&child, DW_AT_data_member_location) +
					 number_of(&child, DW_AT_data_bit_offset) /
						 (WORD_BYTES * CHAR_BIT) * WORD_BYTES);
	}
}

static void read_part(struct reading *reading, struct type_member *part)
{
	int tag = dwarf_tag(&part->type);

	if (is_integer(&part->type))
		read_integer(reading, part);
	else if (is_float(&part->type))
		read_float(reading, part);
	else if (tag == DW_TAG_array_type)
		read_array(reading, part);
	else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
		 tag == DW_TAG_union_type)
		read_class(reading, part);
	else
		reading->failed = true;
}

static bool is_signed(Dwarf_Die *type)
{
	Dwarf_Die base;
	uint64_t encoding = number_of(type, DW_AT_encoding);

	if (dwarf_tag(type) == DW_TAG_enumeration_type && peeled_type(type, &base))
		encoding = number_of(&base, DW_AT_encoding);
	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

struct mw_type mw_type_of(Dwarf_Die *owner)
{
	struct reading reading;
	Dwarf_Die type;

	if (!peeled_type(owner, &type))
		return (struct mw_type){ .is_known = is_void(owner) };
	memset(&reading, 0, offsetof(struct reading, pending));
	reading.shape.size_bytes = size_of(&type);
	reading.shape.is_complex = is_complex(&type);
	add_part(&reading, owner, 0);
	for (size_t parts = 0; reading.pending_count && parts < MAX_PARTS; parts++) {
		struct type_member part = reading.pending[--reading.pending_count];

		read_part(&reading, &part);
	}
	if (reading.is_mixed)
		reading.shape.float_bytes = 0;

	uint64_t size_bytes = reading.shape.size_bytes;

	return (struct mw_type){
		.is_known =
			reading.shape.by_reference || (!reading.failed && !reading.pending_count),
		.is_integer = is_integer(&type) && size_bytes && size_bytes <= WORD_BYTES,
		.is_signed = is_signed(&type),
		.shape = reading.shape,
	};
}
