/* A collected heap in the manner of an interpreter's. It prints each call that it makes. */
#include <new>
#include <utility>

#include "ledger.h"

class MarkSweepHeap
{
      public:
	void *Allocate(size_t num_bytes);

      private:
	alignas(16) char store[1 << 16] = {};
	size_t used = 0;
};

KEPT void *MarkSweepHeap::Allocate(size_t num_bytes)
{
	printf("untyped %zu\n", num_bytes);
	/* Nothing is reachable for long, so the same addresses come round again. */
	used = (used + 1024) % sizeof(store);
	return store + used;
}

MarkSweepHeap heap;

template <typename T, typename... Args> T *Alloc(Args &&...args)
{
	printf("typed %s %zu\n", T::name, sizeof(T));
	return new (heap.Allocate(sizeof(T))) T(std::forward<Args>(args)...);
}

KEPT char *NewStr(int len)
{
	printf("string NewStr(int) %d\n", len);
	return static_cast<char *>(heap.Allocate(len + 9));
}

KEPT char *OverAllocatedStr(int len)
{
	printf("string OverAllocatedStr(int) %d\n", len);
	return static_cast<char *>(heap.Allocate(len + 9));
}

template <typename T> struct Slab {
	T items[1];
};

template <typename T> KEPT Slab<T> *NewSlab(int len)
{
	printf("slab %d\n", len);
	return static_cast<Slab<T> *>(heap.Allocate(len * sizeof(T)));
}

template <typename T> struct List {
	static constexpr const char *name = "List<int>";
	Slab<T> *slab = nullptr;
	int capacity = 0;

	void reserve(int n);
};

template <typename T> KEPT void List<T>::reserve(int n)
{
	printf("reserve %d\n", n);
	if (n > capacity)
		slab = NewSlab<T>(capacity = 2 * n);
}

struct Token {
	static constexpr const char *name = "Token";
	long id, line, column;

	explicit Token(long number) : id(number), line(0), column(0)
	{
	}
};

/* Its constructor allocates others. */
struct Word {
	static constexpr const char *name = "Word";
	Token *left = Alloc<Token>(1L);
	Token *right = Alloc<Token>(2L);
	List<int> *parts = Alloc<List<int>>();
	long spare[4] = {};
};

int main(int argc, char ** /*argv*/)
{
	for (int i = argc; i <= 30; i++) {
		Word *word = Alloc<Word>();

		word->parts->reserve(i);
		word->parts->reserve(i + 1);
		REQUIRE(Alloc<Token>(static_cast<long>(i))->id == i);
		REQUIRE(i % 3 ? NewStr(i) : OverAllocatedStr(i));
	}
	return 0;
}
