#include "lib/event/usdt.h"

#include "lib/symbol/elf_file.h"

enum { NT_STAPSDT = 3 };

/* 0 unless the address is in the file's part of a segment with this permission. */
static u64 offset_in_segment(Elf *elf, u64 vaddr, u32 permission)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & permission) &&
		    vaddr - segment.p_vaddr < segment.p_filesz)
			return vaddr - segment.p_vaddr + segment.p_offset;
	return 0;
}

static u64 read_address(Elf *elf, struct cursor *in)
{
	return gelf_getclass(elf) == ELFCLASS32 ? cursor_u32(in) : cursor_u64(in);
}

/* `base` is where .stapsdt.base is now; a prelinker moves it and leaves the notes as they were. */
static bool parse_note(Elf *elf, struct cursor in, u64 base, struct usdt_note *note)
{
	u64 vaddr = read_address(elf, &in), linked_base = read_address(elf, &in);
	u64 semaphore = read_address(elf, &in), moved = base ? base - linked_base : 0;

	note->provider = cursor_cstr(&in);
	note->name = cursor_cstr(&in);
	note->arguments = cursor_cstr(&in);
	note->vaddr = vaddr + moved;
	note->file_offset = offset_in_segment(elf, note->vaddr, PF_X);
	note->semaphore_vaddr = semaphore ? semaphore + moved : 0;
	note->semaphore_offset = semaphore ? offset_in_segment(elf, semaphore + moved, PF_W) : 0;
	/* The notes of code that the linker threw away have the address 0. */
	return !in.overrun && vaddr && note->file_offset;
}

static int compare_notes(const void *left, const void *right)
{
	const struct usdt_note *a = left, *b = right;

	return strcmp(a->provider, b->provider) ?:
		       strcmp(a->name, b->name) ?:
						  COMPARE(a->vaddr, b->vaddr);
}

void usdt_read_notes(Elf *elf, usdt_note_vec *out)
{
	GElf_Shdr header;
	u64 base =
		gelf_getshdr(elf_section_named(elf, ".stapsdt.base"), &header) ? header.sh_addr : 0;
	Elf_Data *data = elf_getdata(elf_section_named(elf, ".note.stapsdt"), NULL);
	size_t next = 0, name_at, body_at;
	GElf_Nhdr head;

	while (data && (next = gelf_getnote(data, next, &head, &name_at, &body_at))) {
		struct cursor body = cursor_over((const u8 *)data->d_buf + body_at, head.n_descsz);
		struct usdt_note note;

		if (head.n_type == NT_STAPSDT && parse_note(elf, body, base, &note))
			vec_push(out, note);
	}
	vec_sort(out, compare_notes);
}

size_t usdt_count_sites(const usdt_note_vec *notes, const struct usdt_note *first)
{
	const struct usdt_note *note = first;

	while (note < notes->items + notes->count && usdt_same_probe(note, first))
		note++;
	return note - first;
}

/* Blanks divide them, except inside brackets. */
char *usdt_take_argument(const char **arguments)
{
	const char *start = *arguments + strspn(*arguments, " "), *end = start;

	for (bool inside = false; *end && (inside || *end != ' '); end++)
		if (strchr("[]()", *end))
			inside = strchr("[(", *end);
	*arguments = end + strspn(end, " ");
	return xstrndup(start, end - start);
}
