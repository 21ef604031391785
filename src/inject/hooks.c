/*
 * Every step leaves a target that works: first the stubs are written, then threads are moved out of
 * the bytes that will change, and only then do the jumps go in.
 */
#include "inject/hooks.h"

#include <string.h>

#include "agent/shared.h"
#include "arch/inject.h"
#include "inject/agent_file.h"
#include "inject/cave.h"
#include "inject/shadow_stack.h"

#define ISLAND_UNIT_BYTES (UINT64_C(64) << 10) /* Whole pages of any size. */
#define TYPICAL_STUB_BYTES 256
#define STACK_SEARCH_BYTES (64 << 10)
#define MAX_STUB_BYTES                                                                             \
	(sizeof(struct mw_stub) + sizeof(struct mw_hook_site) +                                    \
	 MW_HOOK_DATA_WORDS * sizeof(uint64_t) + MW_DIVERT_MAX_BYTES + MW_SHORTCUT_MAX_BYTES +     \
	 MW_PATCH_MAX_TRAMPOLINE + MW_STUB_ALIGNMENT)

/* A stub as it would be at one address. */
struct stub_draft {
	union {
		struct mw_stub stub;
		uint8_t bytes[MAX_STUB_BYTES];
	};
	struct mw_trampoline trampoline;
};

/* What a function begins with now. */
struct function_start {
	uint8_t bytes[MW_PATCH_MAX_DISPLACED];
	uint64_t earlier_hook; /* Where those bytes jump to, if they are ours; else 0. */
};

struct jump {
	struct mw_hook *hook;
	uint8_t bytes[MW_PATCH_MAX_JUMP];
};

struct batch {
	struct mw_injection *injection;
	size_t hooks_left;
	bool knows_shadow_stack, has_shadow_stack;
	bool out_of_reach; /* A new island would not help, or may not be made. */
	bool is_sandboxed;
	MW_VEC(struct jump) jumps;
	struct mw_map planned; /* By address: the index of its last jump. */
	struct mw_map moves;   /* From a displaced instruction to its copy. */
	uint64_t lowest_move, highest_move;
};

static uint64_t patch_addr(const struct mw_hook *hook)
{
	return hook->addr + hook->patch.offset;
}

/* Returns the offset of its code. */
static size_t start_stub(const struct mw_hook *hook, uint64_t addr, struct stub_draft *draft)
{
	struct mw_stub *stub = &draft->stub;

	memset(draft->bytes, 0, sizeof(draft->bytes));
	stub->patch_addr = patch_addr(hook);
	stub->code_offset = (uint16_t)(sizeof(*stub) + sizeof(struct mw_hook_site) +
				       hook->data_words * sizeof(uint64_t));
	stub->permanent = hook->permanent;
	stub->site = addr + sizeof(*stub);
	return stub->code_offset;
}

static void finish_stub(const struct mw_hook *hook, const struct mw_hook_site *site,
			size_t len_bytes, struct stub_draft *draft)
{
	uint8_t *at = draft->bytes + sizeof(draft->stub);

	memcpy(at, site, sizeof(*site));
	memcpy(at + sizeof(*site), hook->data, hook->data_words * sizeof(uint64_t));
	draft->stub.len_bytes =
		(uint16_t)((len_bytes + MW_STUB_ALIGNMENT - 1) & -MW_STUB_ALIGNMENT);
}

static bool is_drafted(const struct mw_stub *old, const struct stub_draft *draft)
{
	return old->len_bytes == draft->stub.len_bytes &&
	       !memcmp(old, draft->bytes, old->len_bytes);
}

/* If it can be had, it becomes the way into the stub. Returns its length. */
static size_t add_shortcut(const struct mw_injection *injection, const struct mw_hook *hook,
			   uint64_t addr, size_t offset, struct stub_draft *draft)
{
	const struct mw_shortcut shortcut = { hook->shortcut, addr + offset,
					      addr + draft->stub.code_offset,
					      injection->agent_addr + MW_AGENT_CONTROL };
	const struct mw_shortcut_code code = mw_shortcut_write(&shortcut, draft->bytes + offset);

	if (code.len_bytes)
		draft->stub.code_offset = (uint16_t)(offset + code.entry_offset);
	return code.len_bytes;
}

