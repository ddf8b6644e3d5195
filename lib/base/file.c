#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define TEXT_FILE_LIMIT (256 * MIB)

bool fd_read_all(int fd, struct buf *out, size_t limit)
{
	for (size_t start = out->size; out->size - start <= limit;) {
		char *room = buf_reserve(out, 4 * KIB);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, room, out->capacity - out->size));

		if (got <= 0)
			return got == 0;
		out->size += got;
	}
	errno = EFBIG;
	return false;
}

bool fd_write_all(int fd, const void *data, size_t size)
{
	for (const char *at = data; size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, at, size));

		if (written < 0)
			return false;
		at += written;
		size -= written;
	}
	return true;
}

char *file_read_text(const char *path_format, ...)
{
	AUTO_FREE char *path = FORMAT_ARGS(path_format);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_RELEASE(buf) struct buf text = { 0 };

	if (fd < 0 || !fd_read_all(fd, &text, TEXT_FILE_LIMIT))
		return NULL;
	if (text.size && text.data[text.size - 1] == '\n')
		text.size--;
	return buf_take(&text);
}

s64 file_read_number(s64 fallback, const char *path_format, ...)
{
	AUTO_FREE char *path = FORMAT_ARGS(path_format);
	AUTO_FREE char *text = file_read_text("%s", path);
	char *end;

	if (!text)
		return fallback;

	s64 value = strtoll(text, &end, starts_with(text, "0x") ? 16 : 10);

	return end == text ? fallback : value;
}

const char *path_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

struct error *out_flush(struct out *out)
{
	bool written = fd_write_all(out->fd, out->buf.data, out->buf.size);

	out->buf.size = 0;
	return written ? NULL : error_errno("cannot write %s", out->name);
}

void out_release(struct out *out)
{
	buf_release(&out->buf);
}
