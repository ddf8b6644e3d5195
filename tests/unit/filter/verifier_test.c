/* Random expressions on random samples, through the kernel's verifier and JIT. */
#include "tests/unit/filter/generator.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "filter/kernel.h"
#include "lib/base/log.h"
#include "lib/capture/wire.h"

enum { ROUNDS = 30, EXPRESSIONS_PER_ROUND = 100, SAMPLES = 32 };

struct record {
	struct wire_sample sample;
	struct payload {
		s64 arg0;
		u64 arg1;
		s32 arg2;
		s16 arg3;
		u8 arg4;
		char name[17];
	} payload;
};

#define FIELD(member, kind) \
#member, kind, offsetof(struct payload, member), sizeof(((struct payload *)0)->member)

static const struct field fields[] = {
	{ FIELD(arg0, FIELD_SIGNED) },	 { FIELD(arg1, FIELD_ADDRESS) },
	{ FIELD(arg2, FIELD_SIGNED) },	 { FIELD(arg3, FIELD_SIGNED) },
	{ FIELD(arg4, FIELD_UNSIGNED) }, { FIELD(name, FIELD_CHARS) },
};

#define WORDS(...)                     \
	.words = (const char *const[]) \
	{                              \
		__VA_ARGS__, NULL      \
	}

/* In the order in which add_sample() gives their values. */
static const struct subject all_subjects[] = {
	{ "ip" },
	{ "addr" },
	{ "time" },
	{ "period" },
	{ "pid" },
	{ "tid" },
	{ "uid" },
	{ "gid" },
	{ "cpu" },
	{ "mem_op" },
	{ "mem_lvl" },
	{ "mem_snoop" },
	{ "mem_dtlb" },
	{ "arg0", true },
	{ "arg1" },
	{ "arg2", true },
	{ "arg3", true },
	{ "arg4" },
	/* These samples cannot show it to the kernel. */
	{ "weight2" },
	{ "comm", .is_text = true, .words = random_patterns },
	{ "name", .is_text = true, .words = random_patterns },
	{ "mode", WORDS("user", "kernel") },
	{ "mem_op", WORDS("na", "load", "store", "pfetch", "exec") },
	{ "mem_lvl", WORDS("na", "l1", "lfb", "l2", "l3", "any_cache", "ram", "pmem", "io") },
	{ "mem_dtlb", WORDS("na", "l1_hit", "l1_miss", "l2_hit", "l2_miss", "any_miss", "fault") },
	{ "mem_snoop", WORDS("na", "none", "hit", "hitm", "fwd", "peer") },
	{ "mem_hops", WORDS("hops0", "hops2") },
	{ "mem_lock", WORDS("na", "locked") },
};

/* The samples, once as a batch and once as the kernel's programs see them. */
struct bench {
	struct fixture fixture;
	struct subject subjects[ARRAY_SIZE(all_subjects)];
	struct record records[SAMPLES], *shared;
	int map_fd;
};

static void random_name(u64 *seed, char *name, size_t size)
{
	const char *text = PICK(seed, random_names);

	memset(name, 'b', size);
	memcpy(name, text, strlen(text) + 1);
}

static void make_record(u64 *seed, struct record *record)
{
	*record = (struct record){
		.sample = { .head.time_ns = random_number(seed),
			    .ip = random_number(seed),
			    .addr = random_number(seed),
			    .period = random_number(seed),
			    .pid = random_below(seed, 5000),
			    .tid = random_number(seed),
			    .uid = random_number(seed),
			    .gid = random_below(seed, 60),
			    .cpu = random_below(seed, 300),
			    .mode = 1 + random_below(seed, 2),
			    .data_src = random_u64(seed) },
		.payload = { random_number(seed), random_number(seed), random_number(seed),
			     random_number(seed), random_number(seed), "" },
	};
	record->sample.data_src &= random_u64(seed);
	random_name(seed, record->sample.comm, sizeof(record->sample.comm));
	random_name(seed, record->payload.name, sizeof(record->payload.name));
}

static void add_sample(struct bench *bench, u64 weight)
{
	struct fixture *fixture = &bench->fixture;
	size_t row = fixture->batch.count++;
	const struct wire_sample *sample = &bench->records[row].sample;
	const struct payload *payload = &bench->records[row].payload;
	union perf_mem_data_src source = { sample->data_src };
	u64 columns[COLUMNS] = {
		[COL_TIME] = sample->head.time_ns,
		[COL_THREAD] = fixture_thread(fixture, sample->pid, sample->tid, sample->comm),
		[COL_CPU] = sample->cpu,
		[COL_PERIOD] = sample->period,
		[COL_STACK] = fixture_call(fixture, 0, (struct frame){ .offset = sample->ip }),
		[COL_MODE] = sample->mode,
		[COL_ADDR] = sample->addr,
		[COL_DATA_SRC] = sample->data_src,
		[COL_WEIGHT] = weight,
		[COL_UID] = sample->uid,
		[COL_GID] = sample->gid,
		[COL_PAYLOAD] = batch_add_payload(&fixture->batch, payload, sizeof(*payload)),
	};
	u64 values[] = {
		sample->ip,	    sample->addr,	sample->head.time_ns,
		sample->period,	    (u32)sample->pid,	(u32)sample->tid,
		sample->uid,	    sample->gid,	sample->cpu,
		source.mem_op,	    source.mem_lvl_num, source.mem_snoopx << 5 | source.mem_snoop,
		source.mem_dtlb,    payload->arg0,	payload->arg1,
		payload->arg2,	    payload->arg3,	payload->arg4,
		(u16)(weight >> 32)
	};

	for (int column = 0; column < COLUMNS; column++)
		fixture->batch.columns[column][row] = columns[column];
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		bench->subjects[i].values[row] = values[i];
}

