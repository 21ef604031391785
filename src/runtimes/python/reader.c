#include "runtimes/python/reader.h"

#include "util/map.h"
#include "util/text.h"

#define BLOCK_BYTES UINT64_C(2048) /* It divides every page size. */
#define MAX_STATES (1 << 16)
#define MAX_UTF8_BYTES 4
#define MAX_CODE_POINT 0x10ffff
/* A pthread_t is the thread pointer on x86_64, and a descriptor's length below it on aarch64. */
#define MAX_DESCRIPTOR_BYTES 4096

/* Python holds the bytes of a name that is not UTF-8 as these, by its surrogateescape handler. */
#define FIRST_ESCAPE 0xdc80
#define LAST_ESCAPE 0xdcff

void mw_python_reader_release(struct mw_python_reader *reader)
{
	free(reader->blocks);
	MW_VEC_FREE(&reader->span);
	*reader = (struct mw_python_reader){ .python = reader->python, .memory = reader->memory };
}

static const uint8_t *read_block(struct mw_python_reader *reader, uint64_t addr)
{
	const size_t index = mw_hash(addr) % MW_PYTHON_BLOCKS;

	if (!reader->blocks)
		reader->blocks = mw_resize(NULL, MW_PYTHON_BLOCKS, BLOCK_BYTES);

	uint8_t *block = reader->blocks + index * BLOCK_BYTES;

	if (reader->block_addrs[index] != addr)
		reader->block_addrs[index] =
			mw_memory_read(reader->memory, addr, block, BLOCK_BYTES) ? addr : 0;
	return reader->block_addrs[index] ? block : NULL;
}

const uint8_t *mw_python_read(void *context, uint64_t addr, uint64_t len_bytes)
{
	struct mw_python_reader *reader = context;
	const uint64_t before = addr % BLOCK_BYTES;

	if (addr < BLOCK_BYTES || len_bytes > MW_PYTHON_MAX_LINES_BYTES)
		return NULL;
	if (before + len_bytes <= BLOCK_BYTES) {
		const uint8_t *block = read_block(reader, addr - before);

		return block ? block + before : NULL;
	}
	MW_VEC_RESERVE(&reader->span, len_bytes);
	return mw_memory_read(reader->memory, addr, reader->span.items, len_bytes)
		       ? reader->span.items
		       : NULL;
}

static char *put_character(char *out, uint32_t code)
{
	if (!code || code > MAX_CODE_POINT)
		code = '?';
	if (code >= FIRST_ESCAPE && code <= LAST_ESCAPE) {
		*out++ = (char)(uint8_t)code;
		return out;
	}
	return mw_text_encode(out, code);
}

char *mw_python_text_utf8(struct mw_python_text text)
{
	const size_t count = text.len_bytes / text.char_bytes;
	char *utf8 = mw_alloc(count + 1, MAX_UTF8_BYTES);
	char *out = utf8;

	for (size_t i = 0; i < count; i++) {
		uint32_t code = 0;

		for (size_t byte = text.char_bytes; byte--;)
			code = code << 8 | text.data[i * text.char_bytes + byte];
		out = put_character(out, code);
	}
	return utf8;
}

char *mw_python_read_string(struct mw_python_reader *reader, uint64_t addr)
{
	return mw_python_text_utf8(
		mw_python_view_text(&reader->python->layout, mw_python_read, reader, addr));
}

static uint64_t read_word(struct mw_python_reader *reader, uint64_t addr)
{
	return mw_python_view_word(mw_python_read, reader, addr);
}

void mw_python_visit_threads(struct mw_python_reader *reader,
			     bool (*visit)(void *context, const struct mw_python_thread *thread),
			     void *context)
{
	const struct mw_python_layout *layout = &reader->python->layout;
	struct mw_python_thread thread = {
		.interpreter =
			read_word(reader, reader->python->runtime + layout->runtime.interpreters)
	};

	for (int left = MAX_STATES; thread.interpreter && left > 0; left--) {
		thread.state = read_word(reader, thread.interpreter + layout->interpreter.threads);
		for (; thread.state && left > 0; left--) {
			const uint64_t next = read_word(reader, thread.state + layout->thread.next);

			thread.thread_id =
				read_word(reader, thread.state + layout->thread.thread_id);
			if (!visit(context, &thread))
				return;
			thread.state = next;
		}
		thread.interpreter =
			read_word(reader, thread.interpreter + layout->interpreter.next);
	}
}

bool mw_python_is_thread(uint64_t thread_id, uint64_t thread_pointer)
{
	return thread_id && thread_pointer - thread_id < MAX_DESCRIPTOR_BYTES;
}

size_t mw_python_read_frames(struct mw_python_reader *reader, uint64_t state,
			     struct mw_python_frame *frames, size_t most)
{
	const struct mw_python_layout *layout = &reader->python->layout;

	return mw_python_chain(layout, mw_python_read, reader, state,
			       mw_python_top_frame(layout, mw_python_read, reader, state), frames,
			       most);
}

bool mw_python_read_code(struct mw_python_reader *reader, uint64_t addr,
			 struct mw_python_code *code)
{
	return mw_python_view_code(reader->python, mw_python_read, reader, addr, code);
}

bool mw_python_read_line(struct mw_python_reader *reader, const struct mw_python_frame *frame,
			 const struct mw_python_code *code, uint32_t *line)
{
	const struct mw_python_layout *layout = &reader->python->layout;
	int64_t offset = 0;

	if (!mw_python_frame_offset(layout, mw_python_read, reader, frame, code, &offset))
		return false;
	*line = mw_python_line(layout, mw_python_view_lines(layout, mw_python_read, reader, code),
			       offset);
	return true;
}
