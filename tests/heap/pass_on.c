/* pass_on PROGRAM ARGUMENT...: executes it, having allocated nothing. */
#include <unistd.h>

int main(int argc, char **argv)
{
	return argc > 1 ? execv(argv[1], argv + 1) : 2;
}
