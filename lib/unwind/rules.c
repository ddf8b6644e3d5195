#include "lib/unwind/rules.h"

#include "lib/symbol/elf_file.h"

/* The code at an entry point: a program's makes one call, and the dynamic linker's two. */
enum { PROGRAM_ENTRY_SIZE = 22, LINKER_ENTRY_SIZE = 80 };

static bool has_debug_frame(Elf *elf)
{
	return elf &&
	       (elf_section_named(elf, ".debug_frame") || elf_section_named(elf, ".zdebug_frame"));
}

static Dwarf_Frame *row_in(Dwarf_CFI *cfi, u64 vaddr)
{
	Dwarf_Frame *row;

	return cfi && !dwarf_cfi_addrframe(cfi, vaddr, &row) ? row : NULL;
}

static bool rule_in(struct rules *rules, Dwarf_CFI *cfi, u64 vaddr, struct rule *rule)
{
	AUTO_FREE Dwarf_Frame *row = row_in(cfi, vaddr);

	if (row)
		*rule = cfi_compact(rules->arch, row);
	return row;
}

static bool rule_in_eh_frame(struct rules *rules, u64 vaddr, struct rule *rule)
{
	enum eh_frame_answer answer = eh_frame_find(&rules->plain, rules->arch, vaddr, rule);

	return answer == EH_FRAME_ASK_LIBDW ? rule_in(rules, rules->eh_frame, vaddr, rule) :
					      answer == EH_FRAME_RULE;
}

/* Opening DWARF inflates every compressed section, so it waits until .eh_frame has failed. */
static Dwarf_CFI *debug_frame(struct rules *rules)
{
	if (rules->sought_debug_frame)
		return rules->debug_frame;
	rules->sought_debug_frame = true;

	Elf *elf = binary_elf(rules->image.binary);

	if (!has_debug_frame(elf))
		elf = binary_debug_elf(rules->image.binary);
	if (!has_debug_frame(elf))
		return NULL;
	rules->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	rules->debug_frame = dwarf_getcfi(rules->dwarf);
	return rules->debug_frame;
}

static void find_go_table(struct rules *rules, Elf *elf)
{
	Elf_Scn *table = elf_section_named(elf, ".gopclntab") ?:
				 elf_section_named(elf, ".data.rel.ro.gopclntab");
	GElf_Shdr text;

	if (table && gelf_getshdr(elf_section_named(elf, ".text"), &text))
		go_table_init(&rules->go, elf_section_bytes(table), text.sh_addr);
}

static u64 entry_size(Elf *elf, const GElf_Ehdr *header)
{
	if (header->e_type == ET_EXEC || elf_section_named(elf, ".interp"))
		return PROGRAM_ENTRY_SIZE;
	/* Older linkers give a library an entry point too. The dynamic linker has no .init. */
	return elf_section_named(elf, ".init") ? 0 : LINKER_ENTRY_SIZE;
}

static struct rules *rules_new(const struct arch *arch, struct binary *binary)
{
	struct rules *rules = NEW(struct rules);
	Elf *elf = binary_elf(binary);
	GElf_Ehdr header;
	GElf_Phdr segment;

	rules->arch = arch;
	rules->image.binary = binary;
	rules->generated = binary_is_other_format(binary);
	if (!elf || !gelf_getehdr(elf, &header) || header.e_machine != arch->elf_machine ||
	    header.e_ident[EI_CLASS] != ELFCLASS64)
		return rules;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			rules->image.size =
				MAX(rules->image.size, segment.p_offset + segment.p_filesz);
	}
	rules->eh_frame = dwarf_getcfi_elf(elf);
	eh_frame_init(&rules->plain, elf);
	find_go_table(rules, elf);
	rules->entry_vaddr = header.e_entry;
	if (header.e_entry && !rule_in_eh_frame(rules, header.e_entry, &(struct rule){ 0 }))
		rules->entry_size = entry_size(elf, &header);
	return rules;
}

