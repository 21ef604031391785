#include "runtimes/jvm/jvm.h"

#include <elf.h>
#include <string.h>

#include "runtimes/jvm/code.h"
#include "util/alloc.h"

/* On both processors a frame ends with the caller's frame pointer and the return address. */
#define LINK_BYTES (2 * MW_JVM_WORD)
#define RETURN_SLOT 1
/* The interpreter's, in words from its frame pointer. */
#define CALLER_SP_SLOT (-1) /* Before the caller's frame was extended for the locals. */
#define METHOD_SLOT (-3)

#define MAX_FRAME_BYTES (UINT64_C(4) << 20)
/* An interrupted stub with a larger frame has probably none, and a caller's frame pointer. */
#define MAX_LEAF_STUB_BYTES 256

/* What the exported tables leave out: see frame_x86.hpp and frame_aarch64.hpp in HotSpot. */
static const struct processor {
	uint16_t elf_machine;
	int bcp_slot;          /* Where the interpreter saves its bytecode pointer for a call. */
	unsigned bcp_register; /* By DWARF number. */
	/* The store by which a prologue touches the stack ahead, before it changes anything. */
	uint32_t probe_mask, probe;
	/* An interpreted frame is built over the unused part of its caller's operand stack. */
	bool frames_overlap;
} processors[] = {
	{ EM_X86_64, -8, 13, 0x00ffffff, 0x00248489, false }, /* mov %eax, OFFSET(%rsp) */
	{ EM_AARCH64, -9, 22, 0xfffffc1f, 0xf900001f, true }, /* str xzr, [REGISTER] */
};

struct jvm {
	enum mw_jvm_layout_state state;
	struct mw_jvm_layout layout;
	struct mw_jvm_methods methods;
	struct mw_jvm_code code;
	/* The last frame that was stepped through, and where its caller's begins. */
	enum mw_jvm_frame_kind last_kind;
	uint64_t last_caller_sp;
};

/* One frame of a walk. */
struct frame {
	struct jvm *jvm;
	struct mw_script_step *step;
	const struct processor *processor;
	struct mw_jvm_reader reader;
	uint64_t sp;
	enum mw_jvm_frame_kind callee; /* MW_JVM_OPAQUE if that is not the JVM's generated code. */
};

static void *open_jvm(const struct mw_runtime_file *file, struct mw_memory memory)
{
	struct jvm *jvm = mw_alloc(1, sizeof(*jvm));

	jvm->methods.file = *file;
	jvm->state = mw_jvm_layout_read(&jvm->layout, file, memory);
	if (jvm->state != MW_JVM_UNKNOWN)
		return jvm;
	free(jvm);
	return NULL;
}

static void close_jvm(void *state)
{
	struct jvm *jvm = state;

	mw_jvm_code_release(&jvm->code);
	mw_jvm_methods_release(&jvm->methods);
	free(jvm);
}

static bool get_register(const struct mw_regs *regs, unsigned number, uint64_t *value)
{
	*value = regs->dwarf[number];
	return regs->known >> number & 1;
}

static bool read_slot(const struct frame *frame, uint64_t base, int slot, uint64_t *word)
{
	return frame->step->read_stack(frame->step->stack, base + (uint64_t)slot * MW_JVM_WORD,
				       word);
}

static bool get_fp(const struct frame *frame, uint64_t most_bytes, uint64_t *fp)
{
	const struct mw_regs *regs = frame->step->regs;

	mw_trail_guess_fp(frame->step->trail, regs);
	return get_register(regs, regs->arch->dwarf_fp, fp) && *fp % MW_JVM_WORD == 0 &&
	       *fp - frame->sp <= most_bytes;
}

/* link is where the caller's frame pointer and the return address are. */
static bool leave(const struct frame *frame, uint64_t link, uint64_t caller_sp)
{
	struct mw_script_step *step = frame->step;
	struct mw_regs *regs = step->regs;
	const struct mw_arch *arch = regs->arch;

	if (caller_sp <= frame->sp ||
	    !step->peek_stack(step->stack, link, &regs->dwarf[arch->dwarf_fp]))
		return false;
	mw_trail_restore_fp(step->trail, link, regs->dwarf[arch->dwarf_fp]);
	regs->known = 1U << arch->dwarf_sp | 1U << arch->dwarf_fp;
	regs->dwarf[arch->dwarf_sp] = caller_sp;
	return read_slot(frame, link, RETURN_SLOT, &regs->pc);
}

