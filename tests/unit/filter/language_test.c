/* What expressions mean in user space, and how mistakes in them are reported. */
#include "tests/unit/filter/fixture.h"

#include "lib/base/file.h"

/* `expected` has a character for each sample: 'y' if it is kept. */
static void assert_keeps(struct fixture *fixture, const char *text, const char *expected)
{
	u64 verdicts = fixture_verdicts(fixture, text);
	char got[MAX_SAMPLES + 1] = "";

	for (size_t i = 0; i < fixture->batch.count; i++)
		got[i] = verdicts & BIT(i) ? 'y' : '-';
	if (strcmp(got, expected) != 0)
		fail_msg("%.200s keeps %s, not %s", text, got, expected);
}

#define KEEPS(text, expected) assert_keeps(&fixture, text, expected)
#define REFUSES(text, words) assert_error(fixture_try(&fixture, text, &(u64){ 0 }), words)
#define FIXTURE(...)                                  \
	AUTO_RELEASE(fixture) struct fixture fixture; \
	fixture_init(&fixture, (struct event){ __VA_ARGS__ })
#define FILL(column, ...)                                                      \
	({                                                                     \
		u64 values[] = { __VA_ARGS__ };                                \
		memcpy(fixture.batch.columns[column], values, sizeof(values)); \
		fixture.batch.count = ARRAY_SIZE(values);                      \
	})

TEST(operators_and_precedence)
{
	FIXTURE(.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK);

	FILL(COL_CPU, 0, 1, 2, 3);
	FILL(COL_PERIOD, 999, 1000, 10000000, UINT64_MAX);
	KEEPS("cpu == 1", "-y--");
	KEEPS("cpu != 1", "y-yy");
	KEEPS("cpu > 1", "--yy");
	KEEPS("cpu >= 1", "-yyy");
	KEEPS("cpu < 1", "y---");
	KEEPS("cpu <= 1", "yy--");
	KEEPS("cpu & 0x1", "-y-y");
	KEEPS("cpu < 0", "----");
	KEEPS("period > 0xffffffffffffffff", "----");
	KEEPS("period >= 18446744073709551615", "---y");
	KEEPS("period == 01000", "-y--");
	KEEPS("cpu == 0 || cpu == 3, period > 999", "---y");
	KEEPS("cpu == 0 || cpu == 3 && period > 999", "y--y");
	KEEPS("!cpu == 0 && period == 1000", "-y--");
	KEEPS("!(cpu == 0 || (cpu > 1, period & 1))", "-yy-");
	KEEPS("cpu in {3, 0}", "y--y");
	KEEPS("cpu in 1..3", "-yy-");
	KEEPS("cpu != {0, 2..100}", "-y--");
	KEEPS("cpu & CPUS{0,2-3}", "y-yy");
	KEEPS("period >= 1us, period <= 0.01s", "-yy-");
	KEEPS("period in 1us..10 ms", "-y--");
	KEEPS("period > 1K", "--yy");
	KEEPS("\tCPU IN{0,1}\r\n&&Period>=0X3E8\r\n\n", "-y--");
}

#define TLB(flags) ((u64)(flags) << PERF_MEM_TLB_SHIFT)

TEST(tlb_names_mean_what_they_say)
{
	FIXTURE(0);

	/* No data, AMD's L1 hit, Intel's hit, AMD's L2 hit, a miss, a walk, a fault. */
	FILL(COL_DATA_SRC, TLB(1), TLB(0x0a), TLB(0x1a), TLB(0x12), TLB(0x14), TLB(0x22),
	     TLB(0x44));
	KEEPS("mem_dtlb == na", "y------");
	KEEPS("mem_dtlb == l1_hit", "-yy----");
	KEEPS("mem_dtlb == l2_hit", "--yy---");
	KEEPS("mem_dtlb == l1_miss", "---yyyy");
	KEEPS("mem_dtlb & l2_miss", "----y-y");
	KEEPS("mem_dtlb == any_hit", "-yyy-y-");
	KEEPS("mem_dtlb != any_miss", "yyyy-y-");
	KEEPS("mem_dtlb in {walk, OS}", "-----yy");
	KEEPS("mem_dtlb > l1_hit", "---yyyy");
	KEEPS("mem_dtlb <= l2_hit", "-yyy---");
	KEEPS("!(mem_dtlb > l2_hit)", "yyyy---");
	KEEPS("mem_dtlb >= fault", "------y");
	KEEPS("mem_dtlb > 0x14", "--y--yy");
}

