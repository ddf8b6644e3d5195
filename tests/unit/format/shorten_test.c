#include "tests/unit/unit.h"

#include "format/report/shorten.h"
#include "lib/base/text.h"

TEST(long_names_keep_what_tells_them_apart)
{
	static const struct {
		const char *name;
		size_t room;
		const char *expected;
	} cases[] = {
		{ "short", 5, "short" },
		{ "ns::Set::add(unsigned long, ns::Key) const", 28,
		  "ns::Set::add(unsign..) const" },
		{ "outer::ns::Set::add(ns::Key, int)", 16, "..Set::add(..)" },
		{ "ns::Map<ns::Pair<int, long>, char>::at", 31, "ns::Map<ns::Pair<..>, char>::at" },
		{ "ns::Map<ns::Pair<int, long>, char>::at", 15, "ns::Map<..>::at" },
		{ "ns::Map<Module, Analysis>::at", 21, "ns::Map<Module..>::at" },
		{ "std::operator<< <std::char_traits<char> >", 20, "std::operator<< <..>" },
		{ "Ptr<VeryLongType>::operator->", 19, "Ptr<..>::operator->" },
		{ "<Vec<LongElement> as Drop>::drop", 23, "<Vec<..> as Drop>::drop" },
		{ "outer::middle::Class::method", 16, "..Class::method" },
		{ "a_very_long_plain_function_name", 14, "a_ve..ion_name" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_RELEASE(buf) struct buf text = { 0 };

		buf_str(&text, cases[i].name);
		shorten(&text, cases[i].room, NAME_ANY);
		assert_string_equal(buf_cstr(&text), cases[i].expected);
	}
}

TEST(any_text_fits_and_stays_text)
{
	static const char *const pieces[] = { "(", ")", "<",	">",	  "::",	    "operator",
					      "-", " ", "name", "\u00e9", "\u65e5", "e\u0301" };
	u64 seed = 3;

	for (int round = 0; round < 20000; round++) {
		AUTO_RELEASE(buf) struct buf text = { 0 };
		size_t room = 3 + random_below(&seed, 30);

		for (u64 count = random_below(&seed, 40); count; count--)
			buf_str(&text, pieces[random_below(&seed, ARRAY_SIZE(pieces))]);
		shorten(&text, room, round % 2);
		assert_true(text_is_utf8(buf_cstr(&text)));
		assert_in_range(text_width(text.data), 0, room);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(long_names_keep_what_tells_them_apart),
		cmocka_unit_test(any_text_fits_and_stays_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
