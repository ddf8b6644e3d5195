/* A zip archive of one file. libzip brings OpenSSL with it, so it is loaded only for this. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/error.h"

/* Appends more of the file to `out`, or nothing at its end. */
typedef void zip_fill_fn(void *state, struct buf *out);

/* Appends the archive to `out`. */
struct error *zip_one_file(const char *name, zip_fill_fn *fill, void *state, struct buf *out)
	MUST_USE;
