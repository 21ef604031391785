/* Has a table from the start. Each byte of input makes it serve some requests, and answer "done".
 */
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>

#include "sites.h"

#define REQUESTS 100

struct entry {
	struct entry *next;
	char text[120];
};

struct {
	int port;
	struct {
		long count;
		struct entry **buckets;
	} tables[2];
} server;

__thread struct {
	long uses;
	void *buffer;
} session;

LOST(forget_reply)
HELD(add_entry, "server")

static sem_t ready;

static APART void serve(void)
{
	for (int i = 0; i < REQUESTS; i++) {
		struct entry *entry = add_entry(sizeof(*entry));

		entry->next = server.tables[1].buckets[i % 8];
		server.tables[1].buckets[i % 8] = entry;
		USE(forget_reply(333));
	}
}

static APART void *work(void *unused)
{
	struct {
		long depth;
		void *items;
	} queue = { 0, calloc(1, 300000) };

	session.buffer = calloc(1, 200000);
	scrub();
	sem_post(&ready);
	USE(&queue);
	while (queue.items)
		pause();
	return unused;
}

static APART void start(void)
{
	pthread_t thread;

	server.tables[1].buckets = calloc(50000, sizeof(struct entry *));
	sem_init(&ready, 0, 0);
	check(!pthread_create(&thread, NULL, work, NULL));
	sem_wait(&ready);
	/* A new thread starts with its creator's registers, so this comes after. */
	USE(calloc(1, 77777));
}

static APART void answer(char *reply)
{
	char byte = 0;

	do {
		if (byte)
			serve();
		scrub();
		check(write(STDOUT_FILENO, "done\n", 5) == 5);
	} while (read(STDIN_FILENO, &byte, 1) == 1);
	USE(reply);
}

int main(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	start();
	answer(calloc(1, 100000));
	return 0;
}
