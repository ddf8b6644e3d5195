/* Random expressions through the kernel's own tracepoint filter, on hits that this thread makes. */
#include "tests/unit/filter/generator.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "filter/kernel.h"
#include "lib/event/event.h"

enum { EXPRESSIONS = 400, SAMPLES = 24 };

struct trial {
	struct event_list list;
	struct fixture fixture;
	struct subject subjects[3];
	/* The first brings about the state that the hit needs. */
	void (*prepare)(const struct trial *trial, size_t sample);
	void (*hit)(const struct trial *trial, size_t sample);
	const char *old_names[SAMPLES], *new_names[SAMPLES];
};

static int open_counter(const struct trial *trial)
{
	return syscall(SYS_perf_event_open, &trial->list.specs.items->attr, 0, -1, -1, 0);
}

static u64 read_counter(int fd)
{
	u64 count;

	assert_int_equal(read(fd, &count, sizeof(count)), sizeof(count));
	return count;
}

static void trial_init(struct trial *trial, const char *tracepoint)
{
	struct error *error =
		geteuid() ? error_new("needs root") : event_list_parse(&trial->list, tracepoint);

	if (error) {
		print_message("%s\n", error->message);
		error_free(error);
		event_list_release(&trial->list);
		skip();
	}
	trial->list.specs.items->event.columns = COLUMNS_ALL;
	fixture_init(&trial->fixture, trial->list.specs.items->event);
	trial->fixture.batch.count = SAMPLES;
}

static void set_field(const struct trial *trial, char *payload, const char *name, const void *value,
		      size_t size)
{
	const struct field *field = event_field(fixture_event(&trial->fixture), name);

	assert_non_null(field);
	if (field->kind != FIELD_STRING) {
		memcpy(payload + field->offset, value, size);
		return;
	}

	u32 offset = 128 + 4 * field->offset;

	memcpy(payload + field->offset, &(u32){ size << 16 | offset }, sizeof(u32));
	memcpy(payload + offset, value, size);
}

static void run_trial(struct trial *trial)
{
	struct generator generator = { 5, &trial->fixture, trial->subjects,
				       ARRAY_SIZE(trial->subjects), .text = { 0 } };
	/* Closing a tracepoint's last event takes a grace period. */
	AUTO_CLOSE int held = open_counter(trial);
	int exact = 0;

	for (int i = 0; i < EXPRESSIONS; i++) {
		AUTO(filter) struct filter *filter = NULL;
		const struct filter *rest;
		u64 expected = generate(&generator, &filter), kept = 0;
		AUTO_FREE char *text =
			filter_for_tracepoint(filter, fixture_event(&trial->fixture), &rest);
		AUTO_CLOSE int fd = open_counter(trial);

		if (text && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, text) != 0)
			fail_msg("the kernel refuses %s", text);
		for (size_t sample = 0; sample < SAMPLES; sample++) {
			if (trial->prepare)
				trial->prepare(trial, sample);

			u64 before = read_counter(fd);

			trial->hit(trial, sample);
			kept |= (read_counter(fd) - before) << sample;
		}
		assert_kernel_agrees(filter, expected, kept, !rest);
		exact += !rest;
	}
	assert_true(exact > EXPRESSIONS / 5);
	buf_release(&generator.text);
	fixture_release(&trial->fixture);
	event_list_release(&trial->list);
}

static void seek_nothing(const struct trial *trial, size_t sample)
{
	syscall(SYS_lseek, -1, trial->subjects[0].values[sample], 0);
}

TEST(numbers)
{
	struct trial trial = {
		.subjects = { { "offset" }, { "__syscall_nr", true }, { "period" } },
		.hit = seek_nothing,
	};
	u64 seed = 7;

	trial_init(&trial, "syscalls:sys_enter_lseek");
	trial.subjects[0].is_signed =
		event_field(fixture_event(&trial.fixture), "offset")->kind == FIELD_SIGNED;
	for (size_t i = 0; i < SAMPLES; i++) {
		struct batch *batch = &trial.fixture.batch;
		char payload[256] = "";

		trial.subjects[0].values[i] = random_number(&seed);
		trial.subjects[1].values[i] = SYS_lseek;
		trial.subjects[2].values[i] = batch->columns[COL_PERIOD][i] = i;
		set_field(&trial, payload, "offset", &trial.subjects[0].values[i], sizeof(u64));
		set_field(&trial, payload, "__syscall_nr", &(int){ SYS_lseek }, sizeof(int));
		batch->columns[COL_PAYLOAD][i] = batch_add_payload(batch, payload, sizeof(payload));
	}
	run_trial(&trial);
}

static void take_old_name(const struct trial *trial, size_t sample)
{
	prctl(PR_SET_NAME, trial->old_names[sample]);
}

static void take_new_name(const struct trial *trial, size_t sample)
{
	prctl(PR_SET_NAME, trial->new_names[sample]);
}

TEST(text)
{
	struct trial trial = {
		.subjects = { { "newcomm", .is_text = true, .words = random_patterns },
			      { "COMM", .is_text = true, .words = random_patterns },
			      { "common_pid" } },
		.prepare = take_old_name,
		.hit = take_new_name,
	};
	u64 seed = 11;

	trial_init(&trial, "task:task_rename");
	for (size_t i = 0; i < SAMPLES; i++) {
		struct batch *batch = &trial.fixture.batch;
		const char *name = trial.new_names[i] = PICK(&seed, random_names);
		char payload[512] = "";

		trial.old_names[i] = PICK(&seed, random_names);
		trial.subjects[2].values[i] = getpid();
		batch->columns[COL_THREAD][i] =
			fixture_thread(&trial.fixture, getpid(), getpid(), trial.old_names[i]);
		set_field(&trial, payload, "newcomm", name, strlen(name) + 1);
		batch->columns[COL_PAYLOAD][i] = batch_add_payload(batch, payload, sizeof(payload));
	}
	run_trial(&trial);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(numbers), cmocka_unit_test(text) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
