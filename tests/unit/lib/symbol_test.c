#include "tests/unit/unit.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/inotify.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/symbol/contents.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/lookup.h"
#include "lib/symbol/symbolizer.h"
#include "lib/symbol/vdso.h"
#include "tests/unit/scratch.h"

#define SHARES WORKLOADS_DIR "/shares"
#define FAULTS WORKLOADS_DIR "/faults"

/* Symbols of known shapes. They are never run. */
__asm__(".text\n"
	".balign 16\n"
	".type shape_sized, %function\n"
	"shape_sized: .skip 8\n"
	"shape_inner_label: .skip 8\n"
	".size shape_sized, 16\n"
	".skip 16\n"
	".type shape_outer, %function\n"
	".type shape_nested, %function\n"
	"shape_outer: .skip 8\n"
	"shape_nested: .skip 8\n"
	".size shape_nested, 8\n"
	".skip 16\n"
	".size shape_outer, 32\n"
	"shape_label: .skip 16\n"
	".weak shape_public\n"
	".globl __shape_public\n"
	".irp name, shape_a_long_local_alias, shape_public, __shape_public\n"
	".type \\name, %function\n"
	".size \\name, 16\n"
	"\\name:\n"
	".endr\n"
	".skip 16\n"
	".type shape_jump, %function\n"
	"shape_jump: .byte 0xe9\n"
	".long 1f - . - 4\n"
	".size shape_jump, 5\n"
	".skip 11\n"
	"1: .cfi_startproc\n"
	".skip 32\n"
	".cfi_endproc\n");

static u64 table_of_numbers[100];

static struct binary *open_binary(struct binaries *binaries, const char *path)
{
	struct binary *binary = NULL;

	assert_ok(binaries_open(binaries, path, &binary));
	return binary;
}

static struct named_symbol only_function(struct binary *binary, const char *name)
{
	AUTO_VEC named_symbol_vec found = { 0 };

	assert_ok(binary_find_named(binary, name, &found));
	assert_int_equal(found.count, 1);
	return found.items[0];
}

static u64 offset_in(const char *path, const char *name)
{
	AUTO(binaries) struct binaries *binaries = binaries_new(NULL);

	return only_function(open_binary(binaries, path), name).file_offset;
}

static const char *name_at(struct binary *binary, u64 file_offset)
{
	struct found_symbol found;

	return binary_find_function(binary, file_offset, &found) ? found.name : "";
}

/* With `padding`, the copy is too large to be held in memory. */
static void copy_file(const char *from, const char *to, size_t padding)
{
	AUTO_CLOSE int fd = open(from, O_RDONLY | O_CLOEXEC);
	AUTO_RELEASE(buf) struct buf bytes = { 0 };

	assert_true(fd_read_all(fd, &bytes, GIB));
	buf_fill(&bytes, 0, padding);
	scratch_write(to, O_TRUNC, bytes.data, bytes.size);
}

/* As the kernel announces a file when it cannot read a build-id. */
static struct mapped_file mapping_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return (struct mapped_file){ .pid = getpid(),
				     .time_ns = now_ns(),
				     .path = path,
				     .major = major(status.st_dev),
				     .minor = minor(status.st_dev),
				     .inode = status.st_ino };
}

static struct identity identity_of(const char *path)
{
	AUTO(binaries) struct binaries *binaries = binaries_new(NULL);

	return *binary_identity(open_binary(binaries, path));
}

TEST(intervals_agree_with_a_linear_search)
{
	AUTO_RELEASE(intervals) struct intervals set = { 0 };
	struct interval plain[500];
	u64 seed = 1, base = 0xffffffffULL - 20000;

	for (u32 i = 0; i < ARRAY_SIZE(plain); i++) {
		plain[i] = (struct interval){ base + random_below(&seed, 4000) * 10,
					      random_below(&seed, i % 9 ? 60 : 900), i };
		intervals_add(&set, plain[i].start, plain[i].size, i);
	}
	intervals_sort(&set);
	intervals_index(&set);
	for (u64 addr = base - 10; addr < base + 41000; addr += 7) {
		const struct interval *expected = NULL, *found = intervals_find(&set, addr);

		for (const struct interval *at = plain; at < plain + ARRAY_SIZE(plain); at++) {
			if (addr - at->start < at->size &&
			    (!expected || at->start >= expected->start))
				expected = at;
		}
		assert_int_equal(found ? found->value : -1U, expected ? expected->value : -1U);
	}
}

