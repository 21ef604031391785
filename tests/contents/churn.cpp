// Two threads keep replacing the entries of two structures, between bursts of short-lived blocks.
#include <unistd.h>

#include <cstdio>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

struct Visit {
	long id = 0;
	std::vector<char> state = std::vector<char>(300);
};

static const size_t COUNT = 4000;

std::map<long, std::shared_ptr<Visit>> visits;
std::list<std::string> pages;

static std::mutex lock;
static long last_id;

static void serve()
{
	std::vector<std::string> headers;
	std::lock_guard<std::mutex> guard(lock);
	size_t varied = static_cast<size_t>(++last_id) * 7919;

	for (size_t i = 1; i < 9; i++)
		headers.emplace_back(20 + varied * i % 400, 'h');
	pages.emplace_back(500 + varied % 1500, 'p');
	visits[last_id] = std::make_shared<Visit>();
	if (visits.size() > COUNT) {
		visits.erase(visits.begin());
		pages.pop_front();
	}
}

static void work()
{
	for (;;) {
		for (int i = 0; i < 20; i++)
			serve();
		usleep(2000);
	}
}

int main()
{
	char byte = 0;

	for (size_t i = 0; i < 3 * COUNT; i++)
		serve();
	std::thread(work).detach();
	std::thread(work).detach();
	printf("count %zu\nready 1\n", COUNT);
	fflush(stdout);
	_exit(static_cast<int>(read(0, &byte, 1)));
}