TEST(levels_are_ordered_by_distance)
{
	FIXTURE(0);

	FILL(COL_DATA_SRC, PERF_MEM_S(LVLNUM, NA), PERF_MEM_S(LVLNUM, L1), PERF_MEM_S(LVLNUM, LFB),
	     PERF_MEM_S(LVL, L2) | PERF_MEM_S(LVL, L3), PERF_MEM_S(LVL, REM_CCE1),
	     PERF_MEM_S(LVLNUM, NA) | PERF_MEM_S(LVL, REM_RAM2),
	     PERF_MEM_S(LVLNUM, CXL) | PERF_MEM_S(LVL, L1), PERF_MEM_S(LVLNUM, IO));
	KEEPS("mem_lvl == na", "y-------");
	KEEPS("mem_lvl < l2", "-yy-----");
	KEEPS("mem_lvlnum == l2", "---y----");
	KEEPS("mem_lvl >= l3, mem_lvl < l4", "----y---");
	KEEPS("mem_lvl == ram", "-----y--");
	KEEPS("mem_lvl >= pmem", "------yy");
	KEEPS("mem_lvl == 15", "y----y--");
	KEEPS("mem_lvl in {io, 0}", "---yy--y");
}

TEST(other_memory_terms)
{
	FIXTURE(.weight_struct = true);

	FILL(COL_DATA_SRC, PERF_MEM_S(OP, NA) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA),
	     PERF_MEM_S(OP, LOAD) | PERF_MEM_S(SNOOPX, FWD) | PERF_MEM_S(HOPS, 0),
	     PERF_MEM_S(OP, STORE) | PERF_MEM_S(OP, LOAD) | PERF_MEM_S(SNOOPX, PEER) |
		     PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(HOPS, 3) | PERF_MEM_S(BLK, ADDR),
	     PERF_MEM_S(OP, EXEC) | PERF_MEM_S(SNOOP, NONE) | PERF_MEM_S(SNOOP, MISS) |
		     PERF_MEM_S(LOCK, LOCKED) | PERF_MEM_S(BLK, DATA));
	FILL(COL_WEIGHT, 0, 7, 5ULL << 32 | 7, 9ULL << 48);
	KEEPS("mem_op == load", "-yy-");
	KEEPS("mem_op == 2", "-y--");
	KEEPS("mem_op in {na, exec, pfetch}", "y--y");
	KEEPS("mem_snoop == fwd", "-y--");
	KEEPS("mem_snoop == 0x40", "--y-");
	KEEPS("mem_snoop == miss", "---y");
	KEEPS("mem_snoop == na", "y---");
	KEEPS("mem_remote == remote", "--y-");
	KEEPS("mem_lock != locked", "yyy-");
	KEEPS("mem_blk == by_addr || mem_blk == by_data", "--yy");
	KEEPS("mem_hops < hops3", "-y--");
	KEEPS("weight == 7", "-yy-");
	KEEPS("weight1 == 7, ins_lat == 5, weight2 == 5", "--y-");
	KEEPS("weight3 == 9, retire_lat == 9, p_stage_cyc == 9", "---y");
}

/* A header of expressions from the fourth column on, then data_src words with their verdicts. */
TEST(shared_vectors)
{
	AUTO_FREE char *table = file_read_text("%s/filter-vectors.tsv",
					       getenv("TRC_SHARED") ?: TESTS_DIR "/../../shared");

	if (!table)
		skip();
	FIXTURE(0);

	char *rest = table, *header = strsep(&rest, "\n"), *texts[32];
	size_t columns = 0, checked = 0;

	while (header && columns < ARRAY_SIZE(texts))
		texts[columns++] = strsep(&header, "\t");
	for (char *row; (row = strsep(&rest, "\n"));) {
		FILL(COL_DATA_SRC, strtoull(row, NULL, 16));
		for (size_t column = 0; row; column++) {
			const char *cell = strsep(&row, "\t");

			if (column >= 3 && ++checked)
				KEEPS(texts[column], strcmp(cell, "keep") == 0 ? "y" : "-");
		}
	}
	assert_true(checked > 100);
}

