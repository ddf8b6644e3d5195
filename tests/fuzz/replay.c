/* Gives a fuzz target each file of a directory. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>

#include "lib/base/file.h"
#include "tests/fuzz/harness.h"

int main(int argc, char **argv)
{
	AUTO_FREE char *pattern = xasprintf("%s/*", argv[argc - 1]);
	glob_t found;

	if (glob(pattern, 0, NULL, &found) != 0) {
		fprintf(stderr, "no inputs match %s\n", pattern);
		return 1;
	}
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_CLOSE int fd = open(found.gl_pathv[i], O_RDONLY);
		AUTO_RELEASE(buf) struct buf bytes = { 0 };

		fprintf(stderr, "%s\n", found.gl_pathv[i]);
		if (!fd_read_all(fd, &bytes, MIB))
			abort();

		/* An exact allocation lets the sanitizer see a read past the end. */
		AUTO_FREE u8 *exact = xmemdup(bytes.data, bytes.size);

		LLVMFuzzerTestOneInput(exact, bytes.size);
	}
	globfree(&found);
	return 0;
}
