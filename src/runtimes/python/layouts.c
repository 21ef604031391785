/* tests/python/test_versions_layouts.py compares these with each version's headers. */
#include "runtimes/python/detect.h"
#include "util/alloc.h"

/* The header of an object is longer by so much in a free-threaded build. */
#define THREADED 16

#define OBJECTS(extra)                                                                             \
	.object = { .type = 8 + (extra), .size = 16 + (extra), .bytes_data = 32 + (extra) },       \
	.type = { .name = 24 + (extra), .basic_size = 32 + (extra), .dealloc = 48 + (extra) }

#define STRINGS_3_9 .string = { .state = 32, .kind_shift = 2, .ascii_data = 48, .compact_data = 72 }
#define STRINGS_3_12(extra, shift)                                                                 \
	.string = { .state = 32 + (extra),                                                         \
		    .kind_shift = (shift),                                                         \
		    .ascii_data = 40 + (extra),                                                    \
		    .compact_data = 56 + (extra) }

#define CODE_3_9 .code = { .file = 104, .name = 112, .lines = 120, .first_line = 40, .bytes = 176 }
#define CODE_3_12(extra)                                                                           \
	.file = 112 + (extra), .name = 128 + (extra), .lines = 136 + (extra),                      \
	.first_line = 68 + (extra), .version = 92 + (extra)

#define FRAME_3_12 .code = 0, .previous = 8, .position = 56
#define THREAD_3_13 .thread = { .next = 8, .thread_id = 152, .frame = 72 }

static const struct mw_python_layout layouts[] = {
	{
		.minor = MW_PYTHON_3_9,
		.runtime = { .finalizing = 16, .interpreters = 32 },
		.interpreter = { .next = 0, .threads = 8 },
		.thread = { .next = 8, .thread_id = 176, .frame = 24 },
		.frame = { .code = 32, .previous = 24, .position = 104, .bytes = 112 },
		CODE_3_9,
		OBJECTS(0),
		STRINGS_3_9,
	},
	{
		.minor = MW_PYTHON_3_10,
		.runtime = { .finalizing = 16, .interpreters = 32 },
		.interpreter = { .next = 0, .threads = 8 },
		.thread = { .next = 8,
			    .thread_id = 176,
			    .frame = 24,
			    .cframe = 48,
			    .root_cframe = 264 },
		.cframe = { .previous = 8 },
		.frame = { .code = 32, .previous = 24, .position = 96, .bytes = 104 },
		CODE_3_9,
		OBJECTS(0),
		STRINGS_3_9,
	},
	{
		.minor = MW_PYTHON_3_11,
		.runtime = { .finalizing = 24, .interpreters = 40 },
		.interpreter = { .next = 0, .threads = 16 },
		.thread = { .next = 8, .thread_id = 152, .cframe = 56, .root_cframe = 336 },
		.cframe = { .previous = 16, .frame = 8 },
		.frame = { .code = 32,
			   .previous = 48,
			   .position = 56,
			   .owner = 69,
			   .is_entry = 68,
			   .bytes = 72 },
		.code = { .file = 112,
			  .name = 128,
			  .lines = 136,
			  .first_line = 72,
			  .first_traceable = 168,
			  .bytes = 184 },
		OBJECTS(0),
		STRINGS_3_9,
	},
	{
		.minor = MW_PYTHON_3_12,
		.runtime = { .finalizing = 24, .interpreters = 40 },
		.interpreter = { .next = 0, .threads = 72 },
		.thread = { .next = 8, .thread_id = 136, .cframe = 56, .root_cframe = 272 },
		.cframe = { .previous = 8, .frame = 0 },
		.frame = { FRAME_3_12, .owner = 70, .bytes = 72 },
		.code = { CODE_3_12(0), .first_traceable = 176, .bytes = 192 },
		OBJECTS(0),
		STRINGS_3_12(0, 2),
	},
	{
		.minor = MW_PYTHON_3_13,
		THREAD_3_13,
		.frame = { FRAME_3_12, .owner = 70, .bytes = 72 },
		.code = { CODE_3_12(0), .first_traceable = 184, .bytes = 200 },
		OBJECTS(0),
		STRINGS_3_12(0, 2),
	},
	{
		.minor = MW_PYTHON_3_13,
		.free_threaded = true,
		THREAD_3_13,
		.frame = { FRAME_3_12, .owner = 70, .bytes = 72 },
		.code = { CODE_3_12(THREADED), .first_traceable = 200, .bytes = 216 },
		OBJECTS(THREADED),
		STRINGS_3_12(THREADED, 2),
	},
	{
		.minor = MW_PYTHON_3_14,
		THREAD_3_13,
		.frame = { FRAME_3_12, .owner = 74, .bytes = 80 },
		.code = { CODE_3_12(0), .first_traceable = 192, .bytes = 208 },
		OBJECTS(0),
		STRINGS_3_12(0, 2),
	},
	{
		.minor = MW_PYTHON_3_14,
		.free_threaded = true,
		THREAD_3_13,
		.frame = { FRAME_3_12, .owner = 78, .tlbc_index = 72, .bytes = 80 },
		.code = { CODE_3_12(THREADED), .first_traceable = 208, .tlbc = 224, .bytes = 232 },
		OBJECTS(THREADED),
		STRINGS_3_12(THREADED, 8),
	},
};

const struct mw_python_layout *mw_python_layout_of(unsigned minor, bool free_threaded)
{
	for (size_t i = 0; i < MW_COUNT(layouts); i++)
		if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded)
			return &layouts[i];
	return NULL;
}
