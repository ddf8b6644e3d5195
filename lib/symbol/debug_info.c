#include "lib/symbol/debug_info.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "lib/base/spread.h"

#define COMPRESSED_ZSTD 2
/* Real sections shrink by a few times; deflate cannot do better than this. */
#define RATIO_LIMIT 1100

#define HUGE_PAGE (2 * MIB)

struct load {
	const struct elf_file *file;
	GElf_Shdr header;
	Elf_Data *data; /* empty, until it is given the contents */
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

static void *read_bytes(const struct elf_file *file, u64 offset, u64 size)
{
	AUTO_FREE u8 *bytes = size <= (u64)file->status.st_size ? allocate(size) : NULL;
	ssize_t got;

	for (u64 done = 0; bytes && done < size; done += got) {
		got = pread(file->fd, bytes + done, size - done, offset + done);
		if (got <= 0)
			return NULL;
	}
	return MOVE(bytes);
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

static void load_section(void *context, size_t index)
{
	const struct load *load = (struct load *)context + index;
	size_t size = load->header.sh_size;
	void *bytes = read_bytes(load->file, load->header.sh_offset, size);

	if (bytes && load->header.sh_flags & SHF_COMPRESSED) {
		AUTO_FREE void *packed = bytes;

		bytes = inflate_bytes(cursor_over(packed, size),
				      gelf_getclass(load->file->elf) == ELFCLASS64, &size);
	}
	load->data->d_buf = bytes;
	load->data->d_size = bytes ? size : 0;
}

bool debug_info_open(struct debug_info *info, const struct elf_file *file)
{
	AUTO_VEC VEC(struct load) loads = { 0 };
	GElf_Shdr header;
	const char *name;

	info->file = elf_file_from_fd(file->fd, &file->status, false);
	if (!info->file)
		return false;

	Elf *elf = info->file->elf;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header, &name));) {
		struct load load = { info->file, header, NULL };

		/* libdw would follow that link without checking what it leads to. */
		if (!starts_with(name, ".debug_") && strcmp(name, ".gnu_debugaltlink") != 0)
			continue;
		header.sh_size = 0;
		header.sh_flags &= ~(u64)SHF_COMPRESSED;
		if (!gelf_update_shdr(section, &header) || header.sh_type == SHT_NOBITS ||
		    !is_needed(name + strlen(".debug_")))
			continue;
		load.data = elf_getdata(section, NULL);
		if (load.data)
			vec_push(&loads, load);
	}
	spread(load_section, loads.items, loads.count);
	vec_for_each(load, &loads)
		vec_push(&info->sections, load->data->d_buf);
	info->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	return info->dwarf && elf_file_intact(info->file);
}

void debug_info_release(struct debug_info *info)
{
	dwarf_end(info->dwarf);
	elf_file_free(info->file);
	vec_for_each(section, &info->sections)
		free(*section);
	vec_release(&info->sections);
	*info = (struct debug_info){ 0 };
}
