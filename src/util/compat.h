/* Constants that musl, glibc 2.28 or the headers of Linux 4.18 lack. */
#ifndef MW_UTIL_COMPAT_H
#define MW_UTIL_COMPAT_H

#include <elf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#ifndef NT_ARM_PAC_MASK
#define NT_ARM_PAC_MASK 0x406
#endif

#ifndef NT_ARM_SSVE
#define NT_ARM_SSVE 0x40b
#endif

#ifndef RENAME_NOREPLACE
#define RENAME_NOREPLACE 1
#endif

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

#ifndef MADV_PAGEOUT
#define MADV_PAGEOUT 21
#endif

#ifndef ACCESSPERMS
#define ACCESSPERMS 0777
#endif

#ifndef DEFFILEMODE
#define DEFFILEMODE 0666
#endif

#ifndef W_STOPCODE
#define W_EXITCODE(status, signal) ((status) << 8 | (signal))
#define W_STOPCODE(signal) ((signal) << 8 | 0x7f)
#endif

#ifndef WCOREFLAG
#define WCOREFLAG 0x80
#endif

#endif
