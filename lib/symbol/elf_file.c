#include "lib/symbol/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <unistd.h>
#include <xxhash.h>

#include "lib/symbol/regular.h"

#define PIECE_SIZE (64 * KIB)
#define NOTES_LIMIT MIB

bool notes_find_build_id(struct cursor notes, struct identity *identity)
{
	while (cursor_left(&notes)) {
		u64 owner_size = cursor_u32(&notes), size = cursor_u32(&notes);
		u32 type = cursor_u32(&notes);
		const char *owner = cursor_bytes(&notes, ALIGN_UP(owner_size, 4));
		const u8 *bytes = cursor_bytes(&notes, ALIGN_UP(size, 4));

		if (!notes.overrun && type == NT_GNU_BUILD_ID && owner_size == 4 &&
		    memcmp(owner, "GNU", 4) == 0) {
			identity->build_id_size = MIN(size, (u64)BUILD_ID_MAX);
			memcpy(identity->build_id, bytes, identity->build_id_size);
			return true;
		}
	}
	return false;
}

/* Debug files may have stale program headers, and programs may have no sections. */
static void read_build_id(Elf *elf, struct identity *identity)
{
	GElf_Shdr header;
	GElf_Phdr segment;
	const char *name;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header, &name));) {
		if (header.sh_type == SHT_NOTE && header.sh_size < NOTES_LIMIT &&
		    notes_find_build_id(elf_section_bytes(section), identity))
			return;
	}
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_NOTE || segment.p_filesz >= NOTES_LIMIT)
			continue;

		Elf_Data *notes =
			elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, ELF_T_BYTE);

		if (notes &&
		    notes_find_build_id(cursor_over(notes->d_buf, notes->d_size), identity))
			return;
	}
}

static struct elf_file *begin(int fd, void *image, const struct stat *status)
{
	AUTO(elf_file) struct elf_file *file = NEW(struct elf_file);

	*file = (struct elf_file){ .fd = fd, .status = *status, .image = image };
	elf_version(EV_CURRENT);
	file->elf = image ? elf_memory(image, status->st_size) : elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(file->elf) != ELF_K_ELF)
		return NULL;
	file->identity.size = status->st_size;
	read_build_id(file->elf, &file->identity);
	return MOVE(file);
}

struct elf_file *elf_file_from_fd(int fd, const struct stat *status, bool snapshot)
{
	AUTO_FREE void *image = NULL;
	char magic[SELFMAG];

	/* The size keeps out the files of /proc, where reading can have effects. */
	if (status->st_size < (off_t)sizeof(Elf32_Ehdr) ||
	    pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return NULL;
	if (snapshot) {
		image = xmalloc(status->st_size);
		if (pread(fd, image, status->st_size, 0) != status->st_size)
			return NULL;
	}

	AUTO(elf_file)
	struct elf_file *file = begin(fcntl(fd, F_DUPFD_CLOEXEC, 0), MOVE(image), status);

	return file && !elf_file_changed(file) ? MOVE(file) : NULL;
}

struct elf_file *elf_file_open(const char *path)
{
	struct stat status;
	AUTO_CLOSE int fd = regular_open(AT_FDCWD, path, 0, &status);
	struct elf_file *file = fd < 0 ? NULL : elf_file_from_fd(fd, &status, false);

	if (!file && (fd >= 0 || errno == ENXIO))
		errno = ENOEXEC;
	return file;
}

struct elf_file *elf_file_from_memory(void *image, size_t size)
{
	return begin(-1, image, &(struct stat){ .st_size = size });
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	close_cleanup(&file->fd);
	free(file->image);
	free(file);
}

bool elf_file_changed(const struct elf_file *file)
{
	const struct stat *then = &file->status;
	struct stat now;
	struct identity identity = { 0 };

	if (file->fd < 0)
		return false;
	if (fstat(file->fd, &now) || now.st_size != then->st_size ||
	    timespec_ns(now.st_mtim) != timespec_ns(then->st_mtim))
		return true;
	/* Unlinking moves the change time too, and leaves the contents alone. */
	if (timespec_ns(now.st_ctim) == timespec_ns(then->st_ctim) ||
	    now.st_nlink != then->st_nlink)
		return false;

	/* Either a rename or chmod, or a copy that kept the date. Only a build-id can tell. */
	Elf *again = elf_begin(file->fd, ELF_C_READ, NULL);

	read_build_id(again, &identity);
	elf_end(again);
	return !identity_matches(&identity, &file->identity);
}

static void each_piece(const struct elf_file *file, void *state,
		       void (*add)(void *state, const void *data, size_t size))
{
	if (file->image) {
		add(state, file->image, file->status.st_size);
		return;
	}

	AUTO_FREE u8 *piece = xmalloc(PIECE_SIZE);
	ssize_t got;

	for (off_t at = 0; at < file->status.st_size; at += got) {
		got = pread(file->fd, piece, PIECE_SIZE, at);
		if (got <= 0)
			return;
		add(state, piece, got);
	}
}

static void add_to_hash(void *state, const void *data, size_t size)
{
	XXH3_64bits_update(state, data, size);
}

const struct identity *elf_file_identify(struct elf_file *file)
{
	if (identity_known(&file->identity))
		return &file->identity;

	XXH3_state_t *state = XXH3_createState();

	if (XXH3_64bits_reset(state) == XXH_OK) {
		each_piece(file, state, add_to_hash);
		if (elf_file_intact(file))
			file->identity.hash = XXH3_64bits_digest(state);
	}
	XXH3_freeState(state);
	return &file->identity;
}

static void add_to_crc(void *state, const void *data, size_t size)
{
	*(u32 *)state = libdeflate_crc32(*(u32 *)state, data, size);
}

u32 elf_file_crc(const struct elf_file *file)
{
	u32 crc = 0;

	each_piece(file, &crc, add_to_crc);
	return crc;
}

Elf_Scn *elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header, const char **name)
{
	size_t names;

	section = elf_nextscn(elf, section);
	if (!section || !gelf_getshdr(section, header) || elf_getshdrstrndx(elf, &names))
		return NULL;
	*name = elf_strptr(elf, names, header->sh_name) ?: "";
	return section;
}

static Elf_Scn *find_section(Elf *elf, const char *wanted, u32 type)
{
	GElf_Shdr header;
	const char *name;

	for (Elf_Scn *section = NULL; (section = elf_next_section(elf, section, &header, &name));) {
		if (wanted ? header.sh_type != SHT_NOBITS && strcmp(name, wanted) == 0 :
			     header.sh_type == type)
			return section;
	}
	return NULL;
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
	return find_section(elf, name, SHT_NULL);
}

Elf_Scn *elf_section_of_type(Elf *elf, u32 type)
{
	return find_section(elf, NULL, type);
}

struct cursor elf_section_bytes(Elf_Scn *section)
{
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

bool elf_has_dwarf(Elf *elf)
{
	return elf_section_named(elf, ".debug_info") || elf_section_named(elf, ".zdebug_info");
}
