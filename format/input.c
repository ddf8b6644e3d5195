#include "format/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/merge.h"
#include "format/perfdata/reader.h"
#include "format/trace/reader.h"

static struct error *open_path(const char *path, struct source *source)
{
	struct stat status;

	if (strcmp(path, "-") == 0) {
		if (isatty(STDIN_FILENO))
			return error_usage("standard input is a terminal, not a trace");
		source->name = "standard input";
		source->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
		return source->fd < 0 ? error_errno("cannot read standard input") : NULL;
	}
	source->name = path;
	source->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (source->fd < 0 && errno == EACCES)
		return error_hint(error_errno("cannot open %s", path),
				  "a trace can be read only by the user who recorded it");
	if (source->fd < 0)
		return error_errno("cannot open %s", path);
	if (fstat(source->fd, &status) == 0 && S_ISDIR(status.st_mode)) {
		AUTO_CLOSE int directory = source->fd;

		source->directory = path;
		source->fd = openat(directory, "data", O_RDONLY | O_CLOEXEC);
		if (source->fd < 0)
			return error_new("%s is a directory, and not one that perf recorded", path);
	}
	return NULL;
}

static struct error *read_magic(struct source *source)
{
	for (size_t size = 0; size < SOURCE_MAGIC_SIZE;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			read(source->fd, source->magic + size, SOURCE_MAGIC_SIZE - size));

		if (got < 0)
			return error_errno("cannot read %s", source->name);
		if (!got)
			return error_new("%s is %s", source->name,
					 size ? "too short to be a trace or a perf.data" : "empty");
		size += got;
	}
	return NULL;
}

static struct error *read_one(const char *path, const struct read_options *options,
			      struct recording *recording, struct sink *sink)
{
	struct source source = {
		.fd = -1, .options = options, .recording = recording, .sink = sink
	};

	TRY(open_path(path, &source));

	UNUSED AUTO_CLOSE int fd = source.fd;

	TRY(read_magic(&source));
	if (memcmp(source.magic, PERFDATA_MAGIC, SOURCE_MAGIC_SIZE) == 0)
		return perfdata_read(&source);
	if (memcmp(source.magic, PERFDATA_MAGIC_SWAPPED, SOURCE_MAGIC_SIZE) == 0)
		return error_new(
			"%s is a perf.data from a big-endian machine, which trc does not read",
			source.name);
	return trace_read(&source);
}

struct input {
	const char *path;
	size_t position;
	struct recording preview; /* its events and its start, where it can be read twice */
};

static struct error *stop_at_begin(UNUSED struct sink *sink, UNUSED struct recording *recording)
{
	return error_new("read far enough");
}

static int compare_starts(const void *left, const void *right)
{
	const struct input *a = left, *b = right;

	return COMPARE(a->preview.start_unix_ns, b->preview.start_unix_ns) ?:
		       COMPARE(a->preview.start_ns, b->preview.start_ns)   ?:
		       COMPARE(a->position, b->position);
}

static struct error *read_several(struct input *inputs, size_t count,
				  const struct read_options *options, struct merge *merge)
{
	struct sink peek = { .begin = stop_at_begin };
	struct stat status;

	for (struct input *input = inputs; input < inputs + count; input++) {
		if (strcmp(input->path, "-") == 0 ||
		    (stat(input->path, &status) == 0 && S_ISFIFO(status.st_mode)))
			continue;

		AUTO(error)
		struct error *error = read_one(input->path, options, &input->preview, &peek);

		if (!input->preview.events.count)
			return MOVE(error);
	}
	qsort(inputs, count, sizeof(*inputs), compare_starts);
	for (size_t i = 0; i < count; i++)
		TRY(merge_add_events(merge, &inputs[i].preview));
	for (size_t i = 0; i < count; i++) {
		AUTO_RELEASE(recording) struct recording one = { 0 };

		TRY(read_one(inputs[i].path, options, &one, &merge->sink));
		TRY(merge_add_totals(merge, &one));
	}
	return NULL;
}

struct error *input_read(const char *const *paths, size_t count, const struct read_options *options,
			 struct recording *recording, struct sink *sink)
{
	if (count == 1)
		return read_one(paths[0], options, recording, sink);

	AUTO_FREE struct input *inputs = xcalloc(count, sizeof(*inputs));
	AUTO_RELEASE(merge) struct merge merge;

	merge_init(&merge, recording, sink);
	for (size_t i = 0; i < count; i++)
		inputs[i] = (struct input){ .path = paths[i], .position = i };

	struct error *error = read_several(inputs, count, options, &merge);

	for (size_t i = 0; i < count; i++)
		recording_release(&inputs[i].preview);
	return error;
}
