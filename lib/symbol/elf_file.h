/*
 * One ELF image. Files are read, not mapped, so what has been read stays valid whatever becomes of
 * them; check elf_file_intact() after reading more.
 */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "lib/base/cursor.h"
#include "lib/model/tables.h"

struct elf_file {
	Elf *elf;
	int fd; /* -1 for an image that was never a file */
	struct stat status; /* when it was opened */
	void *image; /* all of it, if it is in memory */
	struct identity identity; /* `hash` is set by elf_file_identify() */
};

/* Each returns NULL if it is not ELF; for a path, with errno set, to ENOEXEC in that case. */
struct elf_file *elf_file_open(const char *path);
/*
 * Leaves `fd` to the caller. A `snapshot` is read whole, so that it outlasts changes to the file.
 */
struct elf_file *elf_file_from_fd(int fd, const struct stat *status, bool snapshot);
/* Takes over `image`, which is from malloc. */
struct elf_file *elf_file_from_memory(void *image, size_t size);
void elf_file_free(struct elf_file *file);
DEFINE_AUTO(elf_file)

/* Whether the file has been written to since it was opened. */
bool elf_file_changed(const struct elf_file *file);

static inline bool elf_file_intact(const struct elf_file *file)
{
	return file->image || !elf_file_changed(file);
}

static inline bool identity_known(const struct identity *identity)
{
	return identity->build_id_size || identity->hash;
}

/* The identity, with a hash of the contents if there is no build-id. */
const struct identity *elf_file_identify(struct elf_file *file);
/* The checksum that .gnu_debuglink holds. */
u32 elf_file_crc(const struct elf_file *file);

/* Steps to the section after `section`, or from NULL to the first. NULL at the end. */
Elf_Scn *elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header, const char **name);
/* The first section with this name that has contents, or NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name);
Elf_Scn *elf_section_of_type(Elf *elf, u32 type);
/* Empty if the section is NULL or cannot be read. */
struct cursor elf_section_bytes(Elf_Scn *section);
bool elf_has_dwarf(Elf *elf);

/* Takes the GNU build-id from a run of notes, if it is there. */
bool notes_find_build_id(struct cursor notes, struct identity *identity);
