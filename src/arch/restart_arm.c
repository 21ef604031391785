/*
 * A thread that stands before such a call may also be about to make it for the first time. So only
 * calls that may fail with EINTR are here. For the same reason none goes on by the kernel's restart
 * block, which might be that of an earlier call.
 */
#include "arch/restart_arm.h"

#include <fcntl.h>
#include <linux/futex.h>

enum {
	NR_FCNTL = 25,
	NR_IOCTL = 29,
	NR_FLOCK = 32,
	NR_OPENAT = 56,
	NR_READ = 63,
	NR_WRITE = 64,
	NR_READV = 65,
	NR_WRITEV = 66,
	NR_SENDFILE = 71,
	NR_PSELECT6 = 72,
	NR_PPOLL = 73,
	NR_SPLICE = 76,
	NR_WAITID = 95,
	NR_FUTEX = 98,
	NR_NANOSLEEP = 101,
	NR_CLOCK_NANOSLEEP = 115,
	NR_RESTART_SYSCALL = 128,
	NR_RT_SIGSUSPEND = 133,
	NR_MQ_TIMEDSEND = 182,
	NR_MQ_TIMEDRECEIVE = 183,
	NR_MSGRCV = 188,
	NR_MSGSND = 189,
	NR_ACCEPT = 202,
	NR_CONNECT = 203,
	NR_SENDTO = 206,
	NR_RECVFROM = 207,
	NR_SENDMSG = 211,
	NR_RECVMSG = 212,
	NR_ACCEPT4 = 242,
	NR_RECVMMSG = 243,
	NR_WAIT4 = 260,
	NR_SENDMMSG = 269,
};

/* Arguments. */
enum {
	COMMAND = 1,
	FUTEX_TIMEOUT = 3
};

enum mw_restart_code mw_arm_restart_code(const struct mw_regset *saved)
{
	const int command = (int)saved->word[COMMAND];

	switch (saved->word[saved->arch->syscall_slot]) {
	case NR_FCNTL:
		return command == F_SETLKW || command == F_OFD_SETLKW ? MW_RESTARTSYS : 0;
	case NR_FUTEX:
		if ((command & FUTEX_CMD_MASK) != FUTEX_WAIT &&
		    (command & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET)
			return 0;
		return saved->word[FUTEX_TIMEOUT] ? MW_RESTARTNOHAND : MW_RESTARTSYS;
	case NR_CLOCK_NANOSLEEP:
	case NR_MSGRCV:
	case NR_MSGSND:
	case NR_NANOSLEEP:
	case NR_PPOLL:
	case NR_PSELECT6:
	case NR_RESTART_SYSCALL:
	case NR_RT_SIGSUSPEND:
		return MW_RESTARTNOHAND;
	case NR_ACCEPT:
	case NR_ACCEPT4:
	case NR_CONNECT:
	case NR_FLOCK:
	case NR_IOCTL:
	case NR_MQ_TIMEDRECEIVE:
	case NR_MQ_TIMEDSEND:
	case NR_OPENAT:
	case NR_READ:
	case NR_READV:
	case NR_RECVFROM:
	case NR_RECVMMSG:
	case NR_RECVMSG:
	case NR_SENDFILE:
	case NR_SENDMMSG:
	case NR_SENDMSG:
	case NR_SENDTO:
	case NR_SPLICE:
	case NR_WAIT4:
	case NR_WAITID:
	case NR_WRITE:
	case NR_WRITEV:
		return MW_RESTARTSYS;
	default:
		return 0;
	}
}
