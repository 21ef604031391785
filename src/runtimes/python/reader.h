/* Reading an interpreter's strings, threads and frames. Whatever the memory holds, it ends. */
#ifndef MW_RUNTIMES_PYTHON_READER_H
#define MW_RUNTIMES_PYTHON_READER_H

#include "runtimes/python/lines.h"
#include "runtimes/python/text.h"
#include "target/memory.h"
#include "util/vec.h"

#define MW_PYTHON_BLOCKS 32

/* Set `python` and `memory`, and leave the rest zero. */
struct mw_python_reader {
	const struct mw_python *python;
	struct mw_memory memory;

	/* What has been read lately. A walk goes to and fro between a few pages. */
	uint64_t block_addrs[MW_PYTHON_BLOCKS];
	uint8_t *blocks;
	MW_VEC(uint8_t) span; /* The last read that no one block had. */
};

/* It may be used again, and has then forgotten what it read. */
void mw_python_reader_release(struct mw_python_reader *reader);

/* Its context is a reader. */
mw_python_viewer mw_python_read;

/* These give UTF-8, or the bytes of a file's name that is not; "" on failure. The caller frees it.
 */
char *mw_python_text_utf8(struct mw_python_text text);
char *mw_python_read_string(struct mw_python_reader *reader, uint64_t addr);

struct mw_python_thread {
	uint64_t interpreter, state;
	uint64_t thread_id; /* Its pthread_t. */
};

/* Visits the thread states of every interpreter, newest first, until visit returns false. */
void mw_python_visit_threads(struct mw_python_reader *reader,
			     bool (*visit)(void *context, const struct mw_python_thread *thread),
			     void *context);

/* Whether that pthread_t is of the thread with this thread pointer. */
bool mw_python_is_thread(uint64_t thread_id, uint64_t thread_pointer);

/* The innermost `most` frames of a thread state. */
size_t mw_python_read_frames(struct mw_python_reader *reader, uint64_t state,
			     struct mw_python_frame *frames, size_t most);

/* False if there is no code object at addr. */
bool mw_python_read_code(struct mw_python_reader *reader, uint64_t addr,
			 struct mw_python_code *code);

/* False if the frame has not started. */
bool mw_python_read_line(struct mw_python_reader *reader, const struct mw_python_frame *frame,
			 const struct mw_python_code *code, uint32_t *line);

#endif
