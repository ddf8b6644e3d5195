#include "lib/symbol/debug_info.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include "lib/base/mapped.h"
#include "lib/base/spread.h"

#define COMPRESSED_ZSTD 2
/* Real sections shrink by a few times; deflate cannot do better than this. */
#define RATIO_LIMIT 1100

#define HUGE_PAGE (2 * MIB)

struct debug_section {
	Elf_Data *data; /* what libdw sees: `stored` or `inflated` */
	void *stored, *inflated;
	size_t stored_size;
	bool compressed, wide;
};

static bool is_needed(const char *name)
{
	static const char *const needed[] = { "info",	  "abbrev", "str",    "str_offsets", "line",
					      "line_str", "addr",   "ranges", "rnglists" };

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		if (strcmp(name, needed[i]) == 0)
			return true;
	}
	return false;
}

/* Faulting in small pages would cost as much as filling them. NULL if memory is short. */
static void *allocate(size_t size)
{
	if (size < HUGE_PAGE / 2)
		return malloc(size);
	size = ALIGN_UP(size, HUGE_PAGE);

	void *memory = aligned_alloc(HUGE_PAGE, size);

	if (memory)
		madvise(memory, size, MADV_HUGEPAGE);
	return memory;
}

static void *inflate_bytes(struct cursor in, bool wide, size_t *size)
{
	u32 method = wide ? cursor_u64(&in) : cursor_u32(&in);

	*size = wide ? cursor_u64(&in) : cursor_u32(&in);
	cursor_bytes(&in, wide ? 8 : 4); /* alignment */

	AUTO_FREE void *out = *size / RATIO_LIMIT < cursor_left(&in) ? allocate(*size) : NULL;
	bool done = false;

	if (out && method == COMPRESSED_ZSTD) {
		done = ZSTD_decompress(out, *size, in.at, cursor_left(&in)) == *size;
	} else if (out && method == ELFCOMPRESS_ZLIB) {
		struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();

		done = inflater &&
		       libdeflate_zlib_decompress(inflater, in.at, cursor_left(&in), out, *size,
						  NULL) == LIBDEFLATE_SUCCESS;
		libdeflate_free_decompressor(inflater);
	}
	return done ? MOVE(out) : NULL;
}

static void inflate_section(void *context, size_t index)
{
	struct debug_section *section = ((struct debug_section **)context)[index];

	section->inflated = inflate_bytes(cursor_over(section->stored, section->stored_size),
					  section->wide, &section->data->d_size);
	section->data->d_buf = section->inflated;
	if (!section->inflated)
		section->data->d_size = 0;
}

/* Empties a section, so that libdw does not read it, and maps its bytes if they are needed. */
static void take_section(struct debug_info *info, Elf_Scn *scn, const GElf_Shdr *header,
			 const char *name)
{
	const struct elf_file *file = info->file;
	GElf_Shdr emptied = *header;

	emptied.sh_size = 0;
	emptied.sh_flags &= ~(u64)SHF_COMPRESSED;
	if (!gelf_update_shdr(scn, &emptied) || header->sh_type == SHT_NOBITS ||
	    !is_needed(name + strlen(".debug_")) || header->sh_size > (u64)file->status.st_size ||
	    header->sh_offset > file->status.st_size - header->sh_size)
		return;

	struct debug_section section = { .data = elf_getdata(scn, NULL),
					 .stored_size = header->sh_size,
					 .compressed = header->sh_flags & SHF_COMPRESSED,
					 .wide = gelf_getclass(file->elf) == ELFCLASS64 };

	if (section.data)
		section.stored = mapped_open(file->fd, header->sh_offset, header->sh_size, 0);
	if (!section.stored)
		return;
	section.data->d_buf = section.stored;
	section.data->d_size = section.stored_size;
	vec_push(&info->sections, section);
}

bool debug_info_open(struct debug_info *info, const struct elf_file *file)
{
	AUTO_VEC VEC(struct debug_section *) compressed = { 0 };
	GElf_Shdr header;
	const char *name;

	info->file = elf_file_from_fd(file->fd, &file->status, false);
	if (!info->file)
		return false;

	Elf *elf = info->file->elf;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header, &name));) {
		/* libdw would follow that link without checking what it leads to. */
		if (starts_with(name, ".debug_") || strcmp(name, ".gnu_debugaltlink") == 0)
			take_section(info, section, &header, name);
	}
	vec_for_each(section, &info->sections) {
		if (section->compressed)
			vec_push(&compressed, section);
	}
	spread(inflate_section, compressed.items, compressed.count);
	info->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	return info->dwarf && debug_info_intact(info);
}

bool debug_info_intact(const struct debug_info *info)
{
	return !info->file || elf_file_intact(info->file);
}

void debug_info_release(struct debug_info *info)
{
	dwarf_end(info->dwarf);
	elf_file_free(info->file);
	vec_for_each(section, &info->sections) {
		mapped_close(section->stored, section->stored_size);
		free(section->inflated);
	}
	vec_release(&info->sections);
	*info = (struct debug_info){ 0 };
}