static bool build_stub(const struct mw_injection *injection, const struct mw_hook *hook,
		       const struct function_start *entry, uint64_t addr, struct stub_draft *draft)
{
	struct mw_stub *stub = &draft->stub;
	struct mw_hook_site site = { entry->earlier_hook, hook->entry };
	size_t len = start_stub(hook, addr, draft);

	stub->jump_bytes = hook->patch.jump_bytes;
	memcpy(stub->covered, entry->bytes, stub->jump_bytes);
	len += mw_injector_native()->divert(addr + len, stub->site, hook->entry,
					    hook->style == MW_HOOK_PRESERVING, draft->bytes + len);
	if (!site.original) {
		len += add_shortcut(injection, hook, addr, len, draft);
		site.original = addr + len;
		if (!mw_patch_relocate(&hook->patch, hook->addr, site.original, &draft->trampoline))
			return false;
		memcpy(draft->bytes + len, draft->trampoline.bytes, draft->trampoline.len_bytes);
		len += draft->trampoline.len_bytes;
	}
	if (!mw_patch_jump(&hook->patch, hook->addr, addr + stub->code_offset, stub->jump))
		return false;
	finish_stub(hook, &site, len, draft);
	return true;
}

/* The stub of ours that an entry jumps to, or NULL. */
static const struct mw_stub_ref *find_earlier(const struct mw_journal *journal,
					      const struct mw_hook *hook,
					      const struct function_start *entry)
{
	const struct mw_stub_ref *ref = NULL;

	while ((ref = mw_journal_next(journal, patch_addr(hook), ref)))
		if (!memcmp(mw_journal_stub(journal, ref)->jump, entry->bytes,
			    hook->patch.jump_bytes))
			break;
	return ref;
}

static bool read_entry(struct batch *batch, const struct mw_hook *hook,
		       struct function_start *entry)
{
	const struct mw_map_slot *planned = mw_map_find(&batch->planned, patch_addr(hook));

	if (!mw_remote_read(batch->injection->remote, patch_addr(hook), entry->bytes,
			    MW_MAX(hook->patch.displaced_bytes, hook->patch.jump_bytes)))
		return false;
	if (planned && planned->number < batch->jumps.count)
		memcpy(entry->bytes, batch->jumps.items[planned->number].bytes,
		       hook->patch.jump_bytes);
	return true;
}

/* An earlier attach has mostly left the very stub that is needed. */
static bool reuse(const struct mw_injection *injection, const struct mw_hook *hook,
		  const struct function_start *entry, struct stub_draft *draft)
{
	const struct mw_journal *journal = &injection->journal;
	const struct mw_stub_ref *ref = NULL;

	while ((ref = mw_journal_next(journal, patch_addr(hook), ref))) {
		const struct mw_stub *old = mw_journal_stub(journal, ref);

		if (build_stub(injection, hook, entry, mw_journal_addr(journal, ref), draft) &&
		    is_drafted(old, draft))
			return true;
	}
	return false;
}

static struct mw_island *find_room(struct batch *batch, uint64_t addr)
{
	struct mw_journal *journal = &batch->injection->journal;
	struct mw_island *island = mw_journal_room(journal, addr, MAX_STUB_BYTES);
	uint64_t wanted_bytes = batch->hooks_left * TYPICAL_STUB_BYTES + MAX_STUB_BYTES;

	if (island || batch->out_of_reach)
		return island;
	batch->is_sandboxed = !mw_injection_may_call(batch->injection);
	if (!batch->is_sandboxed &&
	    mw_injection_add_island(batch->injection, addr,
				    (wanted_bytes + ISLAND_UNIT_BYTES) & -ISLAND_UNIT_BYTES))
		island = mw_journal_room(journal, addr, MAX_STUB_BYTES);
	batch->out_of_reach = !island;
	return island;
}

static void note_moves(struct batch *batch, const struct mw_hook *hook,
		       const struct mw_trampoline *trampoline)
{
	for (uint64_t pc = patch_addr(hook) + 1;
	     pc < patch_addr(hook) + hook->patch.displaced_bytes; pc++) {
		uint64_t moved = mw_patch_move_pc(&hook->patch, hook->addr, trampoline, pc);

		if (moved != pc) {
			mw_map_put(&batch->moves, pc)->number = moved;
			batch->lowest_move = MW_MIN(batch->lowest_move, pc);
			batch->highest_move = MW_MAX(batch->highest_move, pc);
		}
	}
}

static void note_jump(struct batch *batch, struct mw_hook *hook, const struct mw_stub *stub)
{
	struct jump jump = { .hook = hook };

	memcpy(jump.bytes, stub->jump, sizeof(jump.bytes));
	mw_map_put(&batch->planned, stub->patch_addr)->number = batch->jumps.count;
	MW_VEC_PUSH(&batch->jumps, jump);
}

