#include "lib/symbol/contents.h"

#include "lib/symbol/locate.h"
#include "lib/symbol/vdso.h"

static void read_segments(struct contents *contents)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(contents->file->elf, i, &header); i++) {
		if (header.p_type == PT_LOAD)
			vec_push(&contents->segments,
				 (struct segment){ header.p_offset, header.p_vaddr,
						   header.p_filesz });
	}
}

/*
 * A debug file keeps the addresses of the program's segments but not their file offsets. Linkers
 * put each at the first offset that agrees with its address, and only writable ones shrink on disk.
 */
static void infer_segments(struct contents *contents)
{
	GElf_Phdr header;
	u64 end = 0;

	for (int i = 0; gelf_getphdr(contents->debug->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		if (header.p_flags & PF_W || !header.p_align)
			return;

		u64 offset = end + (header.p_vaddr - end) % header.p_align;

		vec_push(&contents->segments,
			 (struct segment){ offset, header.p_vaddr, header.p_memsz });
		end = offset + header.p_memsz;
	}
}

struct contents *contents_new(const struct search_options *options,
			      const struct mapped_file *mapped, bool live, struct elf_file *file)
{
	AUTO_FREE struct contents *contents = NEW(struct contents);

	*contents = (struct contents){
		.options = options, .mapped = mapped, .live = live, .file = file
	};
	if (file)
		read_segments(contents);
	else if (contents_debug(contents))
		infer_segments(contents);
	else
		return NULL;
	return MOVE(contents);
}

void contents_free(struct contents *contents)
{
	if (!contents)
		return;
	symtab_release(&contents->functions);
	symtab_release(&contents->variables);
	elf_file_free(contents->mini_debug);
	elf_file_free(contents->debug);
	elf_file_free(contents->file);
	vec_release(&contents->segments);
	buf_release(&contents->name);
	free(contents);
}

struct elf_file *contents_debug(struct contents *contents)
{
	const struct mapped_file *mapped = contents->mapped;
	struct elf_file *file = contents->file;

	if (!contents->debug_sought)
		contents->debug = locate_debug(contents->options, mapped->path,
					       contents->live ? mapped->pid : 0,
					       file ? &file->identity : &mapped->identity,
					       file && elf_file_intact(file) ? file : NULL);
	contents->debug_sought = true;
	return contents->debug;
}

static bool has_symtab(const struct elf_file *file)
{
	return file && elf_section_of_type(file->elf, SHT_SYMTAB);
}

bool contents_is_stripped(struct contents *contents)
{
	return !has_symtab(contents->file) && !has_symtab(contents_debug(contents));
}

static bool add_section(struct contents *contents, struct elf_file *file, u32 type)
{
	struct symbol_sections *sections = &contents->sections;

	if (!file || !symbol_section_open(&sections->items[sections->count], file->elf, type) ||
	    !elf_file_intact(file))
		return false;
	sections->count++;
	return true;
}

const struct symbol_sections *contents_sections(struct contents *contents)
{
	struct elf_file *file = contents->file;

	if (!contents->sections_read && !add_section(contents, file, SHT_SYMTAB) &&
	    !add_section(contents, contents_debug(contents), SHT_SYMTAB) && file) {
		add_section(contents, file, SHT_DYNSYM);
		contents->mini_debug = locate_mini_debug(file);
		if (elf_file_intact(file))
			add_section(contents, contents->mini_debug, SHT_SYMTAB);
	}
	contents->sections_read = true;
	return &contents->sections;
}

bool contents_find_function(struct contents *contents, u64 vaddr, struct found_symbol *found)
{
	struct symtab *functions = &contents->functions;
	struct elf_file *file = contents->file;

	if (!functions->sections) {
		symtab_build(functions, contents_sections(contents), SYMBOL_FUNCTION);
		contents->plt = file ? plt_span(file->elf) : (struct plt_span){ 0 };
	}

	bool near_stubs = vaddr >= contents->plt.start && vaddr < contents->plt.end;

	/* mold has symbols of its own for the stubs, such as "puts$plt". */
	if (symtab_find(functions, vaddr, &contents->name, found) &&
	    !(near_stubs && strstr(found->name, "$plt")))
		return true;
	if (file && mapping_is_vdso(contents->mapped))
		return vdso_find_body(file->elf, functions, vaddr, &contents->name, found);
	return near_stubs && plt_find(file->elf, functions, vaddr, &contents->name, found) &&
	       elf_file_intact(file);
}

bool contents_find_variable(struct contents *contents, u64 vaddr, struct found_symbol *found)
{
	if (!contents->variables.sections)
		symtab_build(&contents->variables, contents_sections(contents), SYMBOL_VARIABLE);
	return symtab_find(&contents->variables, vaddr, &contents->name, found);
}
