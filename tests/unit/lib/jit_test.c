#include "tests/unit/unit.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "lib/symbol/jit.h"
#include "lib/symbol/jit_formats.h"
#include "tests/unit/scratch.h"

/* The test plays a runtime, under its own pid. */
struct runtime {
	struct jits *jits;
	char *map;
};

static struct runtime runtime_start(void)
{
	struct runtime runtime = { jits_new(true, NULL), xasprintf("/tmp/perf-%d.map", getpid()) };

	unlink(runtime.map);
	jits_note_mapping(
		runtime.jits,
		&(struct mapped_file){ .pid = getpid(), .time_ns = now_ns(), .path = "//anon" });
	return runtime;
}

static void runtime_release(struct runtime *runtime)
{
	jits_free(runtime->jits);
	unlink(runtime->map);
	free(runtime->map);
}

static const char *name_at(struct jits *jits, u64 addr, u64 time_ns)
{
	struct found_symbol found;

	return jits_find(jits, getpid(), addr, time_ns, &found) ? found.name : "";
}

static const char *code_at(const struct jit_code *code, u64 addr, u64 time_ns)
{
	const struct jit_function *function = jit_code_find(code, addr, time_ns);

	return function ? function->name : "";
}

static void add_record(struct buf *dump, u32 id, u64 time_ns, const u64 *numbers, size_t count,
		       const char *name, size_t code_size)
{
	if (!dump->size) {
		buf_add(dump, (u32[]){ 0x4a695444, 1, 40, 0, 0xdeadbeef, 1 }, 24);
		buf_fill(dump, 0, 16);
	}
	buf_u32(dump, id);
	buf_u32(dump, 32 + count * 8 + strlen(name) + 1 + code_size);
	buf_u64(dump, time_ns);
	buf_fill(dump, 0, 16);
	buf_add(dump, numbers, count * 8);
	buf_add(dump, name, strlen(name) + 1);
	buf_fill(dump, (char)0xcc, code_size);
}

static void add_load(struct buf *dump, u64 time_ns, u64 start, u64 size, const char *name)
{
	add_record(dump, 0, time_ns, (u64[]){ start, size, 0 }, 3, name, size);
}

TEST(reads_maps_as_runtimes_and_people_write_them)
{
	static const char text[] = "1000 10 plain\n"
				   "0x2000 10 void [App] A::B(int32)[Optimized]\r\n"
				   "\n"
				   "garbage\n"
				   "-1 -1 negative\n"
				   "ffffffffffffffff 10 wraps\n"
				   "  0X000000000000300A\t0x0000000000000010   f  \n"
				   "100000 100000 large\n"
				   "100010 10 within\n"
				   "4000 10 unfinis";
	AUTO_RELEASE(jit_code) struct jit_code code = { 0 };

	assert_int_equal(perf_map_parse(&code, cursor_over(text, strlen(text)),
					&(struct perf_map_piece){ 0 }),
			 strlen(text) - strlen("4000 10 unfinis"));
	assert_string_equal(code_at(&code, 0x100f, 0), "plain");
	assert_string_equal(code_at(&code, 0x1010, 0), "");
	assert_string_equal(code_at(&code, 0x2000, 0), "void [App] A::B(int32)[Optimized]");
	assert_string_equal(code_at(&code, 0x300a, 0), "f");
	assert_string_equal(code_at(&code, 0x100010, 0), "within");
	assert_string_equal(code_at(&code, 0x1fffff, 0), "large");
	assert_int_equal(code.functions.count, 5);
}

TEST(reads_a_jitdump_wherever_it_is_cut)
{
	AUTO_RELEASE(buf) struct buf dump = { 0 };

	add_load(&dump, 100, 0x1000, 21, "first");
	add_record(&dump, 99, 150, NULL, 0, "of an unknown kind", 3);
	add_record(&dump, 1, 200, (u64[]){ 0x1000, 0x2000, 21, 0 }, 4, "", 0);
	add_load(&dump, 300, 0x1008, 5, "second");
	for (size_t cut = 0; cut <= dump.size; cut++) {
		AUTO_RELEASE(jit_code) struct jit_code code = { 0 };
		struct jitdump_state dump_state = { 0 };
		u64 at = jitdump_parse(&code, cursor_over(dump.data, cut), &dump_state);

		at += jitdump_parse(&code, cursor_over(dump.data + at, dump.size - at),
				    &dump_state);
		assert_int_equal(at, dump.size);
		assert_int_equal(code.functions.count, 3);
		assert_string_equal(code_at(&code, 0x1008, 50), "first");
		assert_string_equal(code_at(&code, 0x1008, 299), "first");
		assert_string_equal(code_at(&code, 0x1008, 300), "second");
		assert_string_equal(code_at(&code, 0x2014, 300), "first");
	}
}

TEST(survives_damaged_jitdumps)
{
	u64 seed = 1;

	for (int round = 0; round < 3000; round++) {
		AUTO_RELEASE(buf) struct buf dump = { 0 };
		AUTO_RELEASE(jit_code) struct jit_code code = { 0 };

		for (int i = 0; i < 4; i++)
			add_load(&dump, i, 0x1000, 8, "name");
		for (int i = 0; i < 4; i++)
			dump.data[random_below(&seed, dump.size)] = random_u64(&seed);
		jitdump_parse(&code, cursor_over(dump.data, dump.size),
			      &(struct jitdump_state){ 0 });
		assert_true(code.functions.count <= 4);
	}
}

