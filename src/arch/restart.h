/* The kernel's private results of a syscall that a signal has cut short. */
#ifndef MW_ARCH_RESTART_H
#define MW_ARCH_RESTART_H

enum mw_restart_code {
	MW_RESTARTSYS = -512,    /* It starts again, unless a handler without SA_RESTART runs. */
	MW_RESTARTNOINTR = -513, /* It starts again in any case. */
	MW_RESTARTNOHAND = -514, /* It starts again, unless a handler runs. */
	MW_RESTART_RESTARTBLOCK = -516,
};

#endif
