#include "lib/symbol/jit_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/status.h"
#include "lib/symbol/regular.h"

/* File times and process start times move in ticks, so they can be early by this much. */
#define TICK_NS (20 * NS_PER_MS)
/* In one poll, so that a huge file cannot keep the recorder from its rings. */
#define READ_LIMIT (16 * MIB)

/* When a process started, on the samples' clock; or UINT64_MAX. */
static u64 start_time_ns(s32 pid)
{
	AUTO_FREE char *stat = file_read_text("/proc/%d/stat", pid);
	const char *field = stat ? strrchr(stat, ')') : NULL;
	struct timespec boot;

	for (int number = 2; field && number < 22; number++)
		field = strchr(field + 1, ' ');
	if (!field)
		return UINT64_MAX;
	clock_gettime(CLOCK_BOOTTIME, &boot);

	s64 suspended_ns = timespec_ns(boot) - now_ns();
	s64 start_ns = strtoull(field, NULL, 10) * (NS_PER_SEC / sysconf(_SC_CLK_TCK));

	return MAX(start_ns - suspended_ns, 0);
}

static void inspect_process(struct jit_files *files)
{
	AUTO_FREE char *status = status_read(files->pid);
	AUTO_FREE char *root_path = xasprintf("/proc/%d/root", files->pid);
	AUTO_CLOSE int root = open(root_path, O_PATH | O_CLOEXEC);
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	if (!status)
		return;
	files->uid = status_last_number(status, "Uid", files->uid);
	files->born_ns = MIN(files->born_ns, start_time_ns(files->pid));
	files->inner_pid = status_last_number(status, "NSpid", files->pid);
	if (root >= 0)
		files->tmp = syscall(SYS_openat2, root, "tmp", &how, sizeof(how));
}

struct jit_files *jit_files_new(const struct search_options *options, s32 pid, u64 first_seen_ns,
				u64_vec *changes)
{
	struct jit_files *files = NEW(struct jit_files);

	*files = (struct jit_files){ .options = options,
				     .pid = pid,
				     .born_ns = first_seen_ns,
				     .tmp = -1,
				     .uid = geteuid() };
	files->map = files->dump = (struct followed){ .fd = -1, .code.changes = changes };
	if (!options)
		inspect_process(files);
	return files;
}

static void rewind_file(struct followed *file)
{
	file->offset = file->size = file->modified_ns = 0;
}

void jit_files_restart(struct jit_files *files, u64 time_ns, bool keep_dump)
{
	files->born_ns = time_ns;
	files->polled_ns = 0;
	files->dump_state = (struct jitdump_state){ 0 };
	close_cleanup(&files->map.fd);
	if (!keep_dump)
		close_cleanup(&files->dump.fd);
	rewind_file(&files->dump);
	jit_code_release(&files->map.code);
	jit_code_release(&files->dump.code);
}

void jit_files_free(struct jit_files *files)
{
	if (!files)
		return;
	jit_files_restart(files, 0, false);
	close_cleanup(&files->tmp);
	free(files);
}

static bool is_trusted(struct jit_files *files, const struct stat *status)
{
	/* Offline, the process's user is unknown, and the reader's own rights apply. */
	if (files->options)
		return true;
	if (status->st_nlink > 1) {
		files->refusal =
			"its perf map or jitdump is a hard link; make it a file of its own";
		return false;
	}
	if (status->st_uid && status->st_uid != files->uid && files->tmp >= 0) {
		/* The process may have changed its user since. */
		AUTO_FREE char *text = status_read(files->pid);

		files->uid = status_last_number(text, "Uid", files->uid);
	}
	if (status->st_uid && status->st_uid != files->uid) {
		files->refusal =
			"its perf map or jitdump belongs to another user; remove that file";
		return false;
	}
	return true;
}

struct dump_search {
	struct jit_files *files;
	const struct mapped_file *mapped;
};

static bool test_dump(void *context, int fd, const struct stat *status, bool held)
{
	struct dump_search *search = context;

	return mapping_has_inode(search->mapped, fd, status, held) &&
	       is_trusted(search->files, status);
}

void jit_files_open_dump(struct jit_files *files, const struct mapped_file *mapped)
{
	const struct search_options *options = files->options;
	struct dump_search search = { files, mapped };
	AUTO_CLOSE int fd = -1;
	struct stat status;

	if (options) {
		AUTO_FREE char *path = xasprintf("%s%s", options->symfs ?: "", mapped->path);

		fd = regular_open(AT_FDCWD, path, 0, &status);
		if (fd >= 0 && !options->symfs && !test_dump(&search, fd, &status, false))
			return;
	} else {
		fd = mapping_open(mapped, test_dump, &search);
	}
	if (fd < 0 || fstat(fd, &status) ||
	    (files->dump.fd >= 0 && status.st_ino == files->dump.inode))
		return;
	close_cleanup(&files->dump.fd);
	files->dump.fd = MOVE_FD(fd);
	files->dump.inode = status.st_ino;
	files->dump_state = (struct jitdump_state){ 0 };
	files->polled_ns = 0;
	rewind_file(&files->dump);
}

