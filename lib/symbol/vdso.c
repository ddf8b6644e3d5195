#include "lib/symbol/vdso.h"

#include <sys/auxv.h>
#include <sys/uio.h>

#define SIZE_LIMIT MIB
#define X86_JUMP 0xe9
#define X86_JUMP_SIZE 5
#define X86_LANDING_PAD_SIZE 4

struct elf_file *vdso_own(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	size_t size = header ? header->e_shoff + header->e_shnum * header->e_shentsize : 0;

	return size ? elf_file_from_memory(xmemdup(header, size), size) : NULL;
}

struct elf_file *vdso_of_process(const struct mapped_file *mapped)
{
	if (vdso_is_native(mapped))
		return vdso_own();

	size_t size = MIN(mapped->size, SIZE_LIMIT);
	AUTO_FREE void *image = xmalloc(size);
	struct iovec here = { image, size }, there = { (void *)mapped->start, size };

	if (process_vm_readv(mapped->pid, &here, 1, &there, 1, 0) != (ssize_t)size)
		return NULL;
	return elf_file_from_memory(MOVE(image), size);
}

/* A section's bytes, and the address of the first. */
static struct cursor section_at(Elf *elf, const char *name, u64 *vaddr)
{
	Elf_Scn *section = elf_section_named(elf, name);
	GElf_Shdr header;

	*vaddr = gelf_getshdr(section, &header) ? header.sh_addr : 0;
	return elf_section_bytes(section);
}

/* The extent of a function, from its unwind entry. The kernel's are all 32-bit and relative. */
static bool find_extent(Elf *elf, u64 vaddr, u64 *start, u64 *size)
{
	u64 base;
	struct cursor entries = section_at(elf, ".eh_frame", &base);
	const u8 *first = entries.at;

	while (cursor_left(&entries)) {
		struct cursor entry = cursor_slice(&entries, cursor_u32(&entries));
		bool describes_code = cursor_u32(&entry);

		*start = base + (entry.at - first);
		*start += (s32)cursor_u32(&entry);
		*size = cursor_u32(&entry);
		if (describes_code && vaddr - *start < *size)
			return true;
	}
	return false;
}

bool vdso_find_body(Elf *elf, const struct symtab *functions, u64 vaddr, struct buf *scratch,
		    struct found_symbol *found)
{
	u64 text_start, start, size;
	const struct cursor text = section_at(elf, ".text", &text_start);

	if (!find_extent(elf, vaddr, &start, &size))
		return false;
	vec_for_each(function, &functions->ranges.all) {
		u64 end = function->start + function->size;
		struct cursor code = text;

		if (function->size != X86_JUMP_SIZE &&
		    function->size != X86_LANDING_PAD_SIZE + X86_JUMP_SIZE)
			continue;
		cursor_bytes(&code, end - X86_JUMP_SIZE - text_start);
		if (cursor_u8(&code) == X86_JUMP && end + (s32)cursor_u32(&code) == start &&
		    symtab_find(functions, function->start, scratch, found)) {
			found->start = start;
			found->size = size;
			return true;
		}
	}
	return false;
}
