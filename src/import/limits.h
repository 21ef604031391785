/* What an imported file may hold. doc/importing.md states these. */
#ifndef MW_IMPORT_LIMITS_H
#define MW_IMPORT_LIMITS_H

/* Past the first size, compressed data may not unpack to more than the ratio. */
#define MW_LIMIT_FREELY_UNPACKED_MIB 256
#define MW_LIMIT_PACKING_RATIO 20000

#define MW_LIMIT_LINE_MIB 64    /* `strace -s` prints whole buffers. */
#define MW_LIMIT_PREAMBLE_MIB 4 /* Other text before the first line of a log. */
#define MW_LIMIT_STACK_FRAMES 4096
#define MW_LIMIT_STACK_KIB 4096
#define MW_LIMIT_ZEROS_MIB 256 /* In a row; chattymalloc pads with up to 45 MB. */
#define MW_LIMIT_MEMDUMP_STACKS 16000000
#define MW_LIMIT_JSON_MIB 1024
#define MW_LIMIT_TASK_ID 4194304 /* The kernel's PID_MAX_LIMIT. */
#define MW_LIMIT_ADDRESS_BITS 57 /* No process has more address space. */

/* How many events an importer delivers in one step. */
#define MW_IMPORT_STEP_EVENTS 4096

#define MW_KIB_BYTES(count) ((size_t)(count) << 10)
#define MW_MIB_BYTES(count) ((size_t)(count) << 20)

#endif
