/*
 * Lets an exception, or a thread's cancellation, pass through the frame from which a custom
 * allocator is called. Every unwinder asks the C library where the tables for an address are, in
 * one of two ways; these entries answer for that one return address, and pass on all else.
 *
 * Unlike __register_frame, that takes no lock and no memory, and reaches unwinders that are linked
 * in statically or loaded later. It needs no state, so it goes on working when the agent is off.
 */
#include <elf.h>

#include "agent/agent.h"

#define STACK_NEARBY_BYTES 4096

/* Both are MW_HOOK_ARGUMENTS entries. */
#define UNUSED_ARGUMENTS uint64_t a2, uint64_t a3

#pragma GCC visibility push(hidden)
extern const Elf64_Ehdr agent_header __asm__("__ehdr_start");
extern const char mw_custom_return[];
#pragma GCC visibility pop

/* The start of glibc's struct dl_find_object. */
struct found_object {
	uint64_t flags;
	const char *start, *end;
	const void *link_map, *eh_frame_hdr;
};

/* The start of struct dl_phdr_info. Without the counters that follow, no unwinder caches it. */
struct object_info {
	const void *base;
	const char *name;
	const Elf64_Phdr *headers;
	uint16_t header_count;
};

typedef int object_finder(const char *pc, struct found_object *found, UNUSED_ARGUMENTS);
typedef int object_visitor(const struct object_info *info, size_t info_bytes, const void *data);
typedef int object_iterator(object_visitor *visit, const void *data, UNUSED_ARGUMENTS);

int mw_enter_find_object(const char *pc, struct found_object *found, UNUSED_ARGUMENTS,
			 const struct mw_hook_site *site);
int mw_enter_iterate_phdr(object_visitor *visit, const void *data, UNUSED_ARGUMENTS,
			  const struct mw_hook_site *site);

/* An unwinder looks up the last byte of the call. */
MW_INLINE bool is_call(uintptr_t pc)
{
	return pc + 1 == (uintptr_t)mw_custom_return;
}

MW_INLINE const Elf64_Phdr *agent_segments(void)
{
	return (const Elf64_Phdr *)((const char *)&agent_header + agent_header.e_phoff);
}

int mw_enter_find_object(const char *pc, struct found_object *found, UNUSED_ARGUMENTS,
			 const struct mw_hook_site *site)
{
	const char *base = (const char *)&agent_header;
	const Elf64_Phdr *segment = agent_segments();

	if (!is_call((uintptr_t)pc))
		return ((object_finder *)site->original)(pc, found, a2, a3);
	found->flags = 0;
	found->start = base;
	found->end = base + segment->p_memsz;
	found->link_map = NULL;
	while (segment->p_type != PT_GNU_EH_FRAME)
		segment++;
	found->eh_frame_hdr = base + segment->p_vaddr;
	return 0;
}

static __attribute__((noinline)) int show_agent(object_visitor *visit, const void *data)
{
	const struct object_info info = { &agent_header, "", agent_segments(),
					  agent_header.e_phnum };

	return visit(&info, sizeof(info), data);
}

/*
 * An unwinder passes a structure on its stack, with the address that it seeks in the first word
 * (libgcc, libunwind) or the third (LLVM). Other callers never see the agent.
 */
MW_INLINE bool seeks_agent(const uintptr_t *data, uintptr_t sp)
{
	return (uintptr_t)data - sp < STACK_NEARBY_BYTES && (uintptr_t)data % sizeof(*data) == 0 &&
	       (is_call(data[0]) || is_call(data[2]));
}

/* It ends in a jump: the C library picks a namespace by the return address, and visit may throw. */
int mw_enter_iterate_phdr(object_visitor *visit, const void *data, UNUSED_ARGUMENTS,
			  const struct mw_hook_site *site)
{
	int stop =
		seeks_agent(data, (uintptr_t)__builtin_dwarf_cfa()) ? show_agent(visit, data) : 0;

	if (stop)
		return stop;
	return ((object_iterator *)site->original)(visit, data, a2, a3);
}
