// Maps memory in a method that is inlined into a template.
#include "keep.h"

namespace shop
{
struct Shelf {
	__attribute__((always_inline)) void stock(int megabytes) const
	{
		KEEP(static_cast<size_t>(megabytes) << 20);
	}
};

template <typename T> FRAME void fill(const T &shelf, int megabytes)
{
	shelf.stock(megabytes);
	NO_TAIL_CALL();
}
} // namespace shop

int main()
{
	shop::fill(shop::Shelf{}, KEPT_BYTES >> 20);
	return 0;
}
