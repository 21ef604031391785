/* Opening files that the target controls, which may be anything and may change at any moment. */
#ifndef MW_SYMBOLS_FILE_H
#define MW_SYMBOLS_FILE_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "util/bytes.h"

/* Opens a regular file for reading, and never a FIFO or a device; else -1 with errno set. */
int mw_file_open(int folder, const char *path);

/*
 * Maps an ELF file, and needs the descriptor no longer. If the file shrinks, what is gone reads as
 * zeros: the first call installs a handler for SIGBUS. NULL with errno set on failure; ENOEXEC
 * says that it is no ELF file.
 */
Elf *mw_elf_map(int fd);
Elf *mw_elf_open(const char *path);
void mw_elf_close(Elf *elf);

/*
 * A mapping keeps a deleted file's space, and its mount busy. The first of these puts zeros in the
 * place of what mw_elf_map has mapped, and the second puts the same file back. Every pointer into
 * it stays valid.
 */
void mw_elf_release_file(Elf *elf);
bool mw_elf_regain_file(Elf *elf, int fd);

/* As the second, but it puts a copy there, which needs no release. */
bool mw_elf_copy_file(Elf *elf, int fd);

/* Differs if it is another file, even in the same inode, or if it may have been changed. */
uint64_t mw_file_version(const struct stat *status);

/* As mw_file_open, but only if the file has that version. */
int mw_file_open_version(const char *path, uint64_t version);

/* What these do not find is NULL or empty. elf may be NULL. */
Elf_Scn *mw_elf_section(Elf *elf, const char *name);
Elf_Scn *mw_elf_section_of_type(Elf *elf, uint32_t type);
struct mw_bytes mw_elf_bytes(Elf *elf);
struct mw_bytes mw_elf_build_id(Elf *elf);

/* What is loaded at an address of the file, up to the end of its segment. */
struct mw_bytes mw_elf_loaded(Elf *elf, uint64_t addr);

/* Gives the program headers in turn; *index starts at 0. */
bool mw_elf_next_segment(Elf *elf, uint32_t type, size_t *index, GElf_Phdr *segment);

#endif
