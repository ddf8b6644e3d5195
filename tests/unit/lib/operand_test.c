#include "tests/unit/unit.h"

#include "lib/event/operand.h"
#include "lib/event/usdt.h"

enum {
	NONE = PROBE_NO_REGISTER,
	MEMORY = ARGUMENT_IN_MEMORY,
	SIGNED = ARGUMENT_SIGNED,
};

struct example {
	const char *text;
	struct probe_argument argument;
	const char *symbol;
};

static void check(const struct probe_arch *arch, const struct example *example)
{
	struct probe_argument expected = example->argument;
	struct operand operand;

	expected.flags |= ARGUMENT_READABLE;
	operand_parse(arch, example->text, &operand);
	if (memcmp(&operand.argument, &expected, sizeof(expected)) != 0)
		fail_msg("%s is misread", example->text);
	assert_string_equal(operand.symbol, example->symbol);
}

static bool is_readable(const struct probe_arch *arch, const char *text)
{
	struct operand operand;

	operand_parse(arch, text, &operand);
	return operand.argument.flags & ARGUMENT_READABLE;
}

/* The registers' numbers are their offsets in <asm/ptrace-abi.h>, over 8. */
TEST(x86)
{
	static const struct example examples[] = {
		{ "-4@%edi", { 0, 14, NONE, 0, 4, SIGNED }, "" },
		{ "2@%r10w", { 0, 7, NONE, 0, 2, 0 }, "" },
		{ "1@%ah", { 0, 10, NONE, 0, 1, ARGUMENT_HIGH_BYTE }, "" },
		{ "-4@$-7", { -7, NONE, NONE, 0, 4, SIGNED }, "" },
		{ "%rax", { 0, 10, NONE, 0, 8, 0 }, "" },
		{ "8@-0x10(%rbp)", { -16, 4, NONE, 0, 8, MEMORY }, "" },
		{ "4@(%rsp,%rcx,4)", { 0, 19, 11, 2, 4, MEMORY }, "" },
		{ "8@16(,%r15,8)", { 16, NONE, 0, 3, 8, MEMORY }, "" },
		{ "4@8+table(%rip)", { 8, 16, NONE, 0, 4, MEMORY }, "table" },
		{ "8f@.LC0-4(%rip)", { -4, 16, NONE, 0, 8, MEMORY | ARGUMENT_FLOAT }, ".LC0" },
	};
	static const char *const unreadable[] = {
		"8f@%xmm0",
		"4f@%eax",
		"16@%rax",
		"4@%fs:var@tpoff",
		"8@$name",
		"4@table(,%rax,4)",
		"8@(%rax,%rcx,3)",
		"8@(%eax)",
		"8@(%rax",
		"8@",
		"",
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		check(&probe_arch_x86, &examples[i]);
	for (size_t i = 0; i < ARRAY_SIZE(unreadable); i++)
		assert_false(is_readable(&probe_arch_x86, unreadable[i]));
}

TEST(arm64)
{
	static const struct example examples[] = {
		{ "-4@x19", { 0, 19, NONE, 0, 4, SIGNED }, "" },
		{ "4@5", { 5, NONE, NONE, 0, 4, 0 }, "" },
		{ "8@xzr", { 0, NONE, NONE, 0, 8, 0 }, "" },
		{ "8@[sp, 16]", { 16, 31, NONE, 0, 8, MEMORY }, "" },
		{ "1@[x29, #-8]", { -8, 29, NONE, 0, 1, MEMORY }, "" },
		{ "4@[x0, x1, lsl 2]", { 0, 0, 1, 2, 4, MEMORY }, "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		check(&probe_arch_arm64, &examples[i]);
	assert_false(is_readable(&probe_arch_arm64, "8f@v0"));
	assert_false(is_readable(&probe_arch_arm64, "8@x31"));
	assert_false(is_readable(&probe_arch_arm64, "4@[x0, #:lo12:name]"));
}

TEST(blanks_inside_brackets_do_not_divide_arguments)
{
	const char *rest = "8@[sp, 16]  -4@x0";
	AUTO_FREE char *first = usdt_take_argument(&rest);
	AUTO_FREE char *second = usdt_take_argument(&rest);

	assert_string_equal(first, "8@[sp, 16]");
	assert_string_equal(second, "-4@x0");
	assert_string_equal(rest, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86),
		cmocka_unit_test(arm64),
		cmocka_unit_test(blanks_inside_brackets_do_not_divide_arguments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
