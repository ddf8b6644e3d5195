/* The worked examples of PerfView's patterns and views, and random profiles against brute force. */
#include "tests/unit/unit.h"

#include <linux/perf_event.h>

#include "lib/profile/diff_table.h"
#include "lib/profile/focus.h"
#include "lib/profile/fold.h"
#include "lib/profile/selection.h"

struct fixture {
	struct view_options options;
	struct recording recording;
	struct tables tables;
	struct batch batch;
	struct view *view;
	struct profile *profile;
	struct buf text;
};

static void fixture_release(struct fixture *f)
{
	profile_cleanup(&f->profile);
	view_cleanup(&f->view);
	batch_release(&f->batch);
	tables_release(&f->tables);
	recording_release(&f->recording);
	buf_release(&f->text);
	vec_release(&f->options.group_pats);
	vec_release(&f->options.fold_pats);
	vec_release(&f->options.inc_pats);
	vec_release(&f->options.exc_pats);
}

#define FIXTURE(f) AUTO_RELEASE(fixture) struct fixture f = { .options.inlines = INLINES_NEVER }

static void open_fixture(struct fixture *f)
{
	tables_init(&f->tables);
	recording_add_event(&f->recording, &(struct event){ .name = "e", .stacks = true });
	f->batch = (struct batch){ .recording = &f->recording, .tables = &f->tables };
	batch_add_columns(&f->batch, COLUMNS_BASIC);
	assert_ok(view_new(&f->options, &f->view));
	f->profile = profile_new(f->view, &(struct profile_options){ .tid = true });
	assert_ok(sink_begin(&f->profile->sink, &f->recording));
}

/* "m!f" or just "f", which is then in the module "m". Every call makes new rows, as sources may. */
static u32 add_frame(struct tables *tables, char *name)
{
	const char *module = strchr(name, '!') ? strsep(&name, "!") : "m";
	struct object object = { .path = strings_intern(&tables->strings, module),
				 .kind = OBJECT_FILE };
	struct symbol symbol = { .size = 1, .name = strings_intern(&tables->strings, name) };
	struct frame frame = { .object = vec_push(&tables->objects, object) };

	frame.symbol = vec_push(&tables->symbols, symbol);
	return vec_push(&tables->frames, frame);
}

/* Frames between commas, the root first. */
static u32 add_stack(struct fixture *f, const char *frames)
{
	AUTO_FREE char *copy = xstrdup(frames);
	u32 node = 0;

	for (char *rest = copy; rest;) {
		u32 frame = add_frame(&f->tables, strsep(&rest, ","));

		node = vec_push(&f->tables.nodes, (struct node){ node, frame });
	}
	return node;
}

static void add_sample(struct fixture *f, u32 stack, u64 weight, s32 tid)
{
	size_t i = f->batch.count++;

	f->batch.columns[COL_STACK][i] = stack;
	f->batch.columns[COL_PERIOD][i] = weight;
	f->batch.columns[COL_THREAD][i] =
		vec_push(&f->tables.threads, (struct thread){ .tid = tid });
}

static void end_segment(struct fixture *f)
{
	assert_ok(f->profile->sink.batch(&f->profile->sink, &f->batch));
	assert_ok(sink_end_segment(&f->profile->sink, &f->tables));
	view_end_segment(f->view);
	tables_restart(&f->tables);
	f->batch.count = 0;
}

static void finish(struct fixture *f)
{
	end_segment(f);
	profile_finish(f->profile);
	fold_small_calls(&f->profile, 1);
}

static void add_path(struct fixture *f, u32 call)
{
	const struct call *at = &f->view->calls.items[call];

	if (at->parent) {
		add_path(f, at->parent);
		buf_char(&f->text, ',');
	}
	buf_str(&f->text, view_text(f->view, view_call_function(f->view, call)->name));
}

static const char *path_of(struct fixture *f, const char *frames)
{
	u32 path = view_path(f->view, &f->tables, add_stack(f, frames));

	f->text.size = 0;
	if (path_is_shown(path))
		add_path(f, path);
	return buf_cstr(&f->text);
}

#define LIBC_STACK "app!main,libc!printf,libc!write,app!cb,libc!malloc"

