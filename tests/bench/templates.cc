// Spreads its time over many instances of the standard library, where nearly all code is inlined.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

template <int N> struct Key {
	std::string text;
	bool operator<(const Key &other) const
	{
		return text < other.text;
	}
};

template <int N> __attribute__((noinline)) static size_t churn()
{
	std::regex pattern("([0-4]+|9)[5-8]*" + std::to_string(N));
	std::map<Key<N>, int> counts;
	std::unordered_map<int, std::vector<Key<N>>> groups;
	size_t matches = 0;

	for (int i = 0; i < 40000; i++)
		counts[{ std::to_string(i * 7919 % 20011) }]++;
	for (const auto &[key, count] : counts)
		groups[count].push_back(key);
	for (auto &[count, keys] : groups) {
		std::stable_sort(keys.rbegin(), keys.rend());
		std::sort(keys.begin(), keys.end());
		for (const auto &key : keys)
			matches += std::regex_search(key.text, pattern);
	}
	return matches;
}

template <int... N> static size_t churn_all(std::integer_sequence<int, N...>)
{
	return (churn<N>() + ...);
}

int main()
{
	return churn_all(std::make_integer_sequence<int, 48>()) == 0;
}