TEST(demangles_without_parameters_or_hashes)
{
	static const char *const cases[][2] = {
		{ "main", "main" },
		{ "_Zebra", "_Zebra" },
		{ "_Read", "_Read" },
		{ "_ZN5shape4areaEii", "shape::area" },
		{ "_ZN5shape4areaEii.cold", "shape::area" },
		{ "_ZNK3BoxIiE3getEv", "Box<int>::get" },
		{ "_Znwm@plt", "operator new@plt" },
		{ "_ZN4farm3Cow3moo17h0123456789abcdefE", "farm::Cow::moo" },
		{ "_ZN4farm3moo17h0123456789abcdefE.llvm.12", "farm::moo" },
		{ "_ZN4farm12Pen$LT$T$GT$4open17h0123456789abcdefE", "farm::Pen<T>::open" },
		{ "_RNvNtCs1234_4farm3pen4open", "farm::pen::open" },
		{ "_RNvNtCs1234_4farm3pen4open.llvm.12", "farm::pen::open" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *name = demangle(cases[i][0]);

		assert_string_equal(name, cases[i][1]);
	}
}

TEST(demangles_long_symbols_but_not_those_that_explode)
{
	AUTO_RELEASE(buf) struct buf symbol = { 0 };
	AUTO_RELEASE(buf) struct buf name = { 0 };

	buf_str(&symbol, "_ZN");
	for (int i = 0; i < 100; i++)
		buf_str(&symbol, "20abcdefghijklmnopqrst");
	buf_str(&symbol, "Ev");
	assert_true(demangle_into(&name, buf_cstr(&symbol)));
	assert_int_equal(name.size, 100 * 22 - 2);

	/* Each argument is a pair of the one before. */
	symbol.size = name.size = 0;
	buf_str(&symbol, "_Z1fI1AIiiE");
	for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
		buf_printf(&symbol, "S0_IS%c_S%c_E", *id, *id);
	buf_str(&symbol, "Evv");
	assert_false(demangle_into(&name, buf_cstr(&symbol)));
	assert_int_equal(name.size, 0);
}

TEST(respects_sizes_and_chooses_among_aliases)
{
	static const struct {
		u64 offset;
		const char *name;
	} cases[] = {
		{ 0, "shape_sized" },
		{ 15, "shape_sized" },
		{ 16, "" },
		{ 31, "" },
		{ 32, "shape_outer" },
		{ 40, "shape_nested" },
		{ 48, "shape_outer" },
		{ 64, "shape_label" },
		{ 79, "shape_label" },
		{ 80, "shape_public" },
	};
	AUTO(binaries) struct binaries *binaries = binaries_new(NULL);
	struct binary *self = open_binary(binaries, "/proc/self/exe");
	u64 start = only_function(self, "shape_sized").file_offset;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(name_at(self, start + cases[i].offset), cases[i].name);
}

TEST(names_the_body_behind_a_jump)
{
	AUTO(binaries) struct binaries *binaries = binaries_new(NULL);
	struct binary *self = open_binary(binaries, "/proc/self/exe");
	struct named_symbol jump = only_function(self, "shape_jump");
	struct contents *contents = binary_contents(self);
	struct found_symbol found;

	assert_string_equal(name_at(self, jump.file_offset + 20), "");
	assert_true(vdso_find_body(binary_elf(self), &contents->functions, jump.vaddr + 20,
				   &contents->name, &found));
	assert_string_equal(found.name, "shape_jump");
	assert_int_equal(found.start, jump.vaddr + 16);
	assert_int_equal(found.size, 32);
}

TEST(agrees_with_the_dynamic_loader)
{
	static const char *const names[] = { "malloc", "free", "write", "qsort", "getenv" };
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	AUTO(binaries) struct binaries *binaries = binaries_new(NULL);
	struct link_map *map;
	struct found_symbol found;
	u64 offset;

	assert_int_equal(dlinfo(libc, RTLD_DI_LINKMAP, &map), 0);

	struct binary *binary = open_binary(binaries, map->l_name);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_true(binary_file_offset(binary, (u64)dlsym(libc, names[i]) - map->l_addr,
					       &offset));
		assert_string_equal(name_at(binary, offset + 1), names[i]);
	}
	assert_true(only_function(binary, "strlen").indirect);
	dlclose(libc);

	/* The loader lists the program first. */
	while (map->l_prev)
		map = map->l_prev;
	assert_true(binary_find_variable(open_binary(binaries, "/proc/self/exe"),
					 (u64)&table_of_numbers[50] - map->l_addr, &found));
	assert_string_equal(found.name, "table_of_numbers");
	assert_int_equal(found.size, sizeof(table_of_numbers));
}