TEST(threads_users_and_cgroups)
{
	FIXTURE(0);
	struct strings *strings = &fixture.tables.strings;

	FILL(COL_THREAD, fixture_thread(&fixture, 7, 7, "nginx"),
	     fixture_thread(&fixture, 7, 8, "worker 1"), fixture_thread(&fixture, 9, 9, "in"));
	FILL(COL_UID, 0, 33, 0);
	FILL(COL_MODE, PERF_RECORD_MISC_USER, PERF_RECORD_MISC_KERNEL, PERF_RECORD_MISC_USER);
	FILL(COL_DATA_PAGE_SIZE, 4096, 2 * MIB, GIB);
	FILL(COL_CGROUP, strings_intern(strings, "/"), strings_intern(strings, "/a.slice/b@1"),
	     strings_intern(strings, "/a.slice"));
	KEEPS("pid == 7, tid != 7", "-y-");
	KEEPS("comm == \"nginx\"", "y--");
	KEEPS("comm == \"Nginx\"", "---");
	KEEPS("comm == 'worker*'", "---");
	KEEPS("comm ~ 'worker*'", "-y-");
	KEEPS("comm in {nginx, in}", "y-y");
	KEEPS("uid == \"root\", gid == root", "y-y");
	KEEPS("mode == kernel", "-y-");
	KEEPS("data_pgsz in {2M, 1gib}", "-yy");
	KEEPS("cgroup == /a.slice/b@1, pid == 7", "-y-");
	KEEPS("cgroup != a.slice/", "yy-");
	KEEPS("cgroup == /", "y--");
	KEEPS("cgroup ~ /a.slice*", "-yy");
	REFUSES("uid == no-such-user", "no user 'no-such-user'");
	REFUSES("comm == a-name-of-more-than-15", "write \"a-name-of-more-\"");
}

static struct frame named_frame(struct tables *tables, const char *path, const char *name)
{
	struct object object = { .path = strings_intern(&tables->strings, path),
				 .kind = OBJECT_FILE };
	struct symbol symbol = { .name = strings_intern(&tables->strings, name) };

	return (struct frame){ .offset = 0x100 * tables->frames.count,
			       .object = vec_push(&tables->objects, object),
			       .symbol = vec_push(&tables->symbols, symbol) };
}

TEST(symbols_objects_and_stacks)
{
	FIXTURE(.stacks = true);
	struct tables *tables = &fixture.tables;
	u32 root = fixture_call(&fixture, 0, named_frame(tables, "/bin/app", "main.part.0"));
	u32 parse =
		fixture_call(&fixture, root, named_frame(tables, "/bin/app", "_ZN3app5parseEi"));
	u32 alloc = fixture_call(&fixture, parse, named_frame(tables, "/lib/libc.so.6", "malloc"));
	u32 table = vec_push(&tables->frames, named_frame(tables, "/bin/app", "table.3"));

	tables_add_mapping(tables, &(struct mapping){ .object = 3, .start = 0x7000, .size = 4096 });
	FILL(COL_STACK, alloc, root, parse, 0);
	FILL(COL_DATA, 0, table, 0, 0);
	KEEPS("ip in sym(\"malloc\")", "y---");
	KEEPS("ip in sym(\"app::parse\")", "--y-");
	KEEPS("ip in sym(\"_ZN3app*\")", "--y-");
	KEEPS("ip in {sym(ma*), dso(none)}", "yy--");
	KEEPS("ip in sym(\"*\")", "yyy-");
	KEEPS("ip in dso(\"libc.so*\")", "y---");
	KEEPS("ip != dso(\"/bin/*\")", "y--y");
	KEEPS("ip == 0x7300", "y---");
	KEEPS("stack has sym(\"app::*\")", "y-y-");
	KEEPS("stack has sym(main), !stack has dso(libc.so.6)", "-yy-");
	KEEPS("addr in sym(\"table\")", "-y--");
	REFUSES("stack has 5", "expected sym(");
	REFUSES("stack == sym(a)", "operators here are: has");
	REFUSES("pid in sym(a)", "pid takes a number");
}

