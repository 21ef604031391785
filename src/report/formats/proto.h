/* Just enough of the protocol buffers' wire format to write one. */
#ifndef MW_REPORT_FORMATS_PROTO_H
#define MW_REPORT_FORMATS_PROTO_H

#include <stdint.h>
#include <stdio.h>

#include "util/vec.h"

typedef MW_VEC(unsigned char) mw_message;

/* A bare number, as an item of a packed list. */
void mw_proto_varint(mw_message *message, uint64_t value);
void mw_proto_number(mw_message *message, unsigned field, uint64_t value);
void mw_proto_bytes(mw_message *message, unsigned field, const void *bytes, size_t len_bytes);

/* Adds a message or a packed list as a field, and frees it. */
void mw_proto_nest(mw_message *message, unsigned field, mw_message *inner);

void mw_proto_write_gzip(const mw_message *message, FILE *out);

#endif
