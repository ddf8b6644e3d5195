/* Unwinds the stacks of a real arm64 program, which an emulator runs on any host. */
#include "tests/unit/unit.h"

#include <gelf.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/symbol/lookup.h"
#include "lib/unwind/unwind.h"
#include "tests/workloads/arm64/self_sampler.h"

#define PROGRAM WORKLOADS_DIR "/self_sampler"

static void map_program(struct space *space, struct binary *binary)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary_elf(binary), i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			space_map(space,
				  &(struct region){ segment.p_vaddr,
						    segment.p_vaddr + segment.p_memsz,
						    segment.p_offset, OBJECT_FILE, binary },
				  true);
	}
}

static const char *name_of(struct space *space, u64 returns_to)
{
	const struct region *region = space_find_code(space, returns_to);
	struct found_symbol symbol = { .name = "" };

	binary_find_function(region->binary, region_file_offset(region, returns_to - 1), &symbol);
	return symbol.name;
}

static void check_sample(struct space *space, const struct self_sample *sample,
			 const struct chain *chain)
{
	/* libgcc's first frames are the handler and the trampoline. It stops where CFI does. */
	size_t skipped = sample->in_handler ? 2 : 0, known = sample->depth - 2;

	assert_false(chain->cut);
	assert_true(chain->depth >= skipped + known);
	assert_memory_equal(chain->addrs + skipped, sample->frames + 2, known * sizeof(u64));
	assert_int_equal(chain->kinds[skipped], FRAME_PC);
	assert_string_equal(name_of(space, chain->addrs[chain->depth - 1]), "_start");
	assert_string_equal(name_of(space, chain->addrs[chain->depth - 4]), "main");
	assert_string_equal(name_of(space, chain->addrs[chain->depth - 5]), "bare");
}

static void check_build(const char *flags)
{
	static struct chain chain;
	static u8 bytes[MIB];
	AUTO_FREE char *command = xasprintf(
		"clang --target=aarch64-linux-gnu -fuse-ld=lld -static -O2 -w %s -o '" PROGRAM
		"' '" TESTS_DIR "/workloads/arm64/self_sampler.c' && qemu-aarch64 '" PROGRAM "'",
		flags);
	FILE *output = popen(command, "re"); /* NOLINT(cert-env33-c) */
	AUTO(binaries) struct binaries *binaries = binaries_new(&(struct search_options){ 0 });
	AUTO(unwinder) struct unwinder *unwinder = unwinder_new("aarch64");
	AUTO_RELEASE(space) struct space space = { 0 };
	struct self_sample sample;
	int count = 0;

	for (; fread(&sample, sizeof(sample), 1, output); count++) {
		struct binary *binary;

		if (!count) {
			assert_ok(binaries_open(binaries, PROGRAM, &binary));
			map_program(&space, binary);
		}
		assert_in_range(sample.stack_size, 1, sizeof(bytes));
		assert_true(fread(bytes, sample.stack_size, 1, output));
		unwind(unwinder, &space,
		       &(struct user_stack){ PERF_SAMPLE_REGS_ABI_64, BIT(33) - 1, sample.regs,
					     bytes, sample.stack_size },
		       &chain);
		check_sample(&space, &sample, &chain);
	}
	assert_int_equal(pclose(output), 0);
	assert_true(count >= SELF_SAMPLES);
}

TEST(agrees_with_libgcc)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	if (system("command -v qemu-aarch64 >/dev/null && command -v ld.lld >/dev/null") ||
	    access("/usr/aarch64-linux-gnu/lib/libc.a", R_OK)) {
		print_message(
			"needs qemu-user, lld and Debian's C library for arm64 cross builds\n");
		skip();
	}
	check_build("-fomit-frame-pointer");
	check_build("-mbranch-protection=standard");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(agrees_with_libgcc) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
