/*
 * Template-heavy code with megabytes of debug data. All of it is local, so the same object file
 * may be linked many times; main(), built with -DMAIN, runs every copy in turn.
 */
#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "tests/targets/target.h"

extern std::vector<long (*)()> &all_work();

#ifdef MAIN
std::vector<long (*)()> &all_work()
{
	static std::vector<long (*)()> work;

	return work;
}

int main()
{
	ready();
	for (;;) {
		for (auto work : all_work())
			work();
	}
}
#else
namespace
{
template <int N> struct Order {
	long price;

	bool operator<(const Order &other) const
	{
		return price % (N + 1000) < other.price % (N + 1000);
	}
};

template <int N> FRAME long settle()
{
	std::map<Order<N>, long> book;
	std::vector<Order<N>> orders;

	for (long i = 0; i < 500; i++)
		orders.push_back({ i * 7919 });
	std::sort(orders.begin(), orders.end());
	for (auto &order : orders)
		book[order] += N;
	return book.size();
}

template <int... N> bool enlist(std::integer_sequence<int, N...>)
{
	all_work().insert(all_work().end(), { settle<N>... });
	return true;
}

bool enlisted = enlist(std::make_integer_sequence<int, 12>());
} // namespace
#endif
