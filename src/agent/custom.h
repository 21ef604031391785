/*
 * The hook of a custom function, as the tracer describes it and the agent logs it. Freestanding.
 *
 * The entry in custom.S makes a frame that is alike on both processors:
 *
 *   fp + 16   the caller's stack arguments
 *   fp + 8    the return address
 *   fp        the caller's frame pointer
 *   below     struct mw_custom_call
 *   lower     a copy of the stack arguments, if the function is called from here
 */
#ifndef MW_AGENT_CUSTOM_H
#define MW_AGENT_CUSTOM_H

#define MW_CUSTOM_CALL_BYTES 256
#define MW_CUSTOM_SITE_AT 152
#define MW_CUSTOM_RESULT_AT 160
#define MW_CUSTOM_ARGUMENTS_AT 16 /* From fp. */

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stdint.h>

enum {
	MW_CUSTOM_VALUES = 6,
	MW_CUSTOM_REGISTERS = 19
};

enum mw_custom_action {
	/* These log and jump on, and leave no frame. */
	MW_CUSTOM_NOTE,
	MW_CUSTOM_RELEASE, /* Values: the block. */
	/* These call the function, and log its result. */
	MW_CUSTOM_NOTE_RESULT,
	MW_CUSTOM_ALLOCATE, /* Values: the size, perhaps more. */
	MW_CUSTOM_RESIZE,   /* Values: the size, the old block, perhaps more. Logs on entry too. */
};

enum {
	MW_CUSTOM_SIZE_VALUE,
	MW_CUSTOM_OLD_VALUE
};

/* A word of the frame. Registers that pass arguments are saved first, in order. */
struct mw_custom_operand {
	int16_t offset;      /* From fp; 0: there is none. */
	uint8_t unused_bits; /* At the top of the word. */
	uint8_t is_signed;
};

struct mw_custom_value {
	uint64_t factor;
	struct mw_custom_operand operands[2];
};

#define MW_CUSTOM_STACK_UNKNOWN UINT16_MAX
/* The most that is then copied. No page is smaller, so a copy meets at most one boundary. */
#define MW_CUSTOM_MAX_COPY 4096

/* The data of its struct mw_hook_site. */
struct mw_custom_hook {
	uint32_t id;
	uint16_t stack_bytes; /* Of the function's arguments. */
	uint8_t action, value_count;
	/* It allocates or releases, its one value is one operand, and its id fits a brief record.
	 */
	bool is_plain;
	struct mw_custom_value values[MW_CUSTOM_VALUES];
};

struct mw_hook_site;

struct mw_custom_call {
	uint64_t registers[MW_CUSTOM_REGISTERS];
	const struct mw_hook_site *site;
	uint64_t result;
	uint64_t outer;  /* The thread's innermost allocator before this one. */
	uint64_t logged; /* The thread's count of logged allocations, on entry. */
	uint64_t seed;   /* Tells the tracer of the entry from a later one, whose ids differ. */
	uint64_t words[MW_CUSTOM_VALUES + 2]; /* The record: a tag, the values, the result. */
};

/* A record's tag is the hook's id, these flags, and a number above them. */
enum {
	MW_CUSTOM_ID_BITS = 24,
	/* The number counts the allocations logged during the call. If clear, it is from the sp. */
	MW_CUSTOM_RETURNED = 1 << MW_CUSTOM_ID_BITS,
	/* It seems to come from within an allocator. After a throw or a longjmp, that may be wrong.
	 */
	MW_CUSTOM_NESTED = MW_CUSTOM_RETURNED << 1,
	/* The sampler passed it over; it is logged only because a call within it was. */
	MW_CUSTOM_UNSAMPLED = MW_CUSTOM_RETURNED << 2,
	MW_CUSTOM_NUMBER_SHIFT = MW_CUSTOM_ID_BITS + 3,
};

#endif
#endif
