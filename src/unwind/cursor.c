#include "unwind/cursor.h"

#include "util/alloc.h"

bool mw_cursor_fetch(struct mw_cursor *cursor, uint64_t addr)
{
	if (!cursor->memory.tid)
		return false;

	size_t got = mw_memory_read_some(cursor->memory, addr, cursor->buffer, cursor->fetch_bytes);

	if (!got)
		return false;
	cursor->window = cursor->buffer;
	cursor->window_addr = addr;
	cursor->window_bytes = got;
	cursor->fetch_bytes = MW_MIN(cursor->fetch_bytes * 2, MW_STACK_WINDOW_BYTES);
	return got >= cursor->regs.arch->word_bytes;
}