TEST(lookup_explains_its_failures)
{
	AUTO(binaries) struct binaries *binaries = binaries_new(NULL);
	named_symbol_vec found = { 0 };
	struct binary *binary;

	assert_error(binary_find_named(open_binary(binaries, SHARES), "heavvy", &found),
		     "did you mean 'heavy'?");
	assert_error(binaries_open(binaries, "absent", &binary), "No such file");
	assert_error(binaries_open(binaries, TESTS_DIR "/CMakeLists.txt", &binary), "not an ELF");
}

TEST(a_file_that_changes_in_place_gives_its_old_names_or_none)
{
	u64 heavy = offset_in(SHARES, "heavy");

	for (int variant = 0; variant < 8; variant++) {
		bool large = variant & 1, used_before = variant & 2, truncated = variant & 4;
		AUTO(binaries) struct binaries *binaries = binaries_new(NULL);

		copy_file(SHARES, "program", large ? MIB : 0);

		struct mapped_file mapped = mapping_of("program");
		struct binary *binary = binaries_live(binaries, &mapped);

		if (used_before)
			assert_string_equal(name_at(binary, heavy), "heavy");
		if (truncated)
			assert_int_equal(truncate("program", 100), 0);
		else
			copy_file(FAULTS, "program", large ? MIB : 0);
		assert_string_equal(name_at(binary, heavy), large && !used_before ? "" : "heavy");
		if (truncated)
			continue;

		/* The next process to map it has the new contents. */
		struct mapped_file next = mapping_of("program");

		assert_string_equal(
			name_at(binaries_live(binaries, &next), offset_in(FAULTS, "main")), "main");
		assert_ptr_equal(binaries_live(binaries, &mapped), binary);
	}
}

TEST(a_file_that_changed_after_it_was_mapped_is_refused)
{
	AUTO(binaries) struct binaries *binaries = binaries_new(NULL);

	copy_file(SHARES, "program", 0);

	struct mapped_file mapped = mapping_of("program");

	scratch_wait_for_tick();
	copy_file(FAULTS, "program", 0);
	assert_null(binary_elf(binaries_live(binaries, &mapped)));
	assert_non_null(strstr(binary_advice(binaries_live(binaries, &mapped)), "another build"));
}

TEST(a_recording_needs_a_build_id_an_inode_or_symfs)
{
	struct mapped_file by_inode = mapping_of(SHARES), other_inode = by_inode;
	struct mapped_file by_build = { .path = SHARES, .identity = identity_of(SHARES) };
	struct mapped_file other_build = { .path = SHARES, .identity = identity_of(FAULTS) };
	struct mapped_file bare = { .path = SHARES };
	struct mapped_file vdso = { .path = "[vdso]", .start = getauxval(AT_SYSINFO_EHDR) };
	const struct {
		const struct mapped_file *mapped;
		struct search_options options;
		bool found;
	} cases[] = {
		{ &by_build, { 0 }, true },
		{ &other_build, { 0 }, false },
		{ &other_build, { .symfs = "/" }, false },
		{ &by_inode, { 0 }, true },
		{ &by_inode, { .recorded_unix_ns = 1 }, false },
		{ &other_inode, { .recorded_here = true }, false },
		{ &bare, { .recorded_here = true }, false },
		{ &bare, { .symfs = "/" }, true },
		{ &vdso, { 0 }, false },
		{ &vdso, { .recorded_here = true }, vdso.start != 0 },
	};

	other_inode.inode++;
	assert_int_equal(setenv("HOME", "/nonexistent", 1), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(binaries) struct binaries *binaries = binaries_new(&cases[i].options);

		if (!binary_elf(binaries_recorded(binaries, cases[i].mapped)) == cases[i].found)
			fail_msg("case %zu", i);
	}
}

TEST(a_fifo_is_never_opened)
{
	AUTO(binaries) struct binaries *binaries = binaries_new(NULL);

	assert_int_equal(mkfifo("fifo", 0600), 0);

	struct mapped_file mapped = mapping_of("fifo");
	AUTO_CLOSE int watcher = inotify_init1(IN_NONBLOCK);
	struct inotify_event event;

	assert_true(inotify_add_watch(watcher, "fifo", IN_CLOSE | IN_ACCESS) >= 0);
	assert_null(binary_elf(binaries_live(binaries, &mapped)));
	assert_null(binary_elf(binaries_recorded(binaries, &mapped)));
	assert_int_equal(read(watcher, &event, sizeof(event)), -1);
}

