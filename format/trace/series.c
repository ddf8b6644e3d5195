#include "format/trace/series.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "format/trace/writer.h"
#include "lib/capture/relay.h"

struct series {
	struct relay relay;
	struct series_options options;
	const char *name; /* for messages */
	struct recording *recording;
	bool in_place, is_stdout;
	int fd;
	struct trace_writer *writer;
	VEC(char *) stamped; /* oldest first */
	u64 last_stamp; /* hundredths of a second since 1970 */
	size_t file_count;
	u64 earlier_bytes;
};

/* The system's own links to descriptors, which nobody can have planted. */
static bool names_descriptor(const char *path)
{
	return starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/") ||
	       starts_with(path, "/proc/self/fd/");
}

static bool is_stdout(const char *path)
{
	struct stat named, standard;

	return strcmp(path, "-") == 0 ||
	       (names_descriptor(path) && stat(path, &named) == 0 &&
		fstat(STDOUT_FILENO, &standard) == 0 && named.st_dev == standard.st_dev &&
		named.st_ino == standard.st_ino);
}

static struct error *open_in_place(struct series *series)
{
	const char *path = series->options.path;
	/* With O_CREAT, fs.protected_fifos refuses a FIFO that another user left in /tmp. */
	int flags = names_descriptor(path) ? O_TRUNC : O_NOFOLLOW | O_CREAT;

	if (series->options.rotating)
		return error_usage("--switch-output needs a file, and %s is none", series->name);
	series->fd = series->is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) :
					 open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags, 0600);
	if (series->fd < 0)
		return error_errno("cannot write %s", series->name);
	if (isatty(series->fd))
		return error_usage(
			"a trace is not for a terminal; name a file with -o, or use a pipe");
	return NULL;
}

static struct error *check_directory(const char *path)
{
	AUTO_FREE char *probe = xasprintf("%s.XXXXXX", path);
	AUTO_CLOSE int fd = mkostemp(probe, O_CLOEXEC);

	if (fd < 0)
		return error_errno("cannot create %s", path);
	unlink(probe);
	return NULL;
}

static struct error *keep_old(const char *path)
{
	AUTO_FREE char *old = xasprintf("%s.old", path);
	struct stat status;

	if (lstat(path, &status) != 0)
		return NULL;
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return unlink(path) == 0 ? NULL : error_errno("cannot replace %s", path);
	return rename(path, old) == 0 ? NULL : error_errno("cannot rename %s to %s", path, old);
}

static struct error *create_file(struct series *series)
{
	const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");

	series->fd = open(series->options.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (series->fd < 0)
		return error_errno("cannot create %s", series->name);
	/* Some file systems have no owners. */
	if (geteuid() == 0 && uid && gid &&
	    fchown(series->fd, strtoul(uid, NULL, 10), strtoul(gid, NULL, 10)) != 0)
		recording_note(series->recording, "the trace belongs to root: %s", strerror(errno));
	return NULL;
}

static struct error *begin_file(struct series *series)
{
	AUTO(trace_writer) struct trace_writer *before = MOVE(series->writer);

	if (before)
		series->earlier_bytes += trace_writer_size(before);
	if (!series->in_place)
		TRY(create_file(series));
	series->writer = trace_writer_new(series->fd, series->name, series->options.level, before);
	series->file_count++;
	series->relay = relay_to(trace_writer_sink(series->writer));
	return sink_begin(series->relay.next, series->recording);
}

struct error *series_begin(struct series *series, struct recording *recording)
{
	series->recording = recording;
	if (!series->in_place)
		TRY(keep_old(series->options.path));
	return begin_file(series);
}

struct error *series_open(const struct series_options *options, struct series **out)
{
	AUTO(series) struct series *series = NEW(struct series);
	const char *path = options->path;
	struct stat status;

	*series = (struct series){
		.relay = relay_to(NULL), .options = *options, .is_stdout = is_stdout(path), .fd = -1
	};
	series->name = series->is_stdout ? "standard output" : path;
	series->in_place =
		series->is_stdout || names_descriptor(path) ||
		(lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode));
	TRY(series->in_place ? open_in_place(series) : check_directory(path));
	*out = MOVE(series);
	return NULL;
}

void series_free(struct series *series)
{
	if (!series)
		return;
	if (series->writer)
		trace_writer_free(series->writer);
	close_cleanup(&series->fd);
	vec_for_each(name, &series->stamped)
		free(*name);
	vec_release(&series->stamped);
	free(series);
}

struct sink *series_sink(struct series *series)
{
	return &series->relay.sink;
}

struct error *series_update(struct series *series)
{
	return trace_writer_update(series->writer);
}

/* PATH.YYYYMMDDhhmmsscc as in perf, but in UTC, so that names sort by time all year. */
static char *next_stamped_name(struct series *series)
{
	struct timespec now;
	struct tm parts;
	char date[32];

	clock_gettime(CLOCK_REALTIME, &now);
	series->last_stamp =
		MAX(series->last_stamp + 1, now.tv_sec * 100ULL + now.tv_nsec / (10 * NS_PER_MS));
	now.tv_sec = (time_t)(series->last_stamp / 100);
	strftime(date, sizeof(date), "%Y%m%d%H%M%S", gmtime_r(&now.tv_sec, &parts));
	return xasprintf("%s.%s%02llu", series->options.path, date, series->last_stamp % 100);
}

static struct error *stamp_file(struct series *series)
{
	AUTO_FREE char *name = next_stamped_name(series);
	struct stat status;

	while (lstat(name, &status) == 0) {
		free(name);
		name = next_stamped_name(series);
	}
	if (rename(series->options.path, name) != 0)
		return error_errno("cannot rename %s to %s", series->options.path, name);
	vec_push(&series->stamped, MOVE(name));
	if (series->stamped.count > (series->options.max_files ?: 1)) {
		char **names = series->stamped.items;

		if (series->options.max_files)
			unlink(names[0]);
		free(names[0]);
		memmove(names, names + 1, --series->stamped.count * sizeof(*names));
	}
	return NULL;
}

static struct error *finish_file(struct series *series, bool stamp)
{
	TRY(trace_writer_finish(series->writer));
	if (close(MOVE_FD(series->fd)) != 0)
		return error_errno("cannot write %s", series->name);
	return stamp ? stamp_file(series) : NULL;
}

struct error *series_rotate(struct series *series)
{
	TRY(finish_file(series, true));
	return begin_file(series);
}

struct error *series_finish(struct series *series)
{
	return finish_file(series, series->options.rotating);
}

bool series_can_rotate(const struct series *series)
{
	return !series->in_place;
}

bool series_has_samples(const struct series *series)
{
	return series->relay.samples;
}

bool series_is_stdout(const struct series *series)
{
	return series->is_stdout;
}

const char *series_name(const struct series *series)
{
	bool last_is_plain = series->fd < 0 && !series->options.rotating;

	return series->stamped.count && !last_is_plain ? vec_last(&series->stamped) : series->name;
}

size_t series_file_count(const struct series *series)
{
	return series->file_count;
}

u64 series_file_size(const struct series *series)
{
	return trace_writer_size(series->writer);
}

u64 series_total_size(const struct series *series)
{
	return series->earlier_bytes + series_file_size(series);
}
