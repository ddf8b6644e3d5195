/* Fits long names into a terminal, keeping the parts that tell functions apart. */
#pragma once

#include "lib/base/buf.h"

/* The start of a library's name says the most, and the end of any other. */
enum name_kind { NAME_ANY, NAME_FILE };

/*
 * Makes printable text at most `room` columns wide. Template arguments go first, the deepest
 * before the others; then the outer scopes; and at last the middle.
 */
void shorten(struct buf *text, size_t room, enum name_kind kind);
