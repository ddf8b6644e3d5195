#include "lib/symbol/locate.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <lzma.h>

#include "lib/base/buf.h"
#include "lib/base/log.h"
#include "lib/symbol/download.h"
#include "lib/symbol/regular.h"
#include "lib/symbol/vdso.h"

/* A program this small is copied when it is mapped, in case it is overwritten soon after. */
#define SNAPSHOT_LIMIT (256 * KIB)
#define MINI_DEBUG_LIMIT (256 * MIB)
#define DEBUG_ROOT "/usr/lib/debug"

static enum absence absence_of(int errnum)
{
	if (errnum == EACCES || errnum == EPERM)
		return ABSENT_DENIED;
	return errnum == ESTALE || errnum == ENXIO || errnum == ENOEXEC ? ABSENT_REPLACED :
									  ABSENT_GONE;
}

struct live_search {
	const struct mapped_file *mapped;
	struct elf_file *found;
};

static bool test_live(void *context, int fd, const struct stat *status, bool held)
{
	struct live_search *search = context;
	const struct mapped_file *mapped = search->mapped;
	bool by_build = mapped->identity.build_id_size;

	if (!by_build && !mapping_has_inode(mapped, fd, status, held))
		return false;

	AUTO(elf_file)
	struct elf_file *file =
		elf_file_from_fd(fd, status, (u64)status->st_size <= SNAPSHOT_LIMIT);

	if (!file)
		return !by_build;
	if (by_build && !identity_matches(&file->identity, &mapped->identity))
		return false;
	/*
	 * A file that is overwritten keeps its inode. A later change time may also be that of
	 * its deletion, which is harmless while the process or trc can still reach it.
	 */
	if (!by_build && mapped->time_ns && file_time_ns(status->st_ctim) > mapped->time_ns &&
	    ((!held && status->st_nlink) || file_time_ns(status->st_mtim) > mapped->time_ns))
		return false;
	search->found = MOVE(file);
	return true;
}

struct elf_file *locate_live(const struct mapped_file *mapped, enum absence *why)
{
	struct live_search search = { .mapped = mapped };

	*why = ABSENT_GONE;
	if (mapping_is_vdso(mapped))
		return vdso_of_process(mapped);

	AUTO_CLOSE int fd = mapping_open(mapped, test_live, &search);

	*why = fd < 0 ? absence_of(errno) : ABSENT_OTHER_FORMAT;
	return search.found;
}

/* Takes over `file`, which may be NULL, and gives it back if it is of that build. */
static struct elf_file *if_build(struct elf_file *file, const struct identity *identity)
{
	if (file &&
	    identity_matches(identity->hash ? elf_file_identify(file) : &file->identity, identity))
		return file;
	elf_file_free(file);
	return NULL;
}

static PRINTF(1, 2) struct elf_file *open_path(const char *format, ...)
{
	AUTO_FREE char *path = FORMAT_ARGS(format);

	return elf_file_open(path);
}

static void warn_stale(const char *path)
{
	log_warn("ignoring the stale debug file %s: it is from another build", path);
}

/* ROOT DIRECTORY/.build-id/ab/cdef SUFFIX */
static struct elf_file *open_by_build(const char *root, const char *directory,
				      const struct identity *identity, const char *suffix)
{
	char id[2 * BUILD_ID_MAX + 1];

	if (!root || !identity->build_id_size)
		return NULL;
	identity_build_id(identity, id);

	AUTO_FREE char *path =
		xasprintf("%s%s/.build-id/%.2s/%s%s", root, directory, id, id + 2, suffix);
	AUTO(elf_file) struct elf_file *file = elf_file_open(path);

	if (!file || identity_matches(&file->identity, identity))
		return MOVE(file);
	warn_stale(path);
	return NULL;
}

/* perf record keeps a copy of each file that it sampled. */
static struct elf_file *open_perf_copy(const struct identity *identity, const char *name)
{
	return open_by_build(getenv("HOME"), "/.debug", identity, name);
}

static struct elf_file *open_download(const struct search_options *options, enum download kind,
				      const struct identity *identity)
{
	AUTO_FREE char *path = options->download ? download(kind, identity) : NULL;

	return path ? if_build(elf_file_open(path), identity) : NULL;
}

static struct elf_file *recorded_vdso(const struct search_options *options,
				      const struct mapped_file *mapped)
{
	if (identity_known(&mapped->identity))
		return if_build(vdso_own(), &mapped->identity) ?:
			       open_perf_copy(&mapped->identity, "/vdso");
	return options->recorded_here && vdso_is_native(mapped) ? vdso_own() : NULL;
}

/* Without a build-id, the inode must vouch for a file, or the user must, with --symfs. */
static struct elf_file *recorded_by_inode(const struct search_options *options,
					  const struct mapped_file *mapped, enum absence *why)
{
	AUTO_FREE char *path = xasprintf("%s%s", options->symfs ?: "", mapped->path);
	struct stat status;
	AUTO_CLOSE int fd = regular_open(AT_FDCWD, path, 0, &status);

	if (fd < 0)
		*why = absence_of(errno);
	else if (!options->symfs && !mapped->inode)
		*why = ABSENT_UNPROVEN;
	else if (!options->symfs && (!mapping_has_inode(mapped, fd, &status, false) ||
				     (options->recorded_unix_ns &&
				      timespec_ns(status.st_ctim) > options->recorded_unix_ns)))
		*why = ABSENT_REPLACED;
	else
		*why = ABSENT_OTHER_FORMAT;
	return *why == ABSENT_OTHER_FORMAT ? elf_file_from_fd(fd, &status, false) : NULL;
}