/* Switches to the map with this pid in `directory`, unless it is the one that is open. */
static bool open_map(struct jit_files *files, int directory, const char *prefix, s32 pid)
{
	AUTO_FREE char *path = xasprintf("%sperf-%d.map", prefix, pid);
	struct stat status;

	if (fstatat(directory, path, &status, AT_SYMLINK_NOFOLLOW))
		return false;
	if (files->map.fd >= 0 && status.st_ino == files->map.inode)
		return true;

	AUTO_CLOSE int fd = regular_open(directory, path, O_NOFOLLOW, &status);

	if (fd < 0 && errno == ENXIO)
		files->refusal = "its perf map is not a regular file; remove what has that name";
	if (fd < 0 ||
	    (!files->options && file_time_ns(status.st_mtim) + TICK_NS < files->born_ns) ||
	    !is_trusted(files, &status))
		return false;
	close_cleanup(&files->map.fd);
	files->map.fd = MOVE_FD(fd);
	files->map.inode = status.st_ino;
	rewind_file(&files->map);
	return true;
}

static void find_map(struct jit_files *files)
{
	const struct search_options *options = files->options;

	if (options && !options->symfs && !options->recorded_here)
		return;
	if (files->tmp >= 0 && open_map(files, files->tmp, "", files->inner_pid))
		return;
	/* Tools outside a container put the map under the pid that they see. */
	if (files->tmp < 0 || files->inner_pid != files->pid) {
		AUTO_FREE char *tmp = xasprintf("%s/tmp/", options ? options->symfs ?: "" : "");

		open_map(files, AT_FDCWD, tmp, files->pid);
	}
}

static u64 hash_tail(const struct followed *file)
{
	char tail[256];
	size_t size = MIN(file->offset, sizeof(tail));

	return pread(file->fd, tail, size, file->offset - size) == (ssize_t)size ?
		       hash_bytes(tail, size) :
		       0;
}

/* Whether there is more to read. */
static bool has_changed(struct followed *file, struct stat *status)
{
	if (file->fd < 0 || fstat(file->fd, status) ||
	    ((u64)status->st_size == file->size &&
	     timespec_ns(status->st_mtim) == file->modified_ns))
		return false;
	file->size = status->st_size;
	file->modified_ns = timespec_ns(status->st_mtim);
	return true;
}

/* Reads the next piece into `room`. It is empty at the end. */
static struct cursor next_piece(const struct jit_files *files, struct followed *file, u64 start,
				u8 *room)
{
	if (file->offset >= file->size)
		return cursor_over(NULL, 0);
	if (!files->options && file->offset - start >= READ_LIMIT) {
		file->size = file->offset;
		return cursor_over(NULL, 0);
	}

	ssize_t got =
		pread(file->fd, room, MIN(file->size - file->offset, JIT_PIECE_SIZE), file->offset);

	return cursor_over(room, MAX(got, 0));
}

static bool advance(struct followed *file, u64 bytes)
{
	file->offset = bytes == JIT_GIVE_UP ? JIT_GIVE_UP : file->offset + bytes;
	return bytes;
}

/*
 * A runtime lists code before running it, so new lines count from the poll before. The time of the
 * last line is known better: it is the file's.
 */
static void read_map(struct jit_files *files, const struct stat *status, u8 *room)
{
	struct followed *map = &files->map;
	u64 written_ns = files->options ? 0 : file_time_ns(status->st_mtim);
	struct cursor in;

	/* A JVM writes each map over the one before. */
	if (map->offset != JIT_GIVE_UP && hash_tail(map) != map->tail_hash)
		map->offset = 0;
	for (u64 start = map->offset; in = next_piece(files, map, start, room), cursor_left(&in);) {
		bool last = map->offset + cursor_left(&in) == map->size;
		struct perf_map_piece piece = {
			.time_ns = files->polled_ns,
			.last_line_ns = MAX(files->polled_ns, last ? written_ns : 0),
			.final = last && files->options,
		};

		if (!advance(map, perf_map_parse(&map->code, in, &piece)))
			break;
	}
	map->tail_hash = hash_tail(map);
}

static void read_dump(struct jit_files *files, u8 *room)
{
	struct followed *dump = &files->dump;
	struct cursor in;

	files->dump_state.time_ns = files->polled_ns;
	for (u64 start = dump->offset;
	     in = next_piece(files, dump, start, room), cursor_left(&in);) {
		if (!advance(dump, jitdump_parse(&dump->code, in, &files->dump_state)))
			break;
	}
}

void jit_files_poll(struct jit_files *files)
{
	u64 start_ns = now_ns();
	AUTO_FREE u8 *room = NULL;
	struct stat status;

	find_map(files);
	if (has_changed(&files->map, &status))
		read_map(files, &status, room = xmalloc(JIT_PIECE_SIZE));
	if (has_changed(&files->dump, &status))
		read_dump(files, room = room ?: xmalloc(JIT_PIECE_SIZE));
	files->polled_ns = start_ns;
}

const struct jit_function *jit_files_find(const struct jit_files *files, u64 addr, u64 time_ns)
{
	const struct jit_function *dumped = jit_code_find(&files->dump.code, addr, time_ns);

	/* The jitdump has true times, and the map only estimates. */
	if (dumped && dumped->time_ns <= time_ns)
		return dumped;
	return jit_code_find(&files->map.code, addr, time_ns) ?: dumped;
}
