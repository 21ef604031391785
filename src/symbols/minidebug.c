#include "symbols/minidebug.h"

#include <lzma.h>

#include "util/vec.h"

#define MAX_UNPACKED_BYTES (64 << 20)
#define MAX_DECODER_BYTES (128 << 20) /* xz -9 needs 65 MiB. */
#define STEP_BYTES (64 << 10)

void *mw_minidebug_unpack(Elf *elf, size_t *len_bytes)
{
	const Elf_Data *packed = elf_rawdata(mw_elf_section(elf, ".gnu_debugdata"), NULL);
	lzma_stream stream = LZMA_STREAM_INIT;
	MW_VEC(uint8_t) file = { 0 };

	if (!packed || !packed->d_buf)
		return NULL;

	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECODER_BYTES, 0);

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (status == LZMA_OK && file.count < MAX_UNPACKED_BYTES) {
		MW_VEC_RESERVE(&file, file.count + STEP_BYTES);
		stream.next_out = file.items + file.count;
		stream.avail_out = STEP_BYTES;
		status = lzma_code(&stream, LZMA_FINISH);
		file.count = stream.total_out;
	}
	lzma_end(&stream);
	if (status != LZMA_STREAM_END)
		MW_VEC_FREE(&file);
	*len_bytes = file.count;
	return file.items;
}
