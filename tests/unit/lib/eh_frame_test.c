#include "tests/unit/unit.h"

#include <fcntl.h>
#include <link.h>

#include "lib/symbol/elf_file.h"
#include "lib/unwind/cfi.h"
#include "lib/unwind/eh_frame.h"

#ifdef __aarch64__
#define THIS_ARCH (&arch_arm64)
#else
#define THIS_ARCH (&arch_x86_64)
#endif

struct tally {
	u64 answers[EH_FRAME_ASK_LIBDW + 1];
};

static void compare(const struct eh_frame *eh_frame, Dwarf_CFI *cfi, u64 vaddr, struct tally *tally)
{
	AUTO_FREE Dwarf_Frame *row = NULL;
	struct rule rule;
	enum eh_frame_answer answer = eh_frame_find(eh_frame, THIS_ARCH, vaddr, &rule);
	bool covered = dwarf_cfi_addrframe(cfi, vaddr, &row) == 0;

	tally->answers[answer]++;
	if (answer == EH_FRAME_ASK_LIBDW)
		return;
	assert_int_equal(answer == EH_FRAME_RULE, covered);
	if (!covered)
		return;

	struct rule expected = cfi_compact(THIS_ARCH, row);

	assert_int_equal(rule.kind, expected.kind);
	assert_int_equal(rule.cfa_offset, expected.cfa_offset);
	assert_int_equal(rule.ra_offset, expected.ra_offset);
	assert_int_equal(rule.fp_offset, expected.fp_offset);
}

static int compare_file(struct dl_phdr_info *loaded, UNUSED size_t size, void *tally)
{
	AUTO_CLOSE int fd =
		open(*loaded->dlpi_name ? loaded->dlpi_name : "/proc/self/exe", O_RDONLY);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
	struct eh_frame eh_frame = { 0 };
	GElf_Shdr text;

	if (cfi && gelf_getshdr(elf_section_named(elf, ".text"), &text)) {
		eh_frame_init(&eh_frame, elf);
		for (u64 offset = 0; offset < text.sh_size; offset += 13)
			compare(&eh_frame, cfi, text.sh_addr + offset, tally);
	}
	dwarf_cfi_end(cfi);
	elf_end(elf);
	return 0;
}

TEST(rules_are_those_of_libdw_in_every_loaded_file)
{
	struct tally tally = { 0 };

	elf_version(EV_CURRENT);
	dl_iterate_phdr(compare_file, &tally);
	assert_true(tally.answers[EH_FRAME_RULE] > 100000);
	assert_true(tally.answers[EH_FRAME_NONE] > 0);
	assert_true(tally.answers[EH_FRAME_ASK_LIBDW] < tally.answers[EH_FRAME_RULE] / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_are_those_of_libdw_in_every_loaded_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
