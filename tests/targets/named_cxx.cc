/* C++ names, inlined and not. When run, it spins in shop::Basket<int>::total. */
#ifndef SMALL /* The fuzzer wants a small file. */
#include <algorithm>
#include <map>
#include <string>
#include <vector>
#endif

#include "tests/targets/named.h"

#define ALWAYS __attribute__((always_inline))

namespace shop
{
namespace
{
struct Scale {
	ALWAYS static void weigh(long rounds)
	{
		MARK(anonymous);
		burn(rounds);
	}
};
} // namespace

template <typename T> struct Basket {
	ALWAYS void add(T item, const char *)
	{
		Scale::weigh(item);
	}

	FRAME void total(T item, double) const
	{
		for (Basket copy;;)
			copy.add(item, "");
	}
};

__attribute__((abi_tag("v2"))) FRAME const char *label(int)
{
	auto lambda = []() ALWAYS { MARK(lambda); };

	lambda();
	MARK(tagged);
	return "";
}

#ifndef SMALL
FRAME size_t use_the_library(std::vector<std::string> &words)
{
	std::map<std::string, int> counts;

	std::sort(words.begin(), words.end());
	for (auto &word : words)
		counts[word]++;
	return counts.size();
}
#endif
} // namespace shop

int main()
{
	ready();
	shop::Basket<int>().total(100000, 0);
}
