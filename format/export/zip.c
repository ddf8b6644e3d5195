#include "format/export/zip.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zip.h>

#define ZIP_FUNCTIONS(each)                                                                      \
	each(zip_source_buffer_create) each(zip_open_from_source) each(zip_source_keep)          \
		each(zip_source_function) each(zip_file_add) each(zip_set_file_compression)      \
			each(zip_file_set_external_attributes) each(zip_close) each(zip_discard) \
				each(zip_strerror) each(zip_source_open) each(zip_source_read)   \
					each(zip_source_close) each(zip_source_free)

struct libzip {
#define DECLARE(name) __typeof__(name) *name;
	ZIP_FUNCTIONS(DECLARE)
};

struct feed {
	zip_fill_fn *fill;
	void *state;
	struct buf ready;
	size_t taken;
};

/* The library stays loaded: OpenSSL leaves handlers that run at exit. */
static struct error *load(struct libzip *lib)
{
	void *handle = dlopen(LIBZIP_SONAME, RTLD_LAZY);
	bool whole = handle;

#define LOAD(name) whole = whole && (lib->name = dlsym(handle, #name));
	ZIP_FUNCTIONS(LOAD)
	if (whole)
		return NULL;
	return error_hint(error_new("cannot load libzip: %s", dlerror()),
			  "install it, or write NAME.perf.data.txt");
}

static zip_int64_t serve(void *state, void *data, zip_uint64_t size, zip_source_cmd_t command)
{
	struct feed *feed = state;

	switch (command) {
	case ZIP_SOURCE_SUPPORTS:
		return ZIP_SOURCE_SUPPORTS_READABLE;
	case ZIP_SOURCE_STAT:
		return sizeof(zip_stat_t);
	case ZIP_SOURCE_READ:
		if (feed->taken == feed->ready.size) {
			feed->taken = feed->ready.size = 0;
			feed->fill(feed->state, &feed->ready);
		}
		size = MIN(size, feed->ready.size - feed->taken);
		if (size)
			memcpy(data, feed->ready.data + feed->taken, size);
		feed->taken += size;
		return size;
	default:
		return 0;
	}
}

static struct error *pack(const struct libzip *lib, zip_source_t *memory, const char *name,
			  struct feed *feed)
{
	zip_t *archive = lib->zip_open_from_source(memory, ZIP_TRUNCATE, NULL);

	if (!archive)
		return error_new("cannot make a zip archive");
	lib->zip_source_keep(memory);

	zip_source_t *file = lib->zip_source_function(archive, serve, feed);

	if (!file || lib->zip_file_add(archive, name, file, ZIP_FL_ENC_UTF_8) < 0) {
		lib->zip_source_free(file);
	} else if (lib->zip_set_file_compression(archive, 0, ZIP_CM_DEFLATE, 1) == 0 &&
		   lib->zip_file_set_external_attributes(archive, 0, 0, ZIP_OPSYS_UNIX,
							 (u32)(S_IFREG | 0600) << 16) == 0 &&
		   lib->zip_close(archive) == 0) {
		return NULL;
	}

	struct error *error =
		error_new("cannot make a zip archive: %s", lib->zip_strerror(archive));

	lib->zip_discard(archive);
	return error;
}

static struct error *copy_out(const struct libzip *lib, zip_source_t *memory, struct buf *out)
{
	zip_int64_t got = lib->zip_source_open(memory);

	if (got == 0) {
		while ((got = lib->zip_source_read(memory, buf_reserve(out, MIB), MIB)) > 0)
			out->size += got;
		lib->zip_source_close(memory);
	}
	return got < 0 ? error_new("cannot read back the zip archive") : NULL;
}

/* libzip seeks in what it writes, so the archive is made in memory. */
struct error *zip_one_file(const char *name, zip_fill_fn *fill, void *state, struct buf *out)
{
	struct feed feed = { .fill = fill, .state = state };
	struct libzip lib = { 0 };

	TRY(load(&lib));

	zip_source_t *memory = lib.zip_source_buffer_create(NULL, 0, 0, NULL);
	struct error *error = pack(&lib, memory, name, &feed);

	if (!error)
		error = copy_out(&lib, memory, out);
	lib.zip_source_free(memory);
	buf_release(&feed.ready);
	return error;
}