TEST(payload_fields)
{
	struct record {
		s32 pid;
		u16 mode;
		char name[6];
		u32 path;
		double ratio;
		char text[8];
	} records[] = { { -1, 0644, "ab", 4 << 16 | 24, -0.5, "/tmp" },
			{ 5, 0xffff, "abcdef", 3 << 16 | 24, 2.25, "/tmp" } };
	static const struct field fields[] = {
		{ "pid", FIELD_SIGNED, 0, 4 },	  { "mode", FIELD_UNSIGNED, 4, 2 },
		{ "Name", FIELD_CHARS, 6, 6 },	  { "path", FIELD_STRING, 12, 4 },
		{ "ratio", FIELD_DOUBLE, 16, 8 }, { "pointer", FIELD_ADDRESS, 24, 8 },
	};

	FIXTURE(.type = PERF_TYPE_TRACEPOINT, .format = "name: test", .fields = fields,
		.field_count = ARRAY_SIZE(fields));
	FILL(COL_THREAD, fixture_thread(&fixture, 5, 6, "a"), 0);
	FILL(COL_PAYLOAD, batch_add_payload(&fixture.batch, &records[0], sizeof(*records)),
	     batch_add_payload(&fixture.batch, &records[1], sizeof(*records)));
	KEEPS("pid < 0", "y-");
	KEEPS("pid == 0xffffffff", "y-");
	KEEPS("pid in -3..6", "yy");
	KEEPS("pid < 3000000000", "yy");
	KEEPS("pid == 5", "-y");
	KEEPS("sample.pid == 5 && common_pid == 6", "y-");
	KEEPS("mode == 0644", "y-");
	KEEPS("mode == -1", "-y");
	KEEPS("name == \"abcdef\"", "-y");
	KEEPS("path == \"/tm\"", "-y");
	KEEPS("ratio < 0", "y-");
	KEEPS("ratio in -0.5..2.25", "y-");
	REFUSES("nmae == 1", "did you mean 'Name'");
	REFUSES("name > 1", "operators here are: == != ~ in");
	REFUSES("pointer.ustring ~ \"/etc/*\"", "only the kernel can test");
}

TEST(what_was_not_recorded_is_an_error)
{
	FIXTURE(.columns = COLUMNS_BASIC | BIT(COL_WEIGHT));

	REFUSES("cpu == 0 || addr == 0", "addr is not recorded for test");
	REFUSES("mem_op >= 0", "mem_op is not recorded");
	REFUSES("weight2 == 0", "weight2 is not recorded");
	REFUSES("stack has sym(a)", "record with -g");
	REFUSES("arg0 == 0", "neither a term nor a field of test");
}

TEST(errors_point_at_the_mistake)
{
	FIXTURE(0);

	REFUSES("mem_op == l1, period > 10",
		"'l1' is a value of mem_lvl, not of mem_op (column 11)\n"
		"    mem_op == l1, period > 10\n"
		"              ^~\n"
		"    mem_op takes: na, load, store, pfetch, exec");
	REFUSES("mem_op == laod", "did you mean 'load'");
	REFUSES("perod > 1", "did you mean 'period'");
	REFUSES("", "expected a comparison");
	REFUSES("cpu == 1,", "expected a comparison");
	REFUSES("cpu = 1", "expected an operator");
	REFUSES("cpu ==", "expected a value");
	REFUSES("(cpu == 1", "expected ')'");
	REFUSES("cpu in {1 2}", "expected ',' or '}'");
	REFUSES("cpu == 1 | cpu == 2", "unexpected '|'");
	REFUSES("comm == \"a", "never closed");
	REFUSES("comm == \u201cnginx\u201d", "typographic quote");
	REFUSES("cpu > {1, 2}", "cannot compare");
	REFUSES("cpu in 2..2", "empty");
	REFUSES("cpu == -1", "takes a number");
	REFUSES("addr == 0x10000000000000000", "64 bits");
	REFUSES("period > 1ms", "period of test is not a time");
	REFUSES("time > 12.5", "or a unit");
	REFUSES("cgroup > /a", "cannot compare");
}

