/*
 * ELF files, each opened once for all the processes that map it. A file is used only if it is the
 * one that was mapped. A set and its binaries belong to one thread.
 *
 * A set keeps a bounded number of files open. Adding a mapping may close the one that has been
 * idle longest, which ends its Elf handles and releases its attachment; it reopens on demand.
 */
#pragma once

#include <libelf.h>

#include "lib/symbol/search.h"

struct binaries;
struct binary; /* lives as long as its set */

struct binaries *binaries_new(const struct search_options *options);
void binaries_free(struct binaries *binaries);
DEFINE_AUTO(binaries)

/*
 * The file, or "[vdso]", behind a mapping of a process on this machine. Opens it now, while the
 * process may still be there, and is cheap when repeated. Never NULL: see binary_elf().
 */
struct binary *binaries_live(struct binaries *binaries, const struct mapped_file *mapped);
/* The same for a finished recording. The file is looked for on first use. */
struct binary *binaries_recorded(struct binaries *binaries, const struct mapped_file *mapped);

/* NULL if the right file was not found or is not ELF. */
Elf *binary_elf(struct binary *binary);
/* Whether the file was found and is something else, such as a .dll or a JIT's memfd. */
bool binary_is_other_format(struct binary *binary);
/* Its separate debug file, or NULL. */
Elf *binary_debug_elf(struct binary *binary);
const struct identity *binary_identity(struct binary *binary);
/* Why its frames may have no names, and the remedy; or NULL. */
const char *binary_advice(struct binary *binary);
/* The address that the file's own tables use for a file offset. */
bool binary_vaddr(struct binary *binary, u64 file_offset, u64 *vaddr);
bool binary_find_function(struct binary *binary, u64 file_offset, struct found_symbol *found);
/* By the file's own addresses, because .bss has no file offsets. */
bool binary_find_variable(struct binary *binary, u64 vaddr, struct found_symbol *found);

/* A place for what the set's user has built from the Elf handles. Zeroed when they are closed. */
struct attachment {
	void *data;
	void (*release)(void *data);
};

/* Several threads may call this at once, while nothing else is done with the set. */
struct attachment *binary_attachment(struct binary *binary);
