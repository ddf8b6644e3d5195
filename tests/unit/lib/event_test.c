#include "tests/unit/unit.h"

#include <linux/hw_breakpoint.h>

#include "lib/event/event.h"
#include "lib/event/tracepoint.h"

#define PARSED(list, text)                                       \
	AUTO_RELEASE(event_list) struct event_list list = { 0 }; \
	assert_ok(event_list_parse(&list, text))

static struct error *parse_only(const char *text)
{
	AUTO_RELEASE(event_list) struct event_list list = { 0 };

	return event_list_parse(&list, text);
}

TEST(names_give_the_kernels_numbers)
{
	static const struct {
		const char *typed, *name;
		u32 type;
		u64 config;
	} cases[] = {
		{ "cycles", "cycles", PERF_TYPE_HARDWARE, 0 },
		{ " Branch-Instructions\r\n", "branch-instructions", PERF_TYPE_HARDWARE, 4 },
		{ "branch-misses", "branch-misses", PERF_TYPE_HARDWARE, 5 },
		{ "cs", "cs", PERF_TYPE_SOFTWARE, 3 },
		{ "PAGE-FAULTS : u", "page-faults:u", PERF_TYPE_SOFTWARE, 2 },
		{ "l1d-read-miss", "L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000 },
		{ "LLC-prefetches", "LLC-prefetches", PERF_TYPE_HW_CACHE, 0x202 },
		{ "dtlb-store-misses", "dTLB-store-misses", PERF_TYPE_HW_CACHE, 0x10103 },
		{ "branch-load-misses", "branch-load-misses", PERF_TYPE_HW_CACHE, 0x10005 },
		{ "r1a8:k", "r1a8:k", PERF_TYPE_RAW, 0x1a8 },
		{ "cs/name='a,b/c'/", "a,b/c", PERF_TYPE_SOFTWARE, 3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		PARSED(list, cases[i].typed);
		assert_int_equal(list.specs.count, 1);
		assert_string_equal(list.specs.items[0].event.name, cases[i].name);
		assert_int_equal(list.specs.items[0].attr.type, cases[i].type);
		assert_int_equal(list.specs.items[0].attr.config, cases[i].config);
		assert_int_equal(list.specs.items[0].event.config, cases[i].config);
	}
}

TEST(a_group_shares_its_leader_and_modifiers)
{
	PARSED(list,
	       "cs, { cycles:pp , instructions/period=7/k }:uD ,faults/freq=99,call-graph=no/");
	const struct event_spec *specs = list.specs.items;

	assert_int_equal(list.specs.count, 4);
	assert_true(specs[0].leader == 0 && specs[1].leader == 1 && specs[2].leader == 1 &&
		    specs[3].leader == 3);
	assert_false(specs[0].modes_given || specs[0].attr.exclude_kernel);
	assert_true(specs[1].attr.exclude_kernel && !specs[1].attr.exclude_user);
	assert_int_equal(specs[1].attr.precise_ip, 2);
	assert_true(specs[1].attr.pinned && !specs[2].attr.pinned);
	assert_true(!specs[2].attr.exclude_kernel && specs[2].attr.exclude_hv);
	assert_true(specs[2].event.rate == 7 && !specs[2].event.frequency);
	assert_true(specs[3].event.rate == 99 && specs[3].event.frequency);
	assert_int_equal(specs[3].stacks, EVENT_STACKS_NO);
}

TEST(breakpoints)
{
	PARSED(list, "mem:0x1000,mem:4096/8:w:u,mem:0x1000:x,mem:0x1000/2/period=3/k,mem:16:u");
	const struct event_spec *specs = list.specs.items;

	assert_int_equal(list.specs.count, 5);
	for (int i = 0; i < 4; i++)
		assert_int_equal(specs[i].attr.bp_addr, 0x1000);
	assert_true(specs[0].attr.bp_type == HW_BREAKPOINT_RW && specs[0].attr.bp_len == 4);
	assert_true(specs[1].attr.bp_type == HW_BREAKPOINT_W && specs[1].attr.bp_len == 8);
	assert_true(specs[1].attr.exclude_kernel && specs[4].attr.exclude_kernel);
	assert_true(specs[2].attr.bp_type == HW_BREAKPOINT_X &&
		    specs[2].attr.bp_len == sizeof(long));
	assert_true(specs[3].attr.bp_len == 2 && specs[3].event.rate == 3);
}

static bool has_event(const struct event_list *list, const char *name)
{
	vec_for_each(spec, &list->specs)
		if (strcmp(spec->event.name, name) == 0)
			return true;
	return false;
}

TEST(clr_keywords_and_levels_choose_events)
{
	PARSED(plain, "CLR:GC + exception");
	PARSED(verbose, "clr:gc@Verbose");

	assert_string_equal(plain.specs.items[0].event.name, "clr:gc+exception");
	assert_int_equal(plain.specs.items[0].clr_keywords, 0x8001);
	assert_int_equal(plain.specs.items[0].clr_level, 4);
	assert_true(has_event(&plain, "clr:GCStart") && has_event(&plain, "clr:ExceptionThrown"));
	assert_false(has_event(&plain, "clr:GCAllocationTick"));
	assert_true(has_event(&verbose, "clr:GCAllocationTick"));
	assert_false(has_event(&verbose, "clr:ExceptionThrown"));
}

TEST(mistakes_are_explained)
{
	static const char *const cases[][2] = {
		{ "page-fualts", "did you mean 'page-faults'?" },
		{ "cylces:u", "did you mean 'cycles'?" },
		{ "zzzzzzzz", "'trc list'" },
		{ "iTLB-stores", "no event" },
		{ "", "name is missing" },
		{ "cs,,cs", "name is missing before ,cs" },
		{ "cs:x", "no modifier 'x'" },
		{ "cycles:pppp", ":ppp" },
		{ "runq:p", "takes u k" },
		{ "{cs,faults", "closing '}'" },
		{ "{cs,{faults}}", "do not nest" },
		{ "cs}", "expected a comma" },
		{ "{cs,off-cpu}", "off-cpu cannot be in a group" },
		{ "cs/period=1", "closing '/'" },
		{ "cs/peroid=1/", "did you mean 'period'?" },
		{ "cs/period=0/", "period" },
		{ "mem:", "address" },
		{ "mem:0x10:wx", "either execution or data" },
		{ "mem:0x10/9", "length" },
		{ "clr:exceptions", "did you mean 'exception'?" },
		{ "clr:gc@loud", "verbose" },
		{ "usdt:/no/such/file:a:b", "/no/such/file" },
		{ "uprobe:main", "uprobe:PATH:SYMBOL" },
		{ "uprobe:" WORKLOADS_DIR "/probes:stepp", "'step'" },
		{ "usdt:" WORKLOADS_DIR "/probes:demo:tock", "did you mean 'demo:tick'?" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(parse_only(cases[i][0]), cases[i][1]);
}

TEST(random_text_is_taken_or_refused)
{
	static const char *const pieces[] = { "cs",	"mem:", "0x8", "/",    ":",  ",",
					      "{",	"}",	"u",   "'",    "=",  " ",
					      "period", "name", "r",   "clr:", "gc", "@" };
	u64 seed = 1, taken = 0;

	for (int round = 0; round < 3000; round++) {
		AUTO_RELEASE(buf) struct buf text = { 0 };

		for (u64 count = random_below(&seed, 7); count; count--)
			buf_str(&text, pieces[random_below(&seed, ARRAY_SIZE(pieces))]);
		/* A colon could make it a tracepoint, which is slow to look for. */
		if (!starts_with(buf_cstr(&text), "mem:") && strchr(text.data, ':'))
			continue;

		AUTO(error) struct error *error = parse_only(text.data);

		taken += !error;
	}
	assert_in_range(taken, 10, 1000);
}

static const char format[] =
	"name: sample\nID: 42\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
	"\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
	"\tfield:pid_t pid;\toffset:24;\tsize:4;\tsigned:1;\n"
	"\tfield:__data_loc char[] path;\toffset:28;\tsize:4;\tsigned:0;\n"
	"\tfield:const char * name;\toffset:32;\tsize:8;\tsigned:0;\n"
	"\tfield:__u8 saddr[4];\toffset:40;\tsize:4;\tsigned:0;\n"
	"\tfield:__rel_loc char[] note;\toffset:44;\tsize:4;\tsigned:0;\n"
	"\nprint fmt: \"%s\", unknown_helper(REC->comm)\n";

TEST(a_format_gives_fields)
{
	static const struct field expected[] = {
		{ "common_type", FIELD_UNSIGNED, 0, 2 },  { "comm", FIELD_CHARS, 8, 16 },
		{ "pid", FIELD_SIGNED, 24, 4 },		  { "path", FIELD_STRING, 28, 4 },
		{ "name", FIELD_ADDRESS, 32, 8 },	  { "saddr", FIELD_BYTES, 40, 4 },
		{ "note", FIELD_STRING_RELATIVE, 44, 4 },
	};
	AUTO_RELEASE(arena) struct arena arena = { 0 };
	struct event event = { 0 };

	assert_ok(tracepoint_parse_format("demo", format, &arena, &event));
	assert_string_equal(event.name, "demo:sample");
	assert_int_equal(event.config, 42);
	assert_string_equal(event.format, format);
	assert_int_equal(event.field_count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_string_equal(event.fields[i].name, expected[i].name);
		assert_int_equal(event.fields[i].kind, expected[i].kind);
		assert_int_equal(event.fields[i].offset, expected[i].offset);
		assert_int_equal(event.fields[i].size, expected[i].size);
	}
	assert_error(tracepoint_parse_format("demo", "name: x\nID:", &arena, &event), "malformed");
}

/* libtraceevent leaks a token when it gives up on a format. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent";
}

TEST(a_damaged_format_is_survived)
{
	u64 seed = 2, refused = 0;

	for (int round = 0; round < 5000; round++) {
		AUTO_RELEASE(arena) struct arena arena = { 0 };
		AUTO_FREE char *text = xstrdup(format);
		struct event event = { 0 };

		for (int i = 0; i < 2; i++)
			text[random_below(&seed, sizeof(format) - 1)] =
				"[]*;:\n\t 9a\"("[random_below(&seed, 13)];

		AUTO(error)
		struct error *error = tracepoint_parse_format("demo", text, &arena, &event);

		refused += !!error;
	}
	assert_in_range(refused, 100, 4999);
}

TEST(precise_events_with_a_filter_are_not_batched)
{
	struct perf_event_attr attr = { .precise_ip = 2, .sample_period = 1000 };

	event_attr_prepare_for_bpf(&attr);
	assert_true(attr.use_clockid && (attr.sample_type & PERF_SAMPLE_TIME));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_give_the_kernels_numbers),
		cmocka_unit_test(a_group_shares_its_leader_and_modifiers),
		cmocka_unit_test(breakpoints),
		cmocka_unit_test(clr_keywords_and_levels_choose_events),
		cmocka_unit_test(mistakes_are_explained),
		cmocka_unit_test(random_text_is_taken_or_refused),
		cmocka_unit_test(a_format_gives_fields),
		cmocka_unit_test(a_damaged_format_is_survived),
		cmocka_unit_test(precise_events_with_a_filter_are_not_batched),
	};

	/* A machine with no PMUs, so that a hybrid one gives the same results. */
	setenv("SYSFS_PATH", "/nonexistent", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