TEST(follows_a_map_that_appears_grows_and_is_rewritten)
{
	AUTO_RELEASE(runtime) struct runtime runtime = runtime_start();
	struct jits *jits = runtime.jits;
	u64 early_ns = now_ns();

	assert_string_equal(name_at(jits, 0x1000, early_ns), "");
	scratch_print(runtime.map, O_APPEND, "1000 10 first\n2000 10 ha");
	jits_poll(jits);
	assert_string_equal(name_at(jits, 0x1000, early_ns), "first");
	assert_string_equal(name_at(jits, 0x2000, early_ns), "");
	scratch_print(runtime.map, O_APPEND, "lf\n");
	jits_poll(jits);
	assert_string_equal(name_at(jits, 0x2000, early_ns), "half");

	/* The change falls between two polls, after a sample of the old code. */
	u64 before_ns = now_ns(), version = jits_advance(jits, before_ns);

	scratch_wait_for_tick();
	scratch_print(runtime.map, O_APPEND, "1000 10 second\n");
	jits_poll(jits);
	assert_int_equal(jits_advance(jits, before_ns), version);
	assert_int_not_equal(jits_advance(jits, now_ns()), version);
	assert_string_equal(name_at(jits, 0x1000, before_ns), "first");
	assert_string_equal(name_at(jits, 0x1000, now_ns()), "second");

	scratch_print(runtime.map, O_TRUNC,
		      "1000 10 a snapshot longer than the file was\n3000 1 x\n");
	assert_string_equal(name_at(jits, 0x1000, now_ns()), "a snapshot longer than the file was");
}

TEST(follows_a_jitdump_with_code_larger_than_a_piece)
{
	AUTO_RELEASE(runtime) struct runtime runtime = runtime_start();
	AUTO_RELEASE(buf) struct buf dump = { 0 };
	struct stat status;

	add_load(&dump, 100, 0x100000, 3 * JIT_PIECE_SIZE, "huge");
	add_load(&dump, 200, 0x1000, 8, "after");
	scratch_write("jit-1.dump", O_TRUNC, dump.data, 1000);
	assert_int_equal(stat("jit-1.dump", &status), 0);
	jits_note_mapping(runtime.jits, &(struct mapped_file){ .pid = getpid(),
							       .time_ns = now_ns(),
							       .path = "jit-1.dump",
							       .major = major(status.st_dev),
							       .minor = minor(status.st_dev),
							       .inode = status.st_ino });
	assert_string_equal(name_at(runtime.jits, 0x100000, 100), "huge");
	scratch_write("jit-1.dump", O_APPEND, dump.data + 1000, dump.size - 1000);
	jits_poll(runtime.jits);
	assert_string_equal(name_at(runtime.jits, 0x1000, 200), "after");
}

static void assert_refused(struct runtime *runtime, const char *reason)
{
	assert_string_equal(name_at(runtime->jits, 0x1000, now_ns()), "");
	assert_non_null(strstr(jits_advice(runtime->jits, getpid()), reason));
	assert_int_equal(unlink(runtime->map), 0);
}

TEST(refuses_maps_that_are_not_the_process_s_own_file)
{
	AUTO_RELEASE(runtime) struct runtime runtime = runtime_start();
	AUTO_FREE char *other = xasprintf("%s.other", runtime.map);

	assert_int_equal(mkfifo(runtime.map, 0600), 0);
	assert_refused(&runtime, "not a regular file");
	scratch_print(other, O_TRUNC, "1000 10 secret\n");
	assert_int_equal(link(other, runtime.map), 0);
	assert_refused(&runtime, "hard link");
	assert_int_equal(symlink(other, runtime.map), 0);
	assert_refused(&runtime, "not a regular file");
	assert_int_equal(rename(other, runtime.map), 0);
	if (chown(runtime.map, 65533, 65533) == 0)
		assert_refused(&runtime, "another user");
}

TEST(ignores_the_map_of_an_earlier_process)
{
	AUTO_RELEASE(runtime) struct runtime runtime = runtime_start();

	scratch_print(runtime.map, O_TRUNC, "1000 10 before the exec\n");
	assert_string_equal(name_at(runtime.jits, 0x1000, now_ns()), "before the exec");
	scratch_wait_for_tick();

	u64 exec_ns = now_ns();

	jits_note_mapping(runtime.jits, &(struct mapped_file){ .pid = getpid(),
							       .time_ns = exec_ns + 1,
							       .path = "/lib/libjvm.so" });
	jits_forget(runtime.jits, getpid(), exec_ns);
	assert_string_equal(name_at(runtime.jits, 0x1000, now_ns()), "");
	assert_non_null(strstr(jits_advice(runtime.jits, getpid()), "DumpPerfMapAtExit"));
}

TEST(a_foreign_recording_does_not_use_this_machine_s_maps)
{
	AUTO_RELEASE(runtime) struct runtime runtime = runtime_start();

	scratch_print(runtime.map, O_TRUNC, "1000 10 local");
	for (int here = 0; here < 2; here++) {
		struct jits *jits =
			jits_new(false, &(struct search_options){ .recorded_here = here });

		assert_string_equal(name_at(jits, 0x1000, 1), here ? "local" : "");
		jits_free(jits);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_maps_as_runtimes_and_people_write_them),
		cmocka_unit_test(reads_a_jitdump_wherever_it_is_cut),
		cmocka_unit_test(survives_damaged_jitdumps),
		cmocka_unit_test(follows_a_map_that_appears_grows_and_is_rewritten),
		cmocka_unit_test(follows_a_jitdump_with_code_larger_than_a_piece),
		cmocka_unit_test(refuses_maps_that_are_not_the_process_s_own_file),
		cmocka_unit_test(ignores_the_map_of_an_earlier_process),
		cmocka_unit_test(a_foreign_recording_does_not_use_this_machine_s_maps),
	};

	return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
