/* Where CPython keeps things, on 64-bit Linux. Freestanding: the agent includes it. */
#ifndef MW_RUNTIMES_PYTHON_LAYOUT_H
#define MW_RUNTIMES_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* The versions at which something other than an offset changed. */
enum {
	MW_PYTHON_3_9 = 9,
	MW_PYTHON_3_10,
	MW_PYTHON_3_11,
	MW_PYTHON_3_12,
	MW_PYTHON_3_13,
	MW_PYTHON_3_14,
};

/* Offsets in bytes, under CPython's names. Those that a version lacks are 0. */
struct mw_python_layout {
	uint8_t minor;
	bool free_threaded;

	struct {
		uint16_t finalizing, interpreters;
	} runtime;
	struct {
		uint16_t next, threads;
	} interpreter;
	struct {
		uint16_t next, thread_id;
		uint16_t frame; /* In 3.11 and 3.12 it is the cframe that has this. */
		uint16_t cframe, root_cframe;
	} thread;
	struct {
		uint16_t previous, frame;
	} cframe;
	struct {
		uint16_t code, previous, position, owner, is_entry, tlbc_index;
		uint16_t bytes; /* Enough for all of these. */
	} frame;
	struct {
		uint16_t file, name, lines, first_line, first_traceable, version, tlbc;
		uint16_t bytes; /* From 3.11, the bytecode follows. */
	} code;
	struct {
		uint16_t type, size; /* ob_type; ob_size, which is also a string's length. */
		uint16_t bytes_data;
	} object;
	struct {
		uint16_t name, basic_size, dealloc;
	} type;
	struct {
		uint16_t state, kind_shift, ascii_data, compact_data;
	} string;
};

/* One interpreter's file in one process. */
struct mw_python {
	struct mw_python_layout layout;
	uint64_t runtime;   /* _PyRuntime */
	uint64_t code_type; /* PyCode_Type */
};

/* Fields of a structure that has been read. */

static inline uint64_t mw_python_word(const uint8_t *object, unsigned offset)
{
	uint64_t value = 0;

	__builtin_memcpy(&value, object + offset, sizeof(value));
	return value;
}

static inline int32_t mw_python_int(const uint8_t *object, unsigned offset)
{
	int32_t value = 0;

	__builtin_memcpy(&value, object + offset, sizeof(value));
	return value;
}

/*
 * How the freestanding headers see the process: so many bytes at addr, valid until the next call;
 * or NULL.
 */
typedef const uint8_t *mw_python_viewer(void *context, uint64_t addr, uint64_t len_bytes);

#define MW_PYTHON_INLINE static inline __attribute__((always_inline))

/* 0 if it cannot be read. */
MW_PYTHON_INLINE uint64_t mw_python_view_word(mw_python_viewer *view, void *context, uint64_t addr)
{
	const uint8_t *word = view(context, addr, sizeof(uint64_t));

	return word ? mw_python_word(word, 0) : 0;
}

#endif
