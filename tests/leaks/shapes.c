/* Loses structures of several shapes, and holds blocks in each way that a pointer can. */
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "sites.h"

#define NODES 50
#define TAG (UINT64_C(0x5a) << 56)

struct node {
	struct node *next;
	void *payload;
};

LOST(dropped)
LOST(dropped_large)
LOST(list_head)
INDIRECT(list_node)
INDIRECT(list_payload)
LOST(self_linked)
LOST(behind_freed)
HELD(in_global, "registry")
HELD(in_chain, "registry")
HELD(in_static, "last_seen")
HELD(in_two, "by_id and by_name")
HELD(by_middle, "cursor")
HELD(by_last_word, "tail")
HELD(by_tag, "tagged")
HELD(in_tls, "scratch")
HELD(in_key, "pthread_setspecific")
HELD(in_mapping, "anonymous memory")
HELD(in_sealed, "anonymous memory")
HELD(in_epoll, "an epoll set")

struct node *registry;
void *by_id, *by_name;
char *cursor, *tail;
uint64_t tagged;
__thread void *scratch;

static APART void lose(void)
{
	struct node *node = list_head(sizeof(*node));

	for (int i = 0; i < NODES; i++) {
		node = node->next = list_node(sizeof(*node));
		node->payload = list_payload(100 + (size_t)i);
	}
	for (int i = 0; i < NODES; i++)
		USE(dropped(44));
	USE(dropped_large(3 << 20));
	node = self_linked(72);
	node->next = node;
	USE(node);

	/* Beyond the words that free writes its own links into. */
	void **holder = calloc(40, sizeof(*holder));

	check(holder != NULL);
	holder[20] = behind_freed(900);
	USE(holder);
	free(holder);
}

static void **new_mapping(void)
{
	void *page = mmap(NULL, (size_t)sysconf(_SC_PAGESIZE), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(page != MAP_FAILED);
	return page;
}

static APART void hold(void)
{
	static void *volatile last_seen;
	void **sealed = new_mapping();
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = in_epoll(210) };
	pthread_key_t key;
	int fds[2];

	registry = in_global(sizeof(*registry));
	registry->payload = in_chain(5000);
	last_seen = in_static(130);
	USE(last_seen);
	by_id = by_name = in_two(140);
	cursor = (char *)by_middle(150) + 77;
	tail = (char *)by_last_word(152) + 144;
	tagged = (uintptr_t)by_tag(160) | TAG;
	scratch = in_tls(170);
	check(!pthread_key_create(&key, NULL) && !pthread_setspecific(key, in_key(180)));
	new_mapping()[3] = in_mapping(190);
	sealed[5] = in_sealed(200);
	check(!mprotect(sealed, (size_t)sysconf(_SC_PAGESIZE), PROT_READ));
	check(!pipe(fds) && !epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, fds[0], &event));
}

/* With an argument it loses nothing. */
int main(int argc, char **argv)
{
	(void)argv;
	hold();
	if (argc == 1)
		lose();
	scrub();
	return 0;
}
