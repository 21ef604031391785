// A service with a table that grows, a cache that is bounded and, when told, a leak.
// It takes one letter at a time, and answers with `name number` lines that end in "ready".
#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <vector>

namespace
{

constexpr size_t batch = 2000;
constexpr size_t cached_pages = 1500;
constexpr size_t notes_bytes = 700;
constexpr size_t receipt_bytes = 1100;
constexpr size_t page_bytes = 3000;
constexpr size_t buffer_bytes = size_t{ 24 } << 20;
constexpr size_t wiped_bytes = size_t{ 16 } << 10;
// As a terminal, a page and a table would each take it for something else.
constexpr const char *secret = "hunter2\033[2J</script><b>\tcard";

} // namespace

struct Item {
	virtual ~Item() = default;
};

struct Customer : Item {
	std::vector<char> notes = std::vector<char>(notes_bytes, 'n');
};

struct Order : Item {
	std::vector<char> receipt = std::vector<char>(receipt_bytes, 'r');
};

std::map<size_t, std::unique_ptr<Customer>> customers;
std::list<std::vector<char>> recent_pages;
std::vector<char> journal;
const void *volatile bookmark;

namespace
{

size_t lost_bytes, lost_orders, notes_held_bytes, pages_made;

void add_customers()
{
	for (size_t i = 0; i < batch; i++) {
		auto customer = std::make_unique<Customer>();

		for (size_t at = 0; at + strlen(secret) < notes_bytes; at += strlen(secret))
			memcpy(&customer->notes[at], secret, strlen(secret));
		notes_held_bytes += malloc_usable_size(customer->notes.data());
		customers[customers.size()] = std::move(customer);
	}
}

void turn_cache_over()
{
	for (size_t i = 0; i < cached_pages; i++) {
		recent_pages.emplace_front(page_bytes + pages_made++ * 37 % 1000, 'p');
		if (recent_pages.size() > cached_pages)
			recent_pages.pop_back();
	}
}

__attribute__((noinline)) void lose_orders(size_t count)
{
	for (size_t i = 0; i < count; i++) {
		auto *order = new Order; // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)

		lost_bytes += malloc_usable_size(order) + malloc_usable_size(order->receipt.data());
		lost_orders++;
	}
}

__attribute__((noinline)) void wipe_stack()
{
	char bytes[wiped_bytes];

	explicit_bzero(bytes, sizeof(bytes));
}

void fork_worker()
{
	const pid_t parent = getpid();

	if (fork() != 0)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == parent)
		pause();
	_exit(0);
}

void obey(int letter)
{
	if (letter == 'g')
		add_customers();
	else if (letter == 't')
		turn_cache_over();
	else if (letter == 'l' || letter == 's')
		lose_orders(letter == 'l' ? batch / 4 : 3);
	else if (letter == 'b')
		journal.resize(journal.size() + buffer_bytes, 'j');
	else if (letter == 'm')
		bookmark = bookmark ? nullptr : &*customers.begin();
	else if (letter == 'f')
		fork_worker();
	else if (letter == 'n')
		prctl(PR_SET_DUMPABLE, 0);
	else if (letter == 'd')
		prctl(PR_SET_DUMPABLE, 1);
	wipe_stack();
}

} // namespace

int main()
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (int letter = 0; (letter = getchar()) != EOF;) {
		obey(letter);
		if (letter != '\n')
			continue;
		printf("pid %d\ncustomers %zu\nnotes %zu\nlost %zu\norders %zu\nready 1\n",
		       getpid(), customers.size(), notes_held_bytes, lost_bytes, lost_orders);
		fflush(stdout);
	}
	return 0;
}
