/* Each does what the agent's entry of its name does with a call that is not sampled. */
#include "inject/shortcut.h"

#include "agent/shared.h"
#include "arch/arch.h"
#include "arch/emit.h"

#define CONTROL(field) offsetof(struct mw_control, field)
#define THREAD(field) offsetof(struct mw_shared_memory, threads[0].field)
#define THREAD_SHIFT 6

_Static_assert(sizeof(struct mw_agent_thread) == 1 << THREAD_SHIFT, "entries are found by a shift");
_Static_assert(MW_MARK_BITS == 16, "an index is cut by movzwl");

enum condition {
	IF_ZERO = 0x84,
	IF_NOT_ZERO = 0x85,
	IF_NOT_ABOVE = 0x86,
};

struct draft {
	struct mw_emitter out;
	const struct mw_shortcut *shortcut;
	size_t entry_offset;
	bool is_too_far;
};

/* An operand relative to the end of the instruction, which it ends. */
static void put_distance(struct draft *draft, uint64_t addr)
{
	const int64_t distance = (int64_t)(addr - (mw_emit_pc(&draft->out) + sizeof(int32_t)));

	draft->is_too_far |= distance != (int32_t)distance;
	mw_emit_32(&draft->out, (uint32_t)distance);
}

static void put_control(struct draft *draft, size_t offset)
{
	put_distance(draft, draft->shortcut->control_addr + offset);
}

static void jump(struct draft *draft, enum condition condition, uint64_t pc)
{
	MW_EMIT(&draft->out, 0x0f, condition);
	put_distance(draft, pc);
}

static void leave(struct draft *draft, enum condition condition)
{
	jump(draft, condition, draft->shortcut->miss_pc);
}

static void load_shared(struct draft *draft)
{
	MW_EMIT(&draft->out, 0x48, 0x8b, 0x05); /* mov ...,%rax */
	put_control(draft, CONTROL(shared));
	MW_EMIT(&draft->out, 0x48, 0x85, 0xc0); /* test %rax,%rax */
	leave(draft, IF_ZERO);
}

/* It has the thread pointer in %rcx. */
static void put_ordinary_malloc(struct draft *draft)
{
	struct mw_emitter *out = &draft->out;

	load_shared(draft);
	MW_EMIT(out, 0x49, 0xbb); /* movabs $...,%r11 */
	mw_emit_64(out, MW_SPREAD);
	MW_EMIT(out, 0x4c, 0x0f, 0xaf, 0xd9);                /* imul %rcx,%r11 */
	MW_EMIT(out, 0x49, 0xc1, 0xeb, 64 - MW_THREAD_BITS); /* shr $...,%r11 */
	MW_EMIT(out, 0x49, 0xc1, 0xe3, THREAD_SHIFT);        /* shl $...,%r11 */
	MW_EMIT(out, 0x4a, 0x8d, 0x84, 0x18);                /* lea ...(%rax,%r11),%rax */
	mw_emit_32(out, THREAD(key));
	MW_EMIT(out, 0x48, 0x33, 0x08);                              /* xor (%rax),%rcx */
	MW_EMIT(out, 0x48, 0x0b, 0x48, THREAD(guard) - THREAD(key)); /* or ...(%rax),%rcx */
	leave(draft, IF_NOT_ZERO);

	const uint8_t until_sample = THREAD(until_sample[MW_STREAM_HEAP]) - THREAD(key);

	MW_EMIT(out, 0x48, 0x8b, 0x48, until_sample); /* mov ...(%rax),%rcx */
	MW_EMIT(out, 0x48, 0x29, 0xf9);               /* sub %rdi,%rcx */
	leave(draft, IF_NOT_ABOVE);
	MW_EMIT(out, 0x48, 0x89, 0x48, until_sample); /* mov %rcx,...(%rax) */
}

/* The favoured thread takes no jump. The others go back to the start, and then over its part. */
static void put_malloc(struct draft *draft)
{
	struct mw_emitter *out = &draft->out;

	put_ordinary_malloc(draft);
	MW_EMIT(out, 0xeb, 0); /* jmp ... */
	draft->entry_offset = out->len_bytes;
	MW_EMIT(out, 0x48, 0x8b, 0x05); /* mov ...,%rax */
	put_control(draft, CONTROL(favoured_key));
	MW_EMIT(out, 0x48, 0x85, 0xc0); /* test %rax,%rax */
	leave(draft, IF_ZERO);
	MW_EMIT(out, 0x64, 0x48, 0x8b, 0x0c, 0x25, 0, 0, 0, 0); /* mov %fs:0,%rcx */
	MW_EMIT(out, 0x48, 0x39, 0xc1);                         /* cmp %rax,%rcx */
	jump(draft, IF_NOT_ZERO, draft->shortcut->addr);
	MW_EMIT(out, 0x48, 0x8b, 0x0d); /* mov ...,%rcx */
	put_control(draft, CONTROL(favoured_until_sample));
	MW_EMIT(out, 0x48, 0x29, 0xf9); /* sub %rdi,%rcx */
	leave(draft, IF_NOT_ABOVE);
	MW_EMIT(out, 0x48, 0x89, 0x0d); /* mov %rcx,... */
	put_control(draft, CONTROL(favoured_until_sample));
	out->bytes[draft->entry_offset - 1] = (uint8_t)(out->len_bytes - draft->entry_offset);
}

static void put_free(struct draft *draft)
{
	struct mw_emitter *out = &draft->out;

	load_shared(draft);
	MW_EMIT(out, 0x48, 0x89, 0xf9, 0x48, 0xc1, 0xe9,
		MW_MARK_AREA_SHIFT); /* %rdi >> ... to %rcx */
	MW_EMIT(out, 0x69, 0xc9);    /* imul $...,%ecx,%ecx */
	mw_emit_32(out, MW_MARK_AREA_SPREAD);
	MW_EMIT(out, 0x41, 0x89, 0xfb, 0x41, 0xc1, 0xeb, MW_MARK_SHIFT); /* %edi >> ... to %r11d */
	MW_EMIT(out, 0x44, 0x01, 0xd9, 0x0f, 0xb7, 0xc9); /* add %r11d,%ecx; movzwl %cx,%ecx */
	MW_EMIT(out, 0x80, 0xbc, 0x08);                   /* cmpb $0,...(%rax,%rcx) */
	mw_emit_32(out, offsetof(struct mw_shared_memory, marks));
	MW_EMIT(out, 0);
	leave(draft, IF_NOT_ZERO);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written through `out`. */
struct mw_shortcut_code mw_shortcut_write(const struct mw_shortcut *shortcut,
					  uint8_t bytes[MW_SHORTCUT_MAX_BYTES])
{
	struct draft draft = {
		.out = { .bytes = bytes,
			 .room_bytes = MW_SHORTCUT_MAX_BYTES,
			 .addr = shortcut->addr },
		.shortcut = shortcut,
	};

	if (mw_arch_native() != &mw_arch_x86_64)
		return (struct mw_shortcut_code){ 0 };
	if (shortcut->kind == MW_SHORTCUT_SAMPLED_MALLOC)
		put_malloc(&draft);
	else if (shortcut->kind == MW_SHORTCUT_SAMPLED_FREE)
		put_free(&draft);
	if (draft.is_too_far || draft.out.full)
		return (struct mw_shortcut_code){ 0 };
	return (struct mw_shortcut_code){ draft.out.len_bytes, draft.entry_offset };
}
