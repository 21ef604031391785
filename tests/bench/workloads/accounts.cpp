// accounts MILLIONS: so many million blocks under one global map. It says "ready", and then answers
// each byte of its input with the longest time for which it has stood still since the last.
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <unordered_map>

struct Account {
	virtual ~Account() = default;
	Account *sponsor = nullptr;
	std::array<char, 104> name{};
};

std::unordered_map<long, Account *> accounts;

static double longest_gap_until_input()
{
	using clock = std::chrono::steady_clock;
	std::chrono::duration<double> longest{};
	pollfd input = { STDIN_FILENO, POLLIN, 0 };

	for (bool is_asked = false; !is_asked;) {
		auto before = clock::now();

		is_asked = poll(&input, 1, 1) > 0;
		longest = std::max<decltype(longest)>(longest, clock::now() - before);
	}
	return longest.count();
}

int main(int argc, char **argv)
{
	// Each account is two blocks: itself and the map's node.
	long count = argc > 1 ? strtol(argv[1], nullptr, 10) * 500000 : 0;
	char byte = 0;

	for (long id = 0; id < count; id++) {
		Account *account = accounts[id] = new Account;

		if (id % 4 == 3)
			account->sponsor = accounts[random() % id];
	}
	dprintf(STDOUT_FILENO, "ready\n");
	for (;;) {
		double gap = longest_gap_until_input();

		if (read(STDIN_FILENO, &byte, 1) != 1)
			return 0;
		dprintf(STDOUT_FILENO, "%f\n", gap);
	}
}
