/* Holds and loses blocks in awkward ways. Each way has a size of its own, which it prints. */
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT 100
#define CHAIN_COUNT 50000
#define NOINLINE __attribute__((noinline))

struct node {
	struct node *next;
};

uintptr_t middles[COUNT], low_tags[COUNT], high_tags[COUNT], boxed[COUNT], last_words[COUNT],
	ends[COUNT];
void *by_id[COUNT], *by_name[COUNT];
char *notes[COUNT];
struct node *history, *journal;
void **reserve;

static pthread_barrier_t visiting;

static void *block_of(size_t size)
{
	void *block = calloc(1, size);

	if (!block)
		abort();
	return block;
}

static void say(const char *name, size_t size)
{
	printf("%s %zu\n", name, size);
}

static void hold(const char *name, uintptr_t *words, size_t size, uintptr_t added)
{
	for (size_t i = 0; i < COUNT; i++)
		words[i] = (uintptr_t)block_of(size) + added;
	say(name, size);
}

static struct node *chain(size_t count, size_t size)
{
	struct node *head = NULL;

	while (count--) {
		struct node *node = block_of(size);

		node->next = head;
		head = node;
	}
	return head;
}

/* On a thread that ends, so that no stale word keeps them. */
static void *lose(void *unused)
{
	for (size_t i = 0; i < COUNT; i++) {
		struct node *ring = chain(3, 312);

		ring->next->next->next = ring;
	}
	say("rings", 312);
	return unused;
}

static void *visit_history(void *node)
{
	void *volatile kept = node;
	char byte;

	pthread_barrier_wait(&visiting);
	return read(0, &byte, 1) > 0 ? kept : NULL;
}

static void run_on_own_stack(void *(*body)(void *))
{
	size_t stack_bytes = (size_t)1 << 20;
	void *stack = block_of(stack_bytes);
	pthread_attr_t attributes;
	pthread_t thread;

	if (pthread_attr_init(&attributes) ||
	    pthread_attr_setstack(&attributes, stack, stack_bytes) ||
	    pthread_create(&thread, &attributes, body, NULL) || pthread_join(thread, NULL))
		abort();
	free(stack);
}

static NOINLINE void fill(void)
{
	size_t reserve_words = ((size_t)256 << 20) / sizeof(*reserve);

	hold("middles", middles, 104, 50);
	hold("low_tags", low_tags, 120, 3);
	hold("high_tags", high_tags, 136, (uintptr_t)0xa5c3 << 48);
	hold("boxed", boxed, 152, (uintptr_t)0xfffc << 48 | 1);
	hold("last_words", last_words, 168, 160);
	hold("ends", ends, 184, 184);
	for (size_t i = 0; i < COUNT; i++) {
		by_id[i] = by_name[i] = block_of(200);
		notes[i] = block_of(216);
		snprintf(notes[i], 216, "the password is swordfish %zu", i);
	}
	say("shared", 200);
	say("notes", 216);
	history = chain(CHAIN_COUNT, 40);
	say("history", 40);
	journal = chain(COUNT, 72);
	/* What an earlier block left in a part that this one does not use. */
	journal->next[4].next = history->next;
	reserve = block_of(reserve_words * sizeof(*reserve));
	reserve[reserve_words - 1] = block_of(232);
	say("reserve", malloc_usable_size((void *)reserve) + 232);
}

static NOINLINE int serve(void)
{
	struct node *volatile batch = chain(COUNT, 248);
	char byte;

	say("batch", 248);
	say("ready", 1);
	fflush(stdout);
	return read(0, &byte, 1) > 0 && batch;
}

int main(void)
{
	pthread_t visitor;

	say("count", COUNT);
	say("chain_count", CHAIN_COUNT);
	run_on_own_stack(lose);
	fill();
	if (pthread_barrier_init(&visiting, NULL, 2) ||
	    pthread_create(&visitor, NULL, visit_history, history->next->next))
		abort();
	pthread_barrier_wait(&visiting);
	return serve();
}
