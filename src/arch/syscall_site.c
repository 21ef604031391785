#include "arch/syscall_site.h"

#include <elf.h>
#include <string.h>

bool mw_is_syscall_site(const struct mw_arch *arch, const uint8_t code[2 * MW_SYSCALL_SITE_BYTES])
{
	static const uint8_t svc[] = { 0x01, 0x00, 0x00, 0xd4 }, syscall[] = { 0x0f, 0x05 };
	const uint8_t *pc = code + MW_SYSCALL_SITE_BYTES;
	const uint8_t *wanted = arch->elf_machine == EM_AARCH64 ? svc : syscall;
	size_t len = arch->elf_machine == EM_AARCH64 ? sizeof(svc) : sizeof(syscall);

	return !memcmp(pc - len, wanted, len) || !memcmp(pc, wanted, len);
}
