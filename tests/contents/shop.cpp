// Fills one global of each kind of container, and says how many blocks and bytes each took.
#include <malloc.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

static long live_bytes, live_count;

void *operator new(size_t size)
{
	void *block = calloc(1, size);

	if (!block)
		abort();
	live_bytes += static_cast<long>(malloc_usable_size(block));
	live_count++;
	return block;
}

void operator delete(void *block) noexcept
{
	live_bytes -= static_cast<long>(malloc_usable_size(block));
	live_count -= block != nullptr;
	free(block);
}

void operator delete(void *block, size_t /*size*/) noexcept
{
	operator delete(block);
}

struct Priced {
	virtual ~Priced() = default;
	long cents = 0;
};

struct Shipped {
	virtual ~Shipped() = default;
	long grams = 0;
};

namespace store
{
struct Parcel : Priced, Shipped {
};

template <typename T> struct Label : Priced {
	T text;
};
} // namespace store

// It has no vtable: its name is in that of make_shared's control block.
struct Basket {
	std::vector<char> items = std::vector<char>(700);
};

std::unordered_map<long, std::shared_ptr<Basket>> baskets;
std::map<long, long> prices;
std::list<long> returns;
std::deque<long> arrivals;
std::vector<std::string> reviews;
std::vector<Shipped *> parcels;
std::vector<Priced> offers;
std::map<long, long>::iterator *cheapest;
Priced *label;
Shipped *pallet;

static const long COUNT = 3000;

template <typename Fill> static void fill(const char *name, long times, Fill add)
{
	long bytes = live_bytes, count = live_count;

	for (long i = 0; i < times; i++)
		add(i);
	printf("%s %ld\n%s_count %ld\n", name, live_bytes - bytes, name, live_count - count);
}

// As a buffer may inherit from the block that was there before it.
static void leave_stale_word(std::string &text, const void *pointer)
{
	text.resize(8);
	memcpy(text.data() + 16, static_cast<const void *>(&pointer), sizeof(pointer));
}

int main()
{
	char byte = 0;

	printf("count %ld\narrivals_at_start %ld\n", COUNT, live_bytes);
	fill("baskets", COUNT, [](long i) { baskets[i * 7919] = std::make_shared<Basket>(); });
	fill("prices", COUNT, [](long i) { prices[i * 7919 % 10007] = i; });
	fill("returns", COUNT, [](long i) { returns.push_back(i); });
	fill("arrivals", COUNT, [](long i) { arrivals.push_back(i); });
	fill("reviews", COUNT, [](long i) {
		reviews.push_back("card number " +
				  std::string(static_cast<size_t>(20 + i % 90), '4'));
	});
	fill("parcels", COUNT, [](long) { parcels.push_back(new store::Parcel); });
	fill("offers", COUNT, [](long) { offers.emplace_back(); });
	leave_stale_word(reviews[COUNT / 2], &*baskets.begin());
	cheapest = new std::map<long, long>::iterator(prices.begin());
	label = new store::Label<std::string>;
	pallet = new Shipped[50];
	printf("ready 1\n");
	fflush(stdout);
	return static_cast<int>(read(0, &byte, 1));
}
