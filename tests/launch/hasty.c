/* hasty OLD-TITLE: has no loader and no start-up code, and rewrites that argument at once. */
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool starts_with(const volatile char *text, const char *start)
{
	while (*start && *text == *start)
		text++, start++;
	return !*start;
}

void start(void);
void start(void)
{
	volatile char *at = __builtin_frame_address(0);

	while (!starts_with(at, "OLD-TITLE"))
		at++;
	at[0] = 'N';
	at[1] = 'E';
	at[2] = 'W';
	syscall(SYS_exit_group, 0);
}
