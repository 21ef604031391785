/* Only its epoll set points to the open connections, which it replaces all the time. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "sites.h"

#define CONNECTIONS 32
#define PAUSE_MS 1

struct connection {
	struct connection *next;
	int fd;
};

/* They are kept, so that no address is used twice. */
struct connection *volatile closed;

static APART void open_connection(int set, int operation, int fd)
{
	struct connection *connection = calloc(1, sizeof(*connection));
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = connection };

	check(connection != NULL);
	connection->fd = fd;
	check(!epoll_ctl(set, operation, fd, &event));
}

static void replace_all(int set)
{
	for (int i = 0; i < CONNECTIONS; i++) {
		struct epoll_event event;

		if (epoll_wait(set, &event, 1, 0) != 1)
			continue;

		struct connection *connection = event.data.ptr;

		connection->next = closed;
		closed = connection;
		open_connection(set, EPOLL_CTL_MOD, connection->fd);
	}
}

/* It answers each byte of input with "done", and ends with its input. */
int main(void)
{
	const int set = epoll_create1(0);
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	char byte = 0;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (int i = 0; i < CONNECTIONS; i++)
		open_connection(set, EPOLL_CTL_ADD, eventfd(1, 0));
	for (;;) {
		const int is_asked = poll(&input, 1, PAUSE_MS) == 1;

		replace_all(set);
		if (is_asked && read(STDIN_FILENO, &byte, 1) != 1)
			return 0;
		if (is_asked)
			check(write(STDOUT_FILENO, "done\n", 5) == 5);
	}
}
