/*
 * Opens a file's DWARF for libdw, with just the sections that names and lines need. Left to itself,
 * libdw reads and inflates every section, one after another, and its older versions lack zstd.
 */
#pragma once

#include <elfutils/libdw.h>

#include "lib/symbol/elf_file.h"

/* A zeroed one is closed. */
struct debug_info {
	Dwarf *dwarf;
	struct elf_file *file; /* a handle of its own, whose sections are altered */
	VEC(struct debug_section) sections;
};

bool debug_info_open(struct debug_info *info, const struct elf_file *file);
/* The sections are mapped, so what was read from them holds only if this is true afterwards. */
bool debug_info_intact(const struct debug_info *info);
void debug_info_release(struct debug_info *info);