static bool leave_sized(const struct frame *frame, const struct mw_jvm_pc *info)
{
	const uint64_t caller_sp = frame->sp + info->frame_bytes;

	return info->frame_bytes >= LINK_BYTES && leave(frame, caller_sp - LINK_BYTES, caller_sp);
}

static bool leave_chained(const struct frame *frame)
{
	uint64_t fp = 0;

	return get_fp(frame, frame->step->pc_is_return ? MAX_FRAME_BYTES : MAX_LEAF_STUB_BYTES,
		      &fp) &&
	       leave(frame, fp, fp + LINK_BYTES);
}

/* A prologue's page faults are at its probe, where all is still as the call left it. */
static bool is_at_probe(struct frame *frame)
{
	const uint64_t instruction = mw_jvm_word(&frame->reader, frame->step->regs->pc);

	return (instruction & frame->processor->probe_mask) == frame->processor->probe;
}

static bool leave_frameless(const struct frame *frame)
{
	struct mw_regs *regs = frame->step->regs;
	const struct mw_arch *arch = regs->arch;

	if (arch->has_link_register) {
		if (!get_register(regs, arch->dwarf_ra, &regs->pc))
			return false;
	} else {
		if (!read_slot(frame, frame->sp, 0, &regs->pc))
			return false;
		regs->dwarf[arch->dwarf_sp] += MW_JVM_WORD;
	}
	regs->known &= 1U << arch->dwarf_sp | 1U << arch->dwarf_fp;
	return true;
}

/* False if the frame is not the method's: it is being built, or the interpreter has left it. */
static bool find_bci(const struct frame *frame, uint64_t fp, const struct mw_jvm_method *method,
		     uint32_t *bci)
{
	const struct mw_script_step *step = frame->step;
	uint64_t bcp = 0;

	*bci = MW_JVM_NO_BCI;
	if (step->pc_is_return && !method->code_bytes)
		return true;
	if (step->pc_is_return ? !read_slot(frame, fp, frame->processor->bcp_slot, &bcp)
			       : !get_register(step->regs, frame->processor->bcp_register, &bcp))
		return false;
	if (!method->code_bytes)
		return !bcp || bcp == method->code_addr;
	*bci = (uint32_t)(bcp - method->code_addr);
	return bcp - method->code_addr < method->code_bytes;
}

static bool leave_interpreted(const struct frame *frame)
{
	struct mw_jvm_methods *methods = &frame->jvm->methods;
	uint64_t fp = 0;
	uint64_t addr = 0;
	uint64_t caller_sp = 0;
	uint32_t bci = 0;

	if (!get_fp(frame, MAX_FRAME_BYTES, &fp) || !read_slot(frame, fp, METHOD_SLOT, &addr))
		return false;

	struct mw_jvm_method *method = mw_jvm_method_at(methods, frame->reader, addr);

	if (method)
		mw_jvm_identity_guard(&method->identity, frame->step->trail);
	if (!method || !find_bci(frame, fp, method, &bci)) {
		mw_trail_mark_incomplete(frame->step->trail);
		return false;
	}
	frame->step->frames[0] = mw_jvm_method_frame(methods, &frame->reader, method, bci);
	if (!read_slot(frame, fp, CALLER_SP_SLOT, &caller_sp))
		return false;
	/* Such a caller is interpreted too, or is the call stub: its frame pointer will do. */
	if (frame->processor->frames_overlap && fp - caller_sp <= MAX_FRAME_BYTES)
		caller_sp = fp + LINK_BYTES;
	return caller_sp - fp <= MAX_FRAME_BYTES && leave(frame, fp, caller_sp);
}

static const struct mw_jvm_pc *look_up(const struct frame *frame, uint64_t pc)
{
	struct jvm *jvm = frame->jvm;
	const struct mw_jvm_pc *info = mw_jvm_code_at(&jvm->code, &jvm->methods, frame->reader, pc,
						      frame->step->pc_is_return);

	if (info)
		mw_jvm_identity_guard(&info->identity, frame->step->trail);
	else
		mw_trail_mark_incomplete(frame->step->trail);
	return info;
}