struct elf_file *locate_recorded(const struct search_options *options,
				 const struct mapped_file *mapped, enum absence *why)
{
	const struct identity *identity = &mapped->identity;
	const char *symfs = options->symfs;

	*why = ABSENT_GONE;
	if (mapping_is_vdso(mapped))
		return recorded_vdso(options, mapped);
	if (!identity_known(identity))
		return recorded_by_inode(options, mapped, why);

	AUTO_FREE char *path = mapping_path(mapped);
	struct elf_file *file = open_path("%s%s", symfs ?: "", path);

	*why = file ? ABSENT_REPLACED : absence_of(errno);
	file = if_build(file, identity);
	if (!file && symfs)
		file = if_build(open_path("%s/%s", symfs, basename(path)), identity);
	if (!file && symfs)
		file = if_build(elf_file_open(mapped->path), identity);
	return file					?:
		       open_perf_copy(identity, "/elf") ?:
		       open_download(options, DOWNLOAD_PROGRAM, identity);
}

/* Follows .gnu_debuglink, which gives a file's name and checksum. */
static struct elf_file *open_linked(const char *root, const char *path, struct elf_file *file)
{
	static const char *const places[][2] = { { "", "" },
						 { "", "/.debug" },
						 { DEBUG_ROOT, "" } };
	struct cursor link = elf_section_bytes(elf_section_named(file->elf, ".gnu_debuglink"));
	const char *name = cursor_cstr(&link);
	AUTO_FREE char *copy = xstrdup(path);
	const char *directory = dirname(copy);

	cursor_bytes(&link, 3 - strlen(name) % 4);

	u32 crc = cursor_u32(&link);

	for (size_t i = 0; i < ARRAY_SIZE(places) && !link.overrun; i++) {
		AUTO_FREE char *place =
			xasprintf("%s%s%s%s/%s", root, places[i][0], directory, places[i][1], name);
		AUTO(elf_file) struct elf_file *debug = elf_file_open(place);

		/* The link may have the program's own name. */
		if (!debug || (debug->status.st_ino == file->status.st_ino &&
			       debug->status.st_dev == file->status.st_dev))
			continue;
		if (file->identity.build_id_size ?
			    identity_matches(&debug->identity, &file->identity) :
			    elf_file_crc(debug) == crc)
			return MOVE(debug);
		warn_stale(place);
	}
	return NULL;
}

static struct elf_file *debug_under(const char *root, const char *path,
				    const struct identity *identity, struct elf_file *file)
{
	return open_by_build(root, DEBUG_ROOT, identity, ".debug") ?:
		       file					   ? open_linked(root, path, file) :
								     NULL;
}

/* The root of a process that sees other files than trc does, to be freed; or NULL. */
static char *foreign_root(s32 pid)
{
	AUTO_FREE char *root = xasprintf("/proc/%d/root", pid);
	struct statx theirs, ours;

	if (statx(AT_FDCWD, root, 0, STATX_INO | STATX_MNT_ID, &theirs) ||
	    statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) ||
	    (theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino))
		return NULL;
	return MOVE(root);
}

struct elf_file *locate_debug(const struct search_options *options, const char *path, s32 pid,
			      const struct identity *identity, struct elf_file *file)
{
	AUTO_FREE char *process_root = pid ? foreign_root(pid) : NULL;
	const char *root = process_root ?: options->symfs;
	struct elf_file *debug = root ? debug_under(root, path, identity, file) : NULL;

	if (!debug)
		debug = open_by_build(options->symfs, "", identity, ".debug");
	if (!debug)
		debug = debug_under("", path, identity, file);
	if (!debug)
		debug = open_perf_copy(identity, "/debug");
	return debug ?: open_download(options, DOWNLOAD_DEBUG, identity);
}

struct elf_file *locate_supplement(const struct search_options *options, struct elf_file *debug)
{
	struct cursor link = elf_section_bytes(elf_section_named(debug->elf, ".gnu_debugaltlink"));
	const char *name = cursor_cstr(&link);
	struct identity identity = { .build_id_size =
					     MIN(cursor_left(&link), (size_t)BUILD_ID_MAX) };
	AUTO_FREE char *handle = xasprintf("/proc/self/fd/%d", debug->fd);
	AUTO_FREE char *own_path = realpath(handle, NULL);
	struct elf_file *file = NULL;

	if (!identity.build_id_size)
		return NULL;
	cursor_copy(&link, identity.build_id, identity.build_id_size);
	if (name[0] != '/' && own_path)
		file = if_build(open_path("%s/%s", dirname(own_path), name), &identity);
	if (!file && options->symfs)
		file = if_build(open_path("%s/%s", options->symfs, name), &identity);
	if (!file)
		file = if_build(elf_file_open(name), &identity);
	if (!file)
		file = locate_debug(options, name, 0, &identity, NULL);
	if (!file)
		log_warn("%s is missing or stale: some inlined functions will have no names", name);
	return file;
}

struct elf_file *locate_mini_debug(struct elf_file *file)
{
	struct cursor packed = elf_section_bytes(elf_section_named(file->elf, ".gnu_debugdata"));
	lzma_stream stream = { .next_in = packed.at, .avail_in = cursor_left(&packed) };
	AUTO_RELEASE(buf) struct buf image = { 0 };

	if (!stream.avail_in)
		return NULL;

	lzma_ret result = lzma_stream_decoder(&stream, MINI_DEBUG_LIMIT, 0);

	while (result == LZMA_OK && image.size < MINI_DEBUG_LIMIT) {
		stream.avail_out = 256 * KIB;
		stream.next_out = (u8 *)buf_reserve(&image, stream.avail_out);
		result = lzma_code(&stream, LZMA_FINISH);
		image.size = stream.total_out;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END ? elf_file_from_memory(MOVE(image.data), image.size) :
					   NULL;
}
