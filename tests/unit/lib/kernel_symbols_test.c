#include "tests/unit/unit.h"

#include <unistd.h>

#include "lib/base/file.h"
#include "lib/symbol/kallsyms.h"
#include "lib/symbol/kernel.h"
#include "lib/symbol/kernel_query.h"
#include "tests/unit/scratch.h"

static const char *kernel_name(struct kernel_symbols *symbols, u64 addr, const char *module)
{
	struct found_symbol found;
	const char *found_module;

	if (!kernel_symbols_find(symbols, addr, &found, &found_module))
		return "";
	assert_string_equal(found_module ?: "", module);
	return found.name;
}

TEST(reads_a_copy_of_kallsyms)
{
	const struct search_options options = { .kallsyms = "kallsyms" };

	scratch_print("kallsyms", O_TRUNC,
		      "0000000000000100 A absolute\n"
		      "ffff000000001000 T _text\n"
		      "ffff000000001100 T first\r\n"
		      "ffff000000001100 t second\n\n"
		      "FFFF000000001200 T _etext\n"
		      "ffff000000901040 t read_block\t[disk]\n"
		      "ffff000000901000 t probe\t[disk]\n"
		      "ffff000000a00000 t send\t[net]");

	struct kernel_symbols *same =
		kernel_symbols_recorded(&options, NULL, "_text", 0xffff000000001000);
	struct kernel_symbols *moved =
		kernel_symbols_recorded(&options, NULL, "_text", 0xffff000000011000);

	assert_string_equal(kernel_name(same, 0x100, ""), "");
	assert_string_equal(kernel_name(same, 0xffff0000000011ff, ""), "first");
	assert_string_equal(kernel_name(same, 0xffff000000001200, ""), "");
	assert_string_equal(kernel_name(same, 0xffff00000090103f, "[disk]"), "probe");
	assert_string_equal(kernel_name(same, 0xffff000000901040, "[disk]"), "read_block");
	assert_string_equal(kernel_name(same, 0xffff000000950000, ""), "");
	assert_string_equal(kernel_name(same, 0xffff000000a00010, "[net]"), "send");
	assert_string_equal(kernel_name(moved, 0xffff000000011100, ""), "first");
	assert_string_equal(kernel_name(moved, 0xffff000000911000, ""), "");

	kernel_symbols_add(same, &(struct found_symbol){ "bpf_prog_1", 0xffff000000950000, 16 });
	assert_string_equal(kernel_name(same, 0xffff00000095000f, "[bpf]"), "bpf_prog_1");
	kernel_symbols_remove(same, 0xffff000000950000);
	assert_string_equal(kernel_name(same, 0xffff00000095000f, ""), "");
	kernel_symbols_free(same);
	kernel_symbols_free(moved);
}

TEST(only_the_same_build_resolves_against_the_running_kernel)
{
	u64 text = kallsyms_address(KALLSYMS_PATH, "_stext");
	u64 schedule = kallsyms_address(KALLSYMS_PATH, "schedule");

	if (!text)
		skip();

	struct kernel_symbols *live = kernel_symbols_live();
	const struct identity ours = *kernel_symbols_identity(live), unknown = { 0 };
	const struct identity other = { .build_id = { 1 }, .build_id_size = 20 };
	const struct {
		const struct identity *identity;
		u64 shift;
		bool here, found;
	} cases[] = {
		{ &ours, 0, false, true },     { &ours, 2 * MIB, false, true },
		{ &other, 0, true, false },    { &unknown, 0, true, true },
		{ &unknown, 0, false, false }, { &unknown, 2 * MIB, true, false },
	};

	assert_string_equal(kernel_name(live, schedule + 4, ""), "schedule");
	kernel_symbols_free(live);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kernel_symbols *symbols = kernel_symbols_recorded(
			&(struct search_options){ .recorded_here = cases[i].here },
			cases[i].identity, "_stext", text + cases[i].shift);

		assert_string_equal(kernel_name(symbols, schedule + cases[i].shift, ""),
				    cases[i].found ? "schedule" : "");
		assert_int_equal(!kernel_symbols_advice(symbols), cases[i].found);
		kernel_symbols_free(symbols);
	}
}

TEST(asking_the_kernel_agrees_with_kallsyms)
{
	u64 start = kallsyms_address(KALLSYMS_PATH, "_stext"), seed = 1;
	u64 end = kallsyms_address(KALLSYMS_PATH, "_etext");
	struct kernel_query *query = start ? kernel_query_new() : NULL;
	struct kallsyms table = { 0 };
	struct found_symbol asked, listed;
	const char *module;

	if (!query)
		skip();
	assert_true(kallsyms_load(&table, KALLSYMS_PATH));
	for (int i = 0; i < 2000; i++) {
		u64 addr = start + random_below(&seed, end - start);

		assert_true(kernel_query_find(query, addr, &asked, &module));
		assert_true(kallsyms_find(&table, addr, &listed, &module));
		assert_string_equal(asked.name, listed.name);
		assert_int_equal(asked.start, listed.start);
		assert_int_equal(asked.size, listed.size);
	}
	assert_false(kernel_query_find(query, 4096, &asked, &module));
	kallsyms_release(&table);
	kernel_query_free(query);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_a_copy_of_kallsyms),
		cmocka_unit_test(only_the_same_build_resolves_against_the_running_kernel),
		cmocka_unit_test(asking_the_kernel_agrees_with_kallsyms),
	};

	return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