TEST(patterns_give_perfviews_stacks)
{
	static const struct {
		const char *group, *fold, *include, *exclude, *stack, *expected;
	} cases[] = {
		{ .group = "libc!->C", .stack = LIBC_STACK, "main,C,cb,C" },
		{ .group = "libc!=>C",
		  .stack = LIBC_STACK,
		  "main,C <<libc!printf>>,cb,C <<libc!malloc>>" },
		{ .group = "app!->;{%}!->module $1",
		  .stack = LIBC_STACK,
		  "main,module libc,cb,module libc" },
		{ .group = "[a title] LIBC! -> C ; \r\n", .stack = LIBC_STACK, "main,C,cb,C" },
		{ .group = "foo->bar;bar->baz", .stack = "foo", "baz" },
		{ .group = "foo=>bar;bar->baz", .stack = "foo", "bar <<m!foo>>" },
		{ .group = "{%}!->$1",
		  .stack = "ld-linux-x86-64.so.2!f,libstdc++.so.6!f",
		  "64.so.2,.so.6" },
		{ .group = "pr*f", .stack = "a,printf", "a,printf" },
		{ .group = "{x}|{y}->$2 $$ $&", .stack = "y", "y $ y" },
		{ .group = "^lib->L", .stack = "libz!f,zlib!g", "L,g" },
		{ .group = "f$->X", .stack = "f,f$", "f,X" },
		{ .group = "@!f\\d+$->X", .stack = "f1,f22,f3g", "X,f3g" },
		{ .group = "^kernel.kallsyms!->K", .stack = "a,[kernel.kallsyms]!b", "a,K" },
		{ .group = "z->", .stack = "a,f,f,f,g", "a,f,g" },
		{ .fold = "!b", .stack = "a,b,c", "a,c" },
		{ .fold = "!b", .stack = "a,f,b,f", "a,f" },
		{ .fold = "!a", .stack = "a,b,a", "a,b" },
		{ .group = "libc!->C", .fold = "^C", .stack = LIBC_STACK, "main,cb" },
		{ .group = "libc!->C", .fold = "printf", .stack = LIBC_STACK, "main,C,cb,C" },
		{ .exclude = "!x;!b", .stack = "a,b,c", "" },
		{ .exclude = "!x", .stack = "a,b,b", "a,b,b" },
		{ .fold = "!b", .exclude = "!b", .stack = "a,b,c", "" },
		{ .group = "libc!=>C", .exclude = "write", .stack = LIBC_STACK, "" },
		{ .include = "!a;!c", .stack = "a,b,c", "a,b,c" },
		{ .include = "!a;!x", .stack = "a,b,c", "" },
		{ .include = "!a|!x", .stack = "a,b,c", "a,b,c" },
		{ .fold = "!b", .include = "!b", .stack = "a,b,c", "" },
		{ .group = "libc!=>C", .include = "write", .stack = LIBC_STACK, "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		FIXTURE(f);

		if (cases[i].group)
			vec_push(&f.options.group_pats, cases[i].group);
		if (cases[i].fold)
			vec_push(&f.options.fold_pats, cases[i].fold);
		if (cases[i].include)
			vec_push(&f.options.inc_pats, cases[i].include);
		if (cases[i].exclude)
			vec_push(&f.options.exc_pats, cases[i].exclude);
		open_fixture(&f);
		assert_string_equal(path_of(&f, cases[i].stack), cases[i].expected);
	}
}

TEST(bad_patterns_say_why)
{
	static const char *const cases[][2] = {
		{ "{a->b", "do not pair up" },
		{ "@(a->b", "bad pattern '@(a'" },
		{ "{a}->$2", "no such {capture}" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		FIXTURE(f);

		vec_push(&f.options.group_pats, cases[i][0]);
		assert_error(view_new(&f.options, &f.view), cases[i][1]);
	}
}

TEST(fold_percent_goes_by_name_as_well)
{
	FIXTURE(f);

	f.options.fold_percent = 5;
	open_fixture(&f);
	add_sample(&f, add_stack(&f, "r,a"), 40, 1);
	add_sample(&f, add_stack(&f, "r,b"), 45, 1);
	add_sample(&f, add_stack(&f, "r,a,x"), 3, 1);
	add_sample(&f, add_stack(&f, "r,b,x"), 3, 1);
	add_sample(&f, add_stack(&f, "r,a,y,b"), 4, 1);
	add_sample(&f, add_stack(&f, "r,exact"), 5, 1);
	finish(&f);
	assert_string_equal(path_of(&f, "r,a,x"), "r,a,x");
	assert_string_equal(path_of(&f, "r,a,y,b"), "r,a");
	assert_string_equal(path_of(&f, "r,exact"), "r,exact");
	assert_int_equal(f.profile->rows.count, 5);
	assert_int_equal(f.profile->rows.items[0].cost.weight, 44);
}

/* Each node as "depth name total;". */
static const char *tree_around(struct fixture *f, const char *name, enum graph_direction direction)
{
	AUTO_RELEASE(graphs) struct graphs graphs = { 0 };
	AUTO_RELEASE(graph_walk) struct graph_walk walk = { .graphs = &graphs };
	AUTO_RELEASE(sums) struct sums sums;
	AUTO_FREE bool *focus = NULL;

	assert_ok(focus_find(f->profile, name, &focus));
	sums_init(&sums, f->view, NULL);
	sums_of_metric(&sums, f->profile, 0);
	walk.root = graphs_add_focus(&graphs, &sums, focus,
				     &(struct graph_options){ .direction = direction });
	for (f->text.size = 0; graph_walk_next(&walk);) {
		const struct branch *node = graph_walk_node(&walk, 0);

		buf_printf(&f->text, "%zu %s %llu;", walk.path.count,
			   view_text(f->view, f->view->functions.items[node->function].name),
			   node->total.weight);
	}
	return buf_cstr(&f->text);
}

TEST(callers_and_callees_are_of_the_deepest_frame)
{
	FIXTURE(f);

	open_fixture(&f);
	add_sample(&f, add_stack(&f, "a,b,c,b,d"), 1, 1);
	add_sample(&f, add_stack(&f, "a,b,c"), 2, 1);
	add_sample(&f, add_stack(&f, "a,bb"), 4, 1);
	finish(&f);
	assert_string_equal(tree_around(&f, "b", GRAPH_CALLERS), "1 b 3;2 a 2;2 c 1;3 b 1;4 a 1;");
	assert_string_equal(tree_around(&f, "m!b", GRAPH_CALLEES), "1 b 3;2 c 2;2 d 1;");
	assert_string_equal(tree_around(&f, "!B", GRAPH_CALLEES), "1 bb 4;1 b 3;2 c 2;2 d 1;");
}

enum { NAMES = 6, TIDS = 3 };

struct expected {
	u64 self[TIDS][NAMES], total[TIDS][NAMES];
};

static void add_random_samples(struct fixture *f, u64 *seed, struct expected *expected)
{
	unsigned int seen = 0, name = 0;

	f->text.size = 0;
	for (u64 depth = 1 + random_below(seed, 9); depth; depth--) {
		name = random_below(seed, NAMES);
		seen |= 1U << name;
		buf_printf(&f->text, "%c%s", 'a' + name, depth > 1 ? "," : "");
	}

	u32 stack = add_stack(f, buf_cstr(&f->text));

	for (int repeat = 0; repeat < 4; repeat++) {
		u64 weight = 1 + random_below(seed, 1000), tid = random_below(seed, TIDS);

		add_sample(f, stack, weight, (s32)tid);
		expected->self[tid][name] += weight;
		for (int i = 0; i < NAMES; i++)
			expected->total[tid][i] += seen >> i & 1 ? weight : 0;
	}
}

TEST(tables_count_recursion_once_across_segments)
{
	FIXTURE(f);
	AUTO_RELEASE(grouping) struct grouping grouping;
	AUTO_RELEASE(table) struct table table;
	struct expected expected = { 0 };
	struct sort_keys keys = { 0 };
	u64 seed = 1;

	open_fixture(&f);
	for (int i = 1; i <= 2000; i++) {
		add_random_samples(&f, &seed, &expected);
		if (i % 700 == 0)
			end_segment(&f);
	}
	finish(&f);
	assert_ok(sort_keys_parse(&keys, " TID, symbol"));
	grouping_init(&grouping, &keys, f.profile);
	table_init(&table, f.profile, 0, &grouping,
		   &(struct table_options){ .children = true, .callees = true, .callers = true });
	assert_int_equal(table.rows.count, TIDS * NAMES);
	vec_for_each(row, &table.rows) {
		int tid = *grouping_text(&grouping, row->key, 0) - '0';
		int name = *grouping_text(&grouping, row->key, 1) - 'a';

		assert_int_equal(row->self.weight, expected.self[tid][name]);
		assert_int_equal(row->total.weight, expected.total[tid][name]);
		assert_int_equal(table.graphs.nodes.items[row->callees].total.weight,
				 row->total.weight);
		assert_int_equal(table.graphs.nodes.items[row->callers].total.weight,
				 row->self.weight);
		assert_true(row == table.rows.items || row[-1].total.weight >= row->total.weight);
	}
	/* With no threshold, every node is its own cost and its branches. */
	vec_for_each(node, &table.graphs.nodes) {
		u64 sum = node->self.weight;

		for (u32 i = 0; i < node->count; i++)
			sum += table.graphs.nodes.items[node->first + i].total.weight;
		assert_int_equal(sum, node->total.weight);
	}
}

TEST(a_very_deep_stack_needs_no_deep_recursion)
{
	FIXTURE(f);
	char a[] = "a", b[] = "b";
	u32 node = 0;

	open_fixture(&f);

	u32 frames[] = { add_frame(&f.tables, a), add_frame(&f.tables, b) };

	for (int depth = 0; depth < 300000; depth++)
		node = vec_push(&f.tables.nodes, (struct node){ node, frames[depth % 2] });
	add_sample(&f, node, 7, 1);
	finish(&f);
	assert_true(ends_with(tree_around(&f, "b", GRAPH_CALLERS), ";300000 a 7;"));
}

TEST(trust_tells_of_cut_stacks_and_loss)
{
	FIXTURE(f);

	open_fixture(&f);

	u32 markers = vec_push(&f.tables.objects, (struct object){ .kind = OBJECT_MARKER });
	u32 root = add_stack(&f, "[truncated]"), leaf = add_stack(&f, "f");

	f.tables.frames.items[f.tables.nodes.items[root].frame].object = markers;
	f.tables.frames.items[f.tables.nodes.items[root].frame].offset = MARKER_CUT_NO_RULE;
	f.tables.nodes.items[leaf].parent = root;
	add_sample(&f, leaf, 1, 1);
	for (int i = 0; i < 3; i++)
		add_sample(&f, add_stack(&f, "main,f"), 1, 1);
	f.recording.events.items[0].counts = (struct event_counts){ .samples = 4, .lost = 6 };
	finish(&f);
	trust_describe(&f.profile->trust, f.view, &f.recording, &f.text);
	assert_true(starts_with(buf_cstr(&f.text), "25.0% of stacks are cut short"));
	assert_non_null(strstr(f.text.data, "25.0%: code with neither unwind tables"));
	assert_non_null(strstr(f.text.data, "6 samples of e (60.00%) were lost"));
}

TEST(names_match_across_builds)
{
	FIXTURE(f);

	f.options.across_builds = f.options.any_module = true;
	open_fixture(&f);
	assert_string_equal(path_of(&f, "f.isra.0,g.constprop.3.cold,h.part,i::h0123456789abcdef"),
			    "f,g,h.part,i");

	u32 old = add_stack(&f, "v1!main,libz.so.1!f"),
	    new = add_stack(&f, "v2!main,libz.so.2!f.part.0");

	assert_int_equal(view_path(f.view, &f.tables, old), view_path(f.view, &f.tables, new));
}

static struct cost draw(u64 *seed, u64 percent)
{
	struct cost cost = { 0 };

	for (int i = 0; i < 4000; i++)
		cost.samples += random_below(seed, 100) < percent;
	cost.weight = cost.samples * 250000;
	return cost;
}

TEST(noise_is_told_from_change)
{
	FIXTURE(f);
	int false_alarms = 0, misses = 0;
	u64 seed = 2;

	open_fixture(&f);
	finish(&f);

	struct diff diff = { f.view, { { "old", f.profile, 0 }, { "new", f.profile, 0 } }, false };

	for (int i = 0; i < 300; i++) {
		false_alarms += !diff_is_noise(&diff, draw(&seed, 5), draw(&seed, 5));
		misses += diff_is_noise(&diff, draw(&seed, 5), draw(&seed, 9));
	}
	assert_in_range(false_alarms, 0, 3);
	assert_in_range(misses, 0, 3);
	/* At period 1, nothing was left to chance. */
	assert_false(diff_is_noise(&diff, (struct cost){ 100, 100 }, (struct cost){ 101, 101 }));
}

TEST(waits_and_the_clock_are_one_metric)
{
	AUTO_RELEASE(recording) struct recording recording = { 0 };
	struct event clock = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK };

	recording_add_event(&recording, &(struct event){ .type = PERF_TYPE_HARDWARE });
	recording_add_event(&recording, &clock);
	recording_add_event(&recording, &(struct event){ .kind = EVENT_RUNQ });
	assert_int_equal(metric_leader(&recording, 2), 2);
	recording_add_event(&recording, &(struct event){ .kind = EVENT_OFF_CPU });
	recording_add_event(&recording, &clock);
	for (u32 event = 0; event < 5; event++)
		assert_int_equal(metric_leader(&recording, event),
				 ((u32[]){ 0, 1, 1, 1, 4 })[event]);
}

/* The samples run from 100 s to 110 s. The ranges come back in ms, a slice's end rounded up. */
TEST(time_ranges)
{
	static const char *const cases[][2] = {
		{ "101.5,102", "101500-102000 " },
		{ " 101.5 , 102\r\n", "101500-102000 " },
		{ "101,102 104,105", "101000-102000 104000-105000 " },
		{ ",102", "0-102000 " },
		{ "100ms,2S", "100100-102000 " },
		{ "100 ms, 2 s", "100100-102000 " },
		{ "0,2s", "0-102000 " },
		{ "1s-2s", "101000-102000 " },
		{ "10%/2,10%/4", "101000-102000 103000-104000 " },
		{ "0%-10%,90%-100%", "0-101000 109000-110000 " },
		{ "25%", "0-102500 " },
		{ "10%,2s", "101000-102000 " },
	};
	static const char *const bad[] = { "",	    "2,1",   "1,2s", "x",   "10%/11",
					   "10%/0", "1,2,3", "101%", "1/2", "-" };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_RELEASE(sample_selection) struct sample_selection selection = { 0 };
		AUTO_RELEASE(buf) struct buf text = { 0 };

		assert_ok(times_parse(&selection.times, cases[i][0]));
		times_resolve(&selection.times, 100 * NS_PER_SEC, 110 * NS_PER_SEC);
		vec_for_each(range, &selection.times.ranges)
			buf_printf(&text, "%llu-%llu ", range->from.ns / NS_PER_MS,
				   (range->to.ns + 1) / NS_PER_MS);
		assert_string_equal(buf_cstr(&text), cases[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		AUTO_RELEASE(sample_selection) struct sample_selection selection = { 0 };

		assert_error(times_parse(&selection.times, bad[i]), "it takes seconds");
	}
}

TEST(a_wait_is_clipped_to_the_ranges)
{
	AUTO_RELEASE(sample_selection) struct sample_selection selection = { 0 };
	u64 end_ns = 35;

	assert_ok(times_parse(&selection.times, "20ns,30ns"));
	times_resolve(&selection.times, 0, 100);
	assert_int_equal(times_trim(&selection.times, 10, &end_ns), 10);
	assert_int_equal(end_ns, 30);
	assert_ok(times_parse(&selection.times, "25ns,32ns 5ns,12ns 50ns,60ns"));
	times_resolve(&selection.times, 0, 100);
	end_ns = 35;
	assert_int_equal(times_trim(&selection.times, 10, &end_ns), 2 + 12);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(patterns_give_perfviews_stacks),
		cmocka_unit_test(bad_patterns_say_why),
		cmocka_unit_test(fold_percent_goes_by_name_as_well),
		cmocka_unit_test(callers_and_callees_are_of_the_deepest_frame),
		cmocka_unit_test(tables_count_recursion_once_across_segments),
		cmocka_unit_test(a_very_deep_stack_needs_no_deep_recursion),
		cmocka_unit_test(trust_tells_of_cut_stacks_and_loss),
		cmocka_unit_test(names_match_across_builds),
		cmocka_unit_test(noise_is_told_from_change),
		cmocka_unit_test(waits_and_the_clock_are_one_metric),
		cmocka_unit_test(time_ranges),
		cmocka_unit_test(a_wait_is_clipped_to_the_ranges),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
