#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/cursor.h"
#include "lib/base/mapped.h"
#include "lib/base/parse.h"
#include "lib/base/strings.h"
#include "lib/base/text.h"

TEST(map_agrees_with_an_array_under_random_changes)
{
	enum { KEYS = 700 };
	struct u32_map map = { 0 };
	u32 model[KEYS] = { 0 }, present = 0;
	u64 seed = 1;

	for (u32 step = 1; step < 200000; step++) {
		u64 key = random_below(&seed, KEYS);
		u32 *found = u32_map_find(&map, key);

		assert_int_equal(found ? *found : 0, model[key]);
		present -= model[key] != 0;
		model[key] = random_below(&seed, 2) ? step : 0;
		present += model[key] != 0;
		if (model[key])
			*u32_map_slot(&map, key) = step;
		else
			u32_map_remove(&map, key);
		assert_int_equal(map.count, present);
	}
	u32_map_release(&map);
}

TEST(equal_strings_share_an_id)
{
	struct strings strings = { 0 };
	char text[] = "main";
	u32 id = strings_intern(&strings, text);

	text[0] = 'g';
	assert_int_not_equal(strings_intern(&strings, text), id);
	assert_int_equal(strings_intern(&strings, "main"), id);
	assert_string_equal(strings_get(&strings, id), "main");
	assert_int_equal(strings_intern(&strings, ""), 0);
	strings_release(&strings);
}

TEST(cursor_stops_at_the_end)
{
	struct cursor in = cursor_over("\x01\x02\xff\x01\x80", 5);

	assert_int_equal(cursor_u16(&in), 0x201);
	assert_int_equal(cursor_varint(&in), 255);
	assert_false(in.overrun);
	cursor_varint(&in);
	assert_true(in.overrun);

	in = cursor_over("12345678", 8);
	assert_null(cursor_array(&in, BIT(61) + 1, 8));
	in = cursor_over("abc", 3);
	assert_string_equal(cursor_cstr(&in), "");
	assert_true(in.overrun);
}

TEST(numbers_print_like_printf)
{
	AUTO_RELEASE(buf) struct buf fast = { 0 }, plain = { 0 };
	u64 seed = 2;

	for (int i = 0; i < 5000; i++) {
		u64 value = random_u64(&seed) >> random_below(&seed, 64);
		int width = (int)random_below(&seed, 40);

		buf_decimal(&fast, value, width);
		buf_hex(&fast, value, width);
		buf_printf(&plain, "%*llu%*llx", width, value, width, value);
	}
	assert_string_equal(buf_cstr(&fast), buf_cstr(&plain));
}

TEST(names_stay_text)
{
	AUTO_RELEASE(buf) struct buf text = { 0 }, json = { 0 };
	const char *name = "a\033[2J\n\"\xff\xc2\x9b\xc3\xa9";

	text_printable(&text, name);
	assert_string_equal(buf_cstr(&text), "a?[2J?\"\xef\xbf\xbd?\xc3\xa9");
	text_json(&json, name);
	assert_string_equal(buf_cstr(&json), "\"a\\u001B[2J\\n\\\"\\uFFFD\\u009B\\u00E9\"");
}

TEST(quantities_parse_as_people_type_them)
{
	AUTO_VEC int_vec list = { 0 };
	u64 value;

	assert_ok(parse_size(" 1.5 MiB\r\n", &value));
	assert_int_equal(value, 3 * MIB / 2);
	assert_ok(parse_duration("12345.000000001", NS_PER_SEC, &value));
	assert_int_equal(value, 12345000000001);
	assert_ok(parse_duration("10MS", NS_PER_SEC, &value));
	assert_int_equal(value, 10 * NS_PER_MS);
	assert_ok(parse_number("010", 0, 99, &value));
	assert_int_equal(value, 10);
	assert_ok(parse_int_list("0, 2 - 4,", 9, &list));
	assert_int_equal(list.count, 4);
	assert_int_equal(vec_last(&list), 4);

	assert_error(parse_number("-1", 0, 9, &value), "not a whole number");
	assert_error(parse_number("18446744073709551616", 0, UINT64_MAX, &value), "outside");
	assert_error(parse_size("12 parsecs", &value), "not a size");
	assert_error(parse_size("99999999999T", &value), "not a size");
	assert_error(parse_int_list("4-2", 9, &list), "outside");
}

TEST(a_mapped_file_that_shrinks_reads_as_zeros)
{
	enum { OFFSET = 100, SIZE = 200000 };
	AUTO_CLOSE int fd = memfd_create("shrinking", 0);

	assert_int_equal(pwrite(fd, "a", 1, OFFSET), 1);
	assert_int_equal(pwrite(fd, "z", 1, OFFSET + SIZE - 1), 1);

	volatile char *bytes = mapped_open(fd, OFFSET, SIZE, 0);

	assert_int_equal(bytes[SIZE - 1], 'z');
	assert_int_equal(ftruncate(fd, OFFSET + 1), 0);
	assert_int_equal(bytes[SIZE - 1], 0);
	assert_int_equal(bytes[0], 'a');
	mapped_close((void *)bytes, SIZE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array_under_random_changes),
		cmocka_unit_test(equal_strings_share_an_id),
		cmocka_unit_test(cursor_stops_at_the_end),
		cmocka_unit_test(numbers_print_like_printf),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(quantities_parse_as_people_type_them),
		cmocka_unit_test(a_mapped_file_that_shrinks_reads_as_zeros),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