static bool meets_shadow_stack(struct batch *batch, const struct mw_hook *hook,
			       const struct mw_trampoline *trampoline)
{
	size_t count = 0;

	if (!mw_shadow_stack_forbids(&hook->patch, trampoline))
		return false;
	if (!batch->knows_shadow_stack)
		batch->has_shadow_stack = mw_shadow_stack_is_expected(
			mw_remote_threads(batch->injection->remote, &count)[0]);
	batch->knows_shadow_stack = true;
	return batch->has_shadow_stack;
}

/* NULL, or why it cannot be done. */
static const char *prepare(struct batch *batch, struct mw_hook *hook)
{
	struct mw_journal *journal = &batch->injection->journal;
	struct function_start entry = { 0 };
	struct stub_draft draft;

	if (!read_entry(batch, hook, &entry))
		return "its code cannot be read";
	if (memcmp(entry.bytes, hook->patch.original, hook->patch.displaced_bytes) != 0) {
		const struct mw_stub_ref *ref = find_earlier(journal, hook, &entry);

		if (!ref)
			return "something else has changed its code";
		if (hook->permanent && mw_journal_stub(journal, ref)->permanent)
			return NULL;
		entry.earlier_hook =
			mw_journal_addr(journal, ref) + mw_journal_stub(journal, ref)->code_offset;
	}
	if (!reuse(batch->injection, hook, &entry, &draft)) {
		struct mw_island *island = find_room(batch, hook->addr);

		if (!island && batch->is_sandboxed)
			return "a seccomp filter might kill the process for the call that makes room for a stub (--force takes that risk)";
		if (!island || !build_stub(batch->injection, hook, &entry,
					   island->addr + island->used.count, &draft))
			return "there is no room for a stub near it";
		mw_journal_add(journal, island, &draft.stub);
	}
	if (!entry.earlier_hook && meets_shadow_stack(batch, hook, &draft.trampoline))
		return "it begins with a call or a far branch, which cannot be moved under a shadow stack (see GLIBC_TUNABLES)";
	if (batch->injection->code_may_run && !entry.earlier_hook)
		note_moves(batch, hook, &draft.trampoline);
	note_jump(batch, hook, &draft.stub);
	return NULL;
}

static uint64_t moved(const struct batch *batch, uint64_t pc)
{
	const struct mw_map_slot *move = pc < batch->lowest_move || pc > batch->highest_move
						 ? NULL
						 : mw_map_find(&batch->moves, pc);

	return move ? move->number : pc;
}

/*
 * No call returns into displaced bytes and no pointer leads there, so a word of the stack with such
 * an address is the program counter of a signal frame, or is dead.
 */
static void move_signal_frames(const struct batch *batch, pid_t tid, uint64_t sp, uint64_t *words)
{
	struct mw_remote *remote = batch->injection->remote;
	uint64_t start = sp & -sizeof(*words);
	/* A thread's own storage lies just above its stack, which for most is nearly empty. */
	uint64_t to_top = mw_injector_native()->thread_pointer(tid) - start;
	size_t count =
		mw_remote_read_some(remote, start, words, MW_MIN(to_top, STACK_SEARCH_BYTES)) /
		sizeof(*words);

	for (size_t i = 0; i < count; i++) {
		uint64_t pc = moved(batch, words[i]);

		if (pc != words[i])
			mw_remote_write(remote, start + i * sizeof(pc), &pc, sizeof(pc));
	}
}

static void move_threads(const struct batch *batch)
{
	MW_FREED uint64_t *words = mw_alloc(1, STACK_SEARCH_BYTES);
	size_t count = 0;
	const pid_t *tids = mw_remote_threads(batch->injection->remote, &count);

	for (size_t i = 0; i < count; i++) {
		const struct mw_arch *arch = mw_arch_native();
		struct mw_regset regs;

		if (!mw_regset_read(tids[i], &regs) || regs.arch != arch)
			continue;

		uint64_t pc = regs.word[arch->pc_slot];

		regs.word[arch->pc_slot] = moved(batch, pc);
		if (regs.word[arch->pc_slot] != pc)
			mw_regset_write(tids[i], &regs);
		move_signal_frames(batch, tids[i], regs.word[arch->dwarf_slots[arch->dwarf_sp]],
				   words);
	}
}

