/*
 * Linkers order and pad their stubs differently, so a stub's position does not tell its name. Its
 * instructions do: they jump through a slot, and a relocation says what goes into that slot.
 */
#include "lib/symbol/plt.h"

#include "lib/symbol/elf_file.h"

struct stub {
	u64 start, size;
	u64 slot; /* 0 if it jumps through none */
};

/* Each finds the stub around `offset` in a section's code. */
static struct stub decode_x86(Elf *elf, const GElf_Shdr *header, struct cursor code, u64 offset)
{
	bool wide = gelf_getclass(elf) == ELFCLASS64;
	/* Stubs that are never bound lazily are a bare jump and two bytes of padding. */
	bool narrow = cursor_left(&code) >= 8 && code.at[0] == 0xff && code.at[6] == 0x66;
	struct stub stub = { .size = narrow ? 8 : 16 };
	const u8 *base = code.at;
	GElf_Shdr got;

	stub.start = header->sh_addr + offset / stub.size * stub.size;
	cursor_bytes(&code, stub.start - header->sh_addr);
	code = cursor_slice(&code, MIN(stub.size, cursor_left(&code)));
	while (cursor_left(&code) >= 6) {
		if (cursor_u8(&code) != 0xff || (*code.at != 0x25 && *code.at != 0xa3))
			continue;

		bool through_ebx = cursor_u8(&code) == 0xa3;
		s32 operand = cursor_u32(&code);

		if (!through_ebx)
			stub.slot =
				wide ? header->sh_addr + (code.at - base) + operand : (u32)operand;
		else if (gelf_getshdr(elf_section_named(elf, ".got.plt") ?:
					      elf_section_named(elf, ".got"),
				      &got))
			stub.slot = got.sh_addr + operand;
		break;
	}
	return stub;
}

/* A stub is "adrp x16, PAGE; ldr x17, [x16, OFFSET]" and more, up to "br x17". */
static struct stub decode_arm64(UNUSED Elf *elf, const GElf_Shdr *header, struct cursor code,
				u64 offset)
{
	struct stub stub = { .start = header->sh_addr };
	u64 page = 0;

	for (u64 addr = header->sh_addr; cursor_left(&code) >= 4; addr += 4) {
		u32 word = cursor_u32(&code);

		if ((word & 0x9f00001f) == 0x90000010) {
			s32 pages = (s32)((word >> 5 << 2 | (word >> 29 & 3)) << 11) >> 11;

			page = (addr & ~0xfffULL) + pages * 4096LL;
		} else if ((word & 0xffc003ff) == 0xf9400211) {
			stub.slot = page + (word >> 10 & 0xfff) * 8;
		} else if (word == 0xd503201f && addr == stub.start) { /* padding */
			stub.start += 4;
		} else if (word == 0xd61f0220) {
			stub.size = addr + 4 - stub.start;
			if (addr + 4 > header->sh_addr + offset)
				return stub;
			stub = (struct stub){ .start = addr + 4 };
		}
	}
	return (struct stub){ 0 };
}

static const struct {
	u16 machine;
	struct stub (*decode)(Elf *elf, const GElf_Shdr *header, struct cursor code, u64 offset);
} decoders[] = {
	{ EM_X86_64, decode_x86 },
	{ EM_386, decode_x86 },
	{ EM_AARCH64, decode_arm64 },
};

static bool holds_stubs(const char *section_name)
{
	return starts_with(section_name, ".plt") || strcmp(section_name, ".iplt") == 0;
}

struct plt_span plt_span(Elf *elf)
{
	struct plt_span span = { UINT64_MAX, 0 };
	GElf_Shdr header;
	const char *name;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header, &name));) {
		if (holds_stubs(name)) {
			span.start = MIN(span.start, (u64)header.sh_addr);
			span.end = MAX(span.end, (u64)(header.sh_addr + header.sh_size));
		}
	}
	return span;
}

static struct stub find_stub(Elf *elf, u64 vaddr)
{
	GElf_Shdr header;
	GElf_Ehdr file;
	const char *name;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header, &name));) {
		if (vaddr - header.sh_addr >= header.sh_size || !holds_stubs(name))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(decoders) && gelf_getehdr(elf, &file); i++) {
			if (decoders[i].machine == file.e_machine)
				return decoders[i].decode(elf, &header, elf_section_bytes(section),
							  vaddr - header.sh_addr);
		}
	}
	return (struct stub){ 0 };
}

static bool find_relocation(Elf *elf, u64 slot, GElf_Rela *found)
{
	/* The smaller tables, which hold most slots, come first. */
	static const char *const tables[] = { ".rela.plt", ".rel.plt", ".rela.dyn", ".rel.dyn" };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		Elf_Data *data = elf_getdata(elf_section_named(elf, tables[i]), NULL);
		GElf_Rel plain;

		for (int at = 0; data && data->d_buf; at++) {
			if (data->d_type == ELF_T_REL && gelf_getrel(data, at, &plain))
				*found = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
			else if (!gelf_getrela(data, at, found))
				break;
			if (found->r_offset == slot)
				return true;
		}
	}
	return false;
}

bool plt_find(Elf *elf, const struct symtab *functions, u64 vaddr, struct buf *name,
	      struct found_symbol *found)
{
	AUTO_RELEASE(buf) struct buf scratch = { 0 };
	struct stub stub = find_stub(elf, vaddr);
	struct symbol_section dynamic;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!stub.slot || vaddr < stub.start || !find_relocation(elf, stub.slot, &relocation))
		return false;
	if (GELF_R_SYM(relocation.r_info)) {
		if (!symbol_section_open(&dynamic, elf, SHT_DYNSYM))
			return false;
		symbol_section_get(&dynamic, GELF_R_SYM(relocation.r_info), &symbol);
		found->name = symbol_section_name(&dynamic, &symbol, &scratch);
	} else if (!symtab_find(functions, relocation.r_addend, &scratch, found)) {
		return false;
	}
	name->size = 0;
	buf_printf(name, "%s@plt", found->name);
	*found = (struct found_symbol){ buf_cstr(name), stub.start, stub.size };
	return true;
}