static const struct mw_jvm_pc *find_pc(const struct frame *frame)
{
	const struct mw_regs *regs = frame->step->regs;
	const struct mw_jvm_pc *info = look_up(frame, regs->pc);
	uint64_t original = 0;

	if (!info || info->kind != MW_JVM_DEOPTIMISED)
		return info;
	if (!read_slot(frame, frame->sp + info->original_pc_offset, 0, &original))
		return NULL;
	return look_up(frame, original & ~regs->signature_mask);
}

/* Names the frame, and moves on to its caller. False if that cannot be done with certainty. */
static bool leave_frame(struct frame *frame, const struct mw_jvm_pc *info)
{
	memcpy(frame->step->frames, info->frames, info->frame_count * sizeof(*info->frames));
	frame->step->frame_count = info->frame_count;
	switch (info->kind) {
	case MW_JVM_INTERPRETED:
		return frame->callee != MW_JVM_DEOPTIMISER && leave_interpreted(frame);
	case MW_JVM_SIZED:
	case MW_JVM_DEOPTIMISER:
		return leave_sized(frame, info);
	case MW_JVM_LEAF_CALL:
		/* It is a collector's barrier that pushes registers, to call the JVM directly. */
		return frame->callee == MW_JVM_CHAINED && leave_sized(frame, info);
	case MW_JVM_CHAINED:
		return leave_chained(frame);
	case MW_JVM_ENTRY:
		return leave_frameless(frame);
	case MW_JVM_PROLOGUE:
		return is_at_probe(frame) && leave_frameless(frame);
	default:
		return false;
	}
}

static const struct processor *processor_of(const struct mw_arch *arch)
{
	for (size_t i = 0; i < MW_COUNT(processors); i++)
		if (processors[i].elf_machine == arch->elf_machine)
			return &processors[i];
	return NULL;
}

static bool is_in_code_cache(const struct frame *frame)
{
	struct jvm *jvm = frame->jvm;
	const struct mw_script_step *step = frame->step;

	if (jvm->state == MW_JVM_NOT_STARTED)
		jvm->state = mw_jvm_layout_read(&jvm->layout, &jvm->methods.file, step->memory);
	if (jvm->state == MW_JVM_UNKNOWN)
		return false;
	if (jvm->state == MW_JVM_KNOWN && mw_jvm_code_open(&jvm->code, frame->reader))
		return mw_jvm_code_holds(&jvm->code, step->regs->pc);
	mw_trail_mark_incomplete(step->trail);
	return false;
}

static enum mw_script_outcome step_jvm(void *state, struct mw_script_step *step)
{
	struct jvm *jvm = state;
	struct mw_regs *regs = step->regs;
	struct frame frame = {
		.jvm = jvm,
		.step = step,
		.processor = processor_of(regs->arch),
		.reader = { &jvm->layout, step->memory, .is_late = step->is_late },
		.sp = regs->dwarf[regs->arch->dwarf_sp],
	};

	frame.callee = jvm->last_caller_sp == frame.sp ? jvm->last_kind : MW_JVM_OPAQUE;
	jvm->last_caller_sp = 0;
	if (!frame.processor || !is_in_code_cache(&frame))
		return MW_SCRIPT_BY_RULE;

	const struct mw_jvm_pc *info = find_pc(&frame);

	/* Compiled code keeps no frame pointer, so the native rule would only guess. */
	if (!info || !leave_frame(&frame, info)) {
		regs->pc = 0;
		return MW_SCRIPT_STEPPED;
	}
	jvm->last_kind = info->kind;
	jvm->last_caller_sp = regs->dwarf[regs->arch->dwarf_sp];
	return MW_SCRIPT_STEPPED;
}

static bool start_trails(void *state)
{
	(void)state;
	return true;
}

const struct mw_runtime mw_jvm_runtime = {
	.marker = "gHotSpotVMStructs",
	.open = open_jvm,
	.close = close_jvm,
	.step = step_jvm,
	.start_trails = start_trails,
};