static void commit(struct batch *batch)
{
	struct mw_remote *remote = batch->injection->remote;
	bool is_ready = mw_journal_flush(&batch->injection->journal, remote);

	/* A thread on a detour would come back to where it stood, if we died or it is frozen. */
	if (batch->moves.count && is_ready) {
		is_ready = mw_remote_rest(remote);
		if (is_ready)
			move_threads(batch);
	}
	for (size_t i = 0; i < batch->jumps.count; i++) {
		const struct jump *jump = &batch->jumps.items[i];

		if (!is_ready || !mw_remote_write(remote, patch_addr(jump->hook), jump->bytes,
						  jump->hook->patch.jump_bytes))
			jump->hook->failure = "its code cannot be written";
	}
}

/* NULL, or why no function of that module can be hooked. */
static const char *obstacle(struct mw_injection *injection, uint64_t addr)
{
	struct mw_vma vma;

	if (!mw_injection_start(injection))
		return "the agent is not running";
	if (!injection->remote)
		return "it was loaded while memwatch made no stops (use --exact)";
	if (mw_proc_vma_at(injection->target->tid, addr, &vma) && !mw_is_private_code(&vma))
		return "its code is shared with its file";
	return NULL;
}

void mw_hooks_install(struct mw_injection *injection, struct mw_hook *hooks, size_t count)
{
	struct batch batch = { .injection = injection, .lowest_move = UINT64_MAX };
	const char *failure = count ? obstacle(injection, hooks[0].addr) : NULL;

	for (size_t i = 0; i < count; i++) {
		batch.hooks_left = count - i;
		if (injection->editor && !failure)
			injection->editor->edit(injection->editor, &hooks[i]);
		hooks[i].failure = failure ? failure : prepare(&batch, &hooks[i]);
	}
	if (batch.jumps.count)
		commit(&batch);
	MW_VEC_FREE(&batch.jumps);
	mw_map_clear(&batch.planned);
	mw_map_clear(&batch.moves);
}

static void build_pointer_stub(const struct mw_hook *hook, uint64_t original, uint64_t addr,
			       struct stub_draft *draft)
{
	const struct mw_hook_site site = { original, hook->entry };
	const size_t code_offset = start_stub(hook, addr, draft);
	const uint64_t code = addr + code_offset;
	struct mw_stub *stub = &draft->stub;

	stub->jump_bytes = sizeof(code);
	memcpy(stub->jump, &code, sizeof(code));
	memcpy(stub->covered, &original, sizeof(original));
	finish_stub(hook, &site,
		    code_offset + mw_injector_native()->divert(code, stub->site, hook->entry, false,
							       draft->bytes + code_offset),
		    draft);
}

/* A pointer reaches any island, and the agent has one wherever it has a hook. */
static bool place_pointer_stub(struct mw_journal *journal, const struct mw_hook *hook,
			       uint64_t original, struct stub_draft *draft)
{
	for (const struct mw_stub_ref *ref = NULL;
	     (ref = mw_journal_next(journal, hook->addr, ref));) {
		build_pointer_stub(hook, original, mw_journal_addr(journal, ref), draft);
		if (is_drafted(mw_journal_stub(journal, ref), draft))
			return true;
	}
	for (size_t i = 0; i < journal->islands.count; i++) {
		struct mw_island *island = &journal->islands.items[i];

		if (island->len_bytes - island->used.count >= MAX_STUB_BYTES) {
			build_pointer_stub(hook, original, island->addr + island->used.count,
					   draft);
			mw_journal_add(journal, island, &draft->stub);
			return true;
		}
	}
	return false;
}

void mw_hooks_install_pointer(struct mw_injection *injection, struct mw_hook *hook)
{
	struct mw_remote *remote = injection->remote;
	struct stub_draft draft;
	uint64_t pointer = 0;
	const bool is_read = mw_remote_read(remote, hook->addr, &pointer, sizeof(pointer));
	/* The program may have copied a pointer of ours, and put it back after we had left. */
	const uint64_t original = mw_journal_original(&injection->journal, pointer);

	hook->failure = NULL;
	if (!is_read || !mw_image_code_at(injection->target->image, original))
		hook->failure = "a pointer leads to no function";
	else if (!place_pointer_stub(&injection->journal, hook, original, &draft))
		hook->failure = "there is no room for a stub";
	else if (!mw_journal_flush(&injection->journal, remote) ||
		 (memcmp(&pointer, draft.stub.jump, sizeof(pointer)) != 0 &&
		  !mw_remote_write(remote, hook->addr, draft.stub.jump, draft.stub.jump_bytes)))
		hook->failure = "its memory cannot be written";
}
