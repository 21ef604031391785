/* A 32-bit program with no libc: maps 8 MiB, unmaps 3 of them, shows its status and exits 7. */
	.text
	.globl _start
	.type _start, @function
_start:
	mov $192, %eax /* mmap2 */
	xor %ebx, %ebx
	mov $(8 << 20), %ecx
	mov $3, %edx
	mov $0x22, %esi
	mov $-1, %edi
	xor %ebp, %ebp
	int $0x80
	mov %eax, %esi

	mov $91, %eax /* munmap */
	lea (5 << 20)(%esi), %ebx
	mov $(3 << 20), %ecx
	int $0x80

	mov $5, %eax /* open */
	mov $path, %ebx
	xor %ecx, %ecx
	int $0x80

	mov %eax, %ebx
	mov $3, %eax /* read */
	mov %esi, %ecx
	mov $4096, %edx
	int $0x80

	mov %eax, %edx
	mov $4, %eax /* write */
	mov $1, %ebx
	int $0x80

	mov $1, %eax /* exit */
	mov $7, %ebx
	int $0x80
	.size _start, . - _start
path:
	.asciz "/proc/self/status"
	.section .note.GNU-stack, "", @progbits
