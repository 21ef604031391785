/* Diverting functions of a target to entries of the agent. */
#ifndef MW_INJECT_HOOKS_H
#define MW_INJECT_HOOKS_H

#include "arch/patch.h"
#include "inject/injection.h"
#include "inject/shortcut.h"

#define MW_HOOK_DATA_WORDS 24

/* How an entry gets its struct mw_hook_site. The stack is as the function's caller left it. */
enum mw_hook_style {
	/* For C functions of up to three arguments: the caller's sp, the site and its fp follow. */
	MW_HOOK_ARGUMENTS,
	/* For any convention. x86_64: the site is pushed. aarch64: it is in x17; x16 is spent. */
	MW_HOOK_PRESERVING,
};

struct mw_hook {
	uint64_t addr; /* Of the function, in the process. */
	struct mw_patch patch;
	uint64_t entry;   /* From mw_injection_symbol. */
	uint8_t style;    /* enum mw_hook_style */
	uint8_t shortcut; /* enum mw_shortcut_kind: what the stub may do in the entry's place. */
	bool permanent;   /* It stays after a detach, and is not added again. */
	uint8_t data_words;
	uint64_t data[MW_HOOK_DATA_WORDS]; /* Becomes the site's, read-only. */
	const char *failure;               /* Set by mw_hooks_install: NULL, or the reason. */
};

/* While an injection has one, it may change each hook just before that is installed. */
struct mw_hook_editor {
	void (*edit)(struct mw_hook_editor *editor, struct mw_hook *hook);
};

/*
 * Installs hooks on functions of one module; injection has a remote. A function may be hooked
 * more than once: the later hook runs first, and its site's `original` leads to the earlier.
 */
void mw_hooks_install(struct mw_injection *injection, struct mw_hook *hooks, size_t count);

/*
 * Diverts the calls that go through the pointer at hook->addr, in the style MW_HOOK_ARGUMENTS. The
 * remote need have no stopped thread.
 */
void mw_hooks_install_pointer(struct mw_injection *injection, struct mw_hook *hook);

#endif