static void rules_free(void *data)
{
	struct rules *rules = data;

	map_for_each(entry, &rules->rows)
		free(entry->value);
	row_map_release(&rules->rows);
	rule_map_release(&rules->cache[FRAME_PC]);
	rule_map_release(&rules->cache[FRAME_RETURN]);
	block_map_release(&rules->image.blocks);
	dwarf_cfi_end(rules->eh_frame);
	dwarf_end(rules->dwarf);
	free(rules);
}

struct rules *rules_of(const struct arch *arch, struct binary *binary)
{
	struct attachment *attachment = binary_attachment(binary);

	if (unlikely(!attachment->data))
		*attachment = (struct attachment){ rules_new(arch, binary), rules_free };
	return attachment->data;
}

/* A return address can lie past its function, if the call was the last instruction. */
static bool lookup_vaddr(struct rules *rules, u64 file_offset, enum frame_kind kind, u64 *vaddr)
{
	return rules->image.size &&
	       binary_vaddr(rules->image.binary, file_offset - (kind == FRAME_RETURN), vaddr);
}

static struct rule rule_without_cfi(struct rules *rules, u64 file_offset, enum frame_kind kind,
				    u64 vaddr)
{
	const struct arch *arch = rules->arch;
	struct rule rule = { .kind = RULE_GUESS };
	struct found_symbol function;

	if (vaddr - rules->entry_vaddr < rules->entry_size)
		return (struct rule){ .kind = RULE_ENTRY };
	if (arch->infer_rule(rules_code(rules, file_offset), kind, &rule)) {
		rule.flags = RULE_INFERRED;
		return rule;
	}
	if (!binary_find_function(rules->image.binary, file_offset - (kind == FRAME_RETURN),
				  &function))
		return rule;
	if (kind == FRAME_PC && arch->is_frameless &&
	    arch->is_frameless(rules_code(rules, function.start), function.size))
		return (struct rule){ .kind = RULE_SP, .flags = RULE_INFERRED };

	u32 prologue_size = arch->prologue_size(rules_code(rules, function.start));

	if (!prologue_size)
		rule.flags = RULE_NO_PROLOGUE;
	else if (file_offset - function.start >= prologue_size)
		rule.flags = RULE_HAS_PROLOGUE;
	else
		rule.kind = RULE_NONE;
	return rule;
}

static struct rule work_out(struct rules *rules, u64 file_offset, enum frame_kind kind)
{
	const struct arch *arch = rules->arch;
	struct rule rule;
	u64 vaddr;

	if (!lookup_vaddr(rules, file_offset, kind, &vaddr))
		return (struct rule){ .kind = RULE_NO_FILE };

	bool found = rule_in_eh_frame(rules, vaddr, &rule);

	if ((!found || rule.kind == RULE_GENERAL) &&
	    arch->is_sigreturn(rules_code(rules, file_offset)))
		return (struct rule){ .kind = RULE_SIGNAL };
	if (found || go_find_rule(&rules->go, arch, vaddr, kind, &rule) ||
	    rule_in(rules, debug_frame(rules), vaddr, &rule))
		return rule;
	return rule_without_cfi(rules, file_offset, kind, vaddr);
}

const struct rule *rules_add(struct rules *rules, u64 file_offset, enum frame_kind kind)
{
	struct rule *rule = rule_map_slot(&rules->cache[kind], file_offset);

	*rule = work_out(rules, file_offset, kind);
	return rule;
}

Dwarf_Frame *rules_find_row(struct rules *rules, u64 file_offset, enum frame_kind kind)
{
	u64 vaddr;

	if (!lookup_vaddr(rules, file_offset, kind, &vaddr))
		return NULL;

	Dwarf_Frame **row = row_map_slot(&rules->rows, vaddr);

	if (!*row)
		*row = row_in(rules->eh_frame, vaddr) ?: row_in(debug_frame(rules), vaddr);
	return *row;
}
