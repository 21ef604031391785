/* What an imported file may hold. doc/importing.md states these. */
#ifndef MW_IMPORT_LIMITS_H
#define MW_IMPORT_LIMITS_H

#include <stdint.h>

#define MW_IMPORT_MIB (UINT64_C(1) << 20)

/* Past the first size, compressed data may not unpack to more than the ratio. */
#define MW_LIMIT_FREELY_UNPACKED_BYTES (256 * MW_IMPORT_MIB)
#define MW_LIMIT_PACKING_RATIO 20000

#endif