static void make_samples(struct bench *bench, u64 *seed)
{
	bench->fixture.batch.count = 0;
	for (size_t i = 0; i < SAMPLES; i++) {
		make_record(seed, &bench->records[i]);
		add_sample(bench, random_u64(seed));
	}
}

static int set_up(void **state)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	struct bench *bench = *state = NEW(struct bench);

	fixture_init(&bench->fixture, (struct event){ .kind = EVENT_PROBE,
						      .weight_struct = true,
						      .fields = fields,
						      .field_count = ARRAY_SIZE(fields) });
	memcpy(bench->subjects, all_subjects, sizeof(all_subjects));
	bench->map_fd =
		bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, 4, sizeof(struct record), 1, &options);
	bench->shared = mmap(NULL, sizeof(struct record), PROT_READ | PROT_WRITE, MAP_SHARED,
			     bench->map_fd, 0);
	return 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct bench *bench = *state;

	fixture_release(&bench->fixture);
	close_cleanup(&bench->map_fd);
	return 0;
}

static struct bench *need_bpf(void **state)
{
	struct bench *bench = *state;

	if (geteuid() != 0 || bench->shared == MAP_FAILED)
		skip();
	return bench;
}

/* Returns whether the kernel ran all of the filter. */
static bool check_in_kernel(struct bench *bench, const struct filter *filter, u64 expected)
{
	AUTO(filter_program) struct filter_program *program = NULL;
	struct filter_hook hook = { .event = fixture_event(&bench->fixture),
				    .type = BPF_PROG_TYPE_RAW_TRACEPOINT,
				    .sample_map_fd = bench->map_fd };
	u64 kept = 0;

	assert_ok(filter_load(filter, &hook, &program));
	for (size_t i = 0; i < SAMPLES; i++) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .retval = 1);

		*bench->shared = bench->records[i];
		if (filter_program_fd(program) >= 0)
			assert_int_equal(bpf_prog_test_run_opts(filter_program_fd(program), &run),
					 0);
		kept |= (u64)run.retval << i;
	}
	assert_kernel_agrees(filter, expected, kept, !filter_program_rest(program));
	assert_int_equal(filter_program_dropped(program), SAMPLES - __builtin_popcountll(kept));
	return !filter_program_rest(program);
}

static void run_random(struct bench *bench, int rounds, bool in_kernel)
{
	struct generator generator = { .seed = 1 + in_kernel,
				       .fixture = &bench->fixture,
				       .subjects = bench->subjects,
				       .subject_count = ARRAY_SIZE(bench->subjects) };

	for (int i = 0; i < rounds * EXPRESSIONS_PER_ROUND; i++) {
		AUTO(filter) struct filter *filter = NULL;

		if (i % EXPRESSIONS_PER_ROUND == 0)
			make_samples(bench, &generator.seed);

		u64 verdicts = generate(&generator, &filter);
		const char *text = filter_text(filter);

		if (in_kernel && !check_in_kernel(bench, filter, verdicts) &&
		    !strstr(text, "weight2") && !strstr(text, ":digit:"))
			fail_msg("the kernel did not run all of: %s", text);
	}
	buf_release(&generator.text);
}

TEST(evaluator_agrees_with_arithmetic)
{
	run_random(*state, 5, false);
}

TEST(kernel_agrees_with_evaluator)
{
	run_random(need_bpf(state), ROUNDS, true);
}

static void check_large(struct bench *bench, struct buf *text, u64 expected)
{
	AUTO(filter) struct filter *filter = NULL;

	assert_ok(filter_parse(buf_cstr(text), &filter));
	assert_int_equal(fixture_verdicts(&bench->fixture, text->data), expected);
	assert_true(check_in_kernel(bench, filter, expected));
	text->size = 0;
}

TEST(large_filters_load)
{
	struct bench *bench = need_bpf(state);
	AUTO_RELEASE(buf) struct buf text = { 0 };
	u64 seed = 3, even_pids = 0, odd_rows = 0xaaaaaaaa;

	bench->fixture.batch.count = 0;
	for (size_t i = 0; i < SAMPLES; i++) {
		make_record(&seed, &bench->records[i]);
		bench->records[i].sample.addr = random_u64(&seed);
		add_sample(bench, 0);
		even_pids |= bench->records[i].sample.pid % 2 ? 0 : BIT(i);
	}

	for (int i = 0; i < 10000; i++)
		buf_printf(&text, "%s%d", i ? ", " : "pid in {", i < 2500 ? 2 * i : 400 * i);
	buf_char(&text, '}');
	check_large(bench, &text, even_pids);

	for (int i = 0; i < 10000; i++)
		buf_printf(&text, "%s%#llx", i ? ", " : "addr in {",
			   i < SAMPLES && i % 2 ? bench->records[i].sample.addr :
						  random_u64(&seed));
	buf_char(&text, '}');
	check_large(bench, &text, odd_rows);

	for (int i = 0; i < FILTER_MAX_TESTS / 2; i++)
		buf_printf(&text, "%scpu < %d && addr == %#llx", i ? " || " : "", 300 + i,
			   i < SAMPLES && i % 2 ? bench->records[i].sample.addr :
						  random_u64(&seed));
	check_large(bench, &text, odd_rows);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(evaluator_agrees_with_arithmetic),
		cmocka_unit_test(kernel_agrees_with_evaluator),
		cmocka_unit_test(large_filters_load),
	};

	log_level = LOG_LEVEL_DEBUG;
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
