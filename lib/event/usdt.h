/* The USDT probes that an ELF file declares in its .note.stapsdt section. */
#pragma once

#include <libelf.h>

#include "lib/base/vec.h"

/* One place where a probe fires. A name may have several. The text lasts as long as the Elf. */
struct usdt_note {
	const char *provider, *name;
	const char *arguments; /* such as "-4@%edi 8@16(%rsp)" */
	u64 vaddr, file_offset;
	u64 semaphore_vaddr, semaphore_offset; /* 0 for none */
};

typedef VEC(struct usdt_note) usdt_note_vec;

/* Fills an empty vector, in order of provider and name. Leaves out notes that make no sense. */
void usdt_read_notes(Elf *elf, usdt_note_vec *out);

static inline bool usdt_same_probe(const struct usdt_note *a, const struct usdt_note *b)
{
	return strcmp(a->provider, b->provider) == 0 && strcmp(a->name, b->name) == 0;
}

/* How many notes from this one on are of the same probe. */
size_t usdt_count_sites(const usdt_note_vec *notes, const struct usdt_note *first);
/* Steps over the first of a note's arguments and returns it, to be freed. */
char *usdt_take_argument(const char **arguments);
