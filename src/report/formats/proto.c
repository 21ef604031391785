#define ZLIB_CONST

#include "report/formats/proto.h"

#include <string.h>
#include <zlib.h>

#define MORE_FOLLOWS 0x80
#define BITS_PER_BYTE 7
#define TYPE_BITS 3
#define TYPE_VARINT 0
#define TYPE_BYTES 2
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

void mw_proto_varint(mw_message *message, uint64_t value)
{
	for (; value >= MORE_FOLLOWS; value >>= BITS_PER_BYTE)
		MW_VEC_PUSH(message, (unsigned char)(value | MORE_FOLLOWS));
	MW_VEC_PUSH(message, (unsigned char)value);
}

void mw_proto_number(mw_message *message, unsigned field, uint64_t value)
{
	mw_proto_varint(message, field << TYPE_BITS | TYPE_VARINT);
	mw_proto_varint(message, value);
}

void mw_proto_bytes(mw_message *message, unsigned field, const void *bytes, size_t len_bytes)
{
	mw_proto_varint(message, field << TYPE_BITS | TYPE_BYTES);
	mw_proto_varint(message, len_bytes);
	MW_VEC_RESERVE(message, message->count + len_bytes);
	if (len_bytes)
		memcpy(message->items + message->count, bytes, len_bytes);
	message->count += len_bytes;
}

void mw_proto_nest(mw_message *message, unsigned field, mw_message *inner)
{
	mw_proto_bytes(message, field, inner->items, inner->count);
	MW_VEC_FREE(inner);
}

void mw_proto_write_gzip(const mw_message *message, FILE *out)
{
	z_stream stream = { .next_in = message->items };
	size_t left = message->count;
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
				  MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);

	if (status != Z_OK)
		mw_alloc_fail();
	while (status == Z_OK) {
		unsigned char piece[BUFSIZ];

		if (!stream.avail_in) {
			stream.avail_in = (uInt)MW_MIN(left, UINT32_MAX);
			left -= stream.avail_in;
		}
		stream.next_out = piece;
		stream.avail_out = sizeof(piece);
		status = deflate(&stream, left ? Z_NO_FLUSH : Z_FINISH);
		fwrite(piece, 1, sizeof(piece) - stream.avail_out, out);
	}
	deflateEnd(&stream);
}
