#include "lib/symbol/debug_info.h"

#include <libdeflate.h>
#include <zstd.h>

#include "lib/symbol/spread.h"

#define COMPRESSED_ZSTD 2
/* Real sections shrink by a few times; deflate cannot do better than this. */
#define RATIO_LIMIT 1100

struct packed {
	Elf_Data *data;
	u32 method;
	struct cursor in;
	void *out;
	size_t size;
};

typedef VEC(struct packed) packed_vec;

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

static bool add_packed(packed_vec *all, Elf *elf, Elf_Scn *section)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Chdr header;

	if (!data || !gelf_getchdr(section, &header) || header.ch_size / RATIO_LIMIT > data->d_size)
		return false;

	struct packed packed = { data, header.ch_type, cursor_over(data->d_buf, data->d_size),
				 malloc(header.ch_size), header.ch_size };

	cursor_bytes(&packed.in, gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT));
	if (packed.out)
		vec_push(all, packed);
	return packed.out;
}

static void inflate_section(void *context, size_t index)
{
	struct packed *packed = (struct packed *)context + index;
	size_t size = cursor_left(&packed->in);
	bool done = false;

	if (packed->method == COMPRESSED_ZSTD) {
		done = ZSTD_decompress(packed->out, packed->size, packed->in.at, size) ==
		       packed->size;
	} else if (packed->method == ELFCOMPRESS_ZLIB) {
		struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();

		done = inflater &&
		       libdeflate_zlib_decompress(inflater, packed->in.at, size, packed->out,
						  packed->size, NULL) == LIBDEFLATE_SUCCESS;
		libdeflate_free_decompressor(inflater);
	}
	packed->data->d_buf = packed->out;
	packed->data->d_size = done ? packed->size : 0;
	packed->data->d_type = ELF_T_BYTE;
}

bool debug_info_open(struct debug_info *info, const struct elf_file *file)
{
	AUTO_VEC packed_vec packed = { 0 };
	GElf_Shdr header;
	const char *name;

	info->file = elf_file_from_fd(file->fd, &file->status, false);
	if (!info->file)
		return false;

	Elf *elf = info->file->elf;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header, &name));) {
		/* libdw would follow this link without checking what it leads to. */
		bool hidden =
			strcmp(name, ".gnu_debugaltlink") == 0 ||
			(starts_with(name, ".debug_") && !is_needed(name + strlen(".debug_")));

		if (!hidden && !(starts_with(name, ".debug_") && header.sh_flags & SHF_COMPRESSED))
			continue;
		if (hidden || !add_packed(&packed, elf, section))
			header.sh_type = SHT_NOBITS;
		header.sh_flags &= ~(u64)SHF_COMPRESSED;
		gelf_update_shdr(section, &header);
	}
	spread(inflate_section, packed.items, packed.count);
	vec_for_each(section, &packed)
		vec_push(&info->inflated, section->out);
	info->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	return info->dwarf && elf_file_intact(info->file);
}

void debug_info_release(struct debug_info *info)
{
	dwarf_end(info->dwarf);
	elf_file_free(info->file);
	vec_for_each(section, &info->inflated)
		free(*section);
	vec_release(&info->inflated);
	*info = (struct debug_info){ 0 };
}