static int count_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static void count_release(void *count)
{
	++*(int *)count;
}

TEST(idle_files_are_closed_and_reopen_on_demand)
{
	AUTO(binaries) struct binaries *binaries = binaries_new(NULL);
	struct mapped_file mapped = mapping_of(SHARES);
	struct binary *first = binaries_live(binaries, &mapped);
	int releases = 0, plateau = 0;

	for (int i = 0; i < 100000; i++)
		assert_ptr_equal(binaries_live(binaries, &mapped), first);
	*binary_attachment(first) = (struct attachment){ &releases, count_release };
	copy_file(FAULTS, "0", 0);
	/* A link changes the file, and a change just before a mapping may pass for a later one. */
	for (int i = 1; i <= 1500; i++) {
		AUTO_FREE char *path = xasprintf("%d", i);

		assert_int_equal(link("0", path), 0);
	}
	for (int i = 1; i <= 1500; i++) {
		AUTO_FREE char *path = xasprintf("%d", i);

		mapped = mapping_of(path);
		assert_non_null(binary_elf(binaries_live(binaries, &mapped)));
		if (i == 750)
			plateau = count_descriptors();
	}
	assert_int_equal(count_descriptors(), plateau);
	assert_int_equal(releases, 1);
	assert_string_equal(name_at(first, offset_in(SHARES, "heavy")), "heavy");
}

TEST(embedded_names_need_no_file)
{
	AUTO(symbolizer)
	struct symbolizer *symbolizer = symbolizer_new(&(struct symbolizer_options){ 0 });
	AUTO_RELEASE(tables) struct tables tables;
	int descriptors = count_descriptors();

	tables_init(&tables);
	vec_push(&tables.objects, (struct object){ .path = strings_intern(&tables.strings, SHARES),
						   .kind = OBJECT_FILE,
						   .identity = identity_of(SHARES) });
	for (u32 i = 1; i < 5000; i++) {
		AUTO_FREE char *name = xasprintf("_ZN1n5f%04uEv", i);

		vec_push(&tables.symbols,
			 (struct symbol){ i * 16, 16, strings_intern(&tables.strings, name) });
		vec_push(&tables.frames, (struct frame){ i * 16 + 3, 1, i, FRAME_PC });
		if (i % 2000 == 0)
			symbolizer_prepare(symbolizer, &tables);
	}
	for (u32 i = 1; i < 5000; i++) {
		AUTO_FREE char *name = xasprintf("n::f%04u", i);

		assert_string_equal(symbolizer_symbol(symbolizer, &tables, i).name, name);
		assert_int_equal(symbolizer_symbol(symbolizer, &tables, i).offset, 3);
	}
	assert_int_equal(count_descriptors(), descriptors);

	/* A frame without a symbol is looked up; a return address, in the function before it. */
	u32 frame = vec_push(&tables.frames,
			     (struct frame){ offset_in(SHARES, "heavy") + 1, 1, 0, FRAME_RETURN });

	assert_string_equal(symbolizer_symbol(symbolizer, &tables, frame).name, "heavy");
	assert_true(count_descriptors() > descriptors);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_agree_with_a_linear_search),
		cmocka_unit_test(demangles_without_parameters_or_hashes),
		cmocka_unit_test(demangles_long_symbols_but_not_those_that_explode),
		cmocka_unit_test(respects_sizes_and_chooses_among_aliases),
		cmocka_unit_test(names_the_body_behind_a_jump),
		cmocka_unit_test(agrees_with_the_dynamic_loader),
		cmocka_unit_test(lookup_explains_its_failures),
		cmocka_unit_test(a_file_that_changes_in_place_gives_its_old_names_or_none),
		cmocka_unit_test(a_file_that_changed_after_it_was_mapped_is_refused),
		cmocka_unit_test(a_recording_needs_a_build_id_an_inode_or_symfs),
		cmocka_unit_test(a_fifo_is_never_opened),
		cmocka_unit_test(idle_files_are_closed_and_reopen_on_demand),
		cmocka_unit_test(embedded_names_need_no_file),
	};

	return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