TEST(repeats_are_anded)
{
	AUTO(filter) struct filter *filter = NULL;

	assert_ok(filter_parse("cpu == 0 || mem_op == load", &filter));
	assert_null(filter_term_beyond_faults(filter));
	assert_error(filter_parse("cpu == 0 ||", &filter), "ends too early");
	assert_ok(filter_parse("addr in sym(a), MEM_LVL > l1", &filter));
	assert_string_equal(filter_text(filter),
			    "cpu == 0 || mem_op == load, addr in sym(a), MEM_LVL > l1");
	assert_int_equal(filter_columns(filter),
			 BIT(COL_CPU) | BIT(COL_DATA_SRC) | BIT(COL_ADDR) | BIT(COL_DATA));
	assert_string_equal(filter_term_beyond_faults(filter), "mem_lvl");
}

static char *repeat(const char *before, size_t count, const char *middle, const char *after)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < count; i++)
		buf_str(&text, before);
	buf_str(&text, middle);
	for (size_t i = 0; i < count; i++)
		buf_str(&text, after);
	return buf_take(&text);
}

TEST(limits)
{
	AUTO_FREE char *deep =
		repeat("period > 5 || cpu < 9 && (", FILTER_MAX_DEPTH, "cpu == 1", ")");
	AUTO_FREE char *too_deep = repeat("(", 100000, "cpu == 1", ")");
	AUTO_FREE char *too_negative = repeat("!", 100000, "cpu == 1", "");
	AUTO_FREE char *many = repeat("cpu == 1 || ", FILTER_MAX_TESTS - 1, "cpu == 1", "");
	AUTO_FREE char *too_many = repeat("cpu == 1 || ", FILTER_MAX_TESTS, "cpu == 1", "");
	AUTO_FREE char *too_long = repeat(" ", FILTER_MAX_LENGTH, "cpu == 1", "");

	FIXTURE(0);
	FILL(COL_CPU, 0, 1);
	KEEPS(deep, "-y");
	KEEPS(many, "-y");
	REFUSES(too_deep, "more than 100 levels of nesting (column 101)");
	REFUSES(too_negative, "levels of nesting");
	REFUSES(too_many, "use a set");
	REFUSES(too_long, "longer than");
}

TEST(each_event_has_its_own_filters_and_counts)
{
	enum { COUNT = 3000 };
	struct sink end = { .batch = accept_batch };
	AUTO(filter) struct filter *odd = NULL;
	AUTO(filter) struct filter *early = NULL;

	FIXTURE(0);

	AUTO(filter_stage) struct filter_stage *stage = filter_stage_new(&end);

	assert_ptr_equal(filter_stage_sink(stage), &end);
	assert_ok(filter_parse("time & 1", &odd));
	assert_ok(filter_parse("time < 1500", &early));
	filter_stage_add(stage, 1, odd);
	filter_stage_add(stage, 1, early);
	filter_stage_add(stage, 2, early);
	for (int i = 0; i < 2; i++)
		recording_add_event(&fixture.recording,
				    &(struct event){ .name = "more", .columns = COLUMNS_BASIC });

	struct event *events = fixture_event(&fixture);
	struct sink *sink = filter_stage_sink(stage);

	for (; fixture.batch.count < COUNT; fixture.batch.count++) {
		fixture.batch.columns[COL_TIME][fixture.batch.count] = fixture.batch.count;
		fixture.batch.columns[COL_EVENT][fixture.batch.count] = fixture.batch.count % 3;
		events[fixture.batch.count % 3].counts.samples++;
	}
	assert_ok(sink->batch(sink, &fixture.batch));
	assert_int_equal(fixture.batch.count, 1000 + 250 + 500);
	assert_int_equal(events[0].counts.filtered_user, 0);
	assert_int_equal(events[1].counts.filtered_user, 750);
	assert_int_equal(events[2].counts.samples, 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operators_and_precedence),
		cmocka_unit_test(tlb_names_mean_what_they_say),
		cmocka_unit_test(levels_are_ordered_by_distance),
		cmocka_unit_test(other_memory_terms),
		cmocka_unit_test(shared_vectors),
		cmocka_unit_test(threads_users_and_cgroups),
		cmocka_unit_test(symbols_objects_and_stacks),
		cmocka_unit_test(payload_fields),
		cmocka_unit_test(what_was_not_recorded_is_an_error),
		cmocka_unit_test(errors_point_at_the_mistake),
		cmocka_unit_test(repeats_are_anded),
		cmocka_unit_test(limits),
		cmocka_unit_test(each_event_has_its_own_filters_and_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
