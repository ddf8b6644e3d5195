#include "tests/fuzz/harness.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/vec.h"

/* libtraceevent leaks what it has built of a malformed format. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent";
}

void run_command(command_fn *command, const char *const *arguments)
{
	AUTO_VEC VEC(const char *) argv = { 0 };
	AUTO_CLOSE int saved = dup(STDOUT_FILENO), null = open("/dev/null", O_WRONLY);
	int status = 0;

	vec_push(&argv, "trc");
	do
		vec_push(&argv, *arguments);
	while (*arguments++);
	log_level = LOG_LEVEL_ERROR;
	dup2(null, STDOUT_FILENO);
	error_free(command((int)argv.count - 1, (char **)argv.items, &status));
	fflush(stdout);
	dup2(saved, STDOUT_FILENO);
}

static const struct {
	command_fn *command;
	const char *options[2];
} readers[] = {
	{ cmd_script, { NULL } },
	{ cmd_script, { "--json" } },
	{ cmd_script, { "-F+srcline,+misc,+trace" } },
	{ cmd_script, { "--filter=stack has sym(\"*a*\") || comm ~ \"*\"" } },
	{ cmd_report, { NULL } },
	{ cmd_report, { "--stat" } },
	{ cmd_report, { "--header-only" } },
	{ cmd_report, { "--tree", "--time=10%-90%" } },
	{ cmd_report, { "--mem" } },
	{ cmd_report, { "--runq" } },
	{ cmd_report, { "--json", "--fold-pct=1" } },
	{ cmd_import, { "-o-" } },
	{ cmd_export, { "-ffolded", "-o-" } },
	{ cmd_export, { "-fhtml", "-o-" } },
	{ cmd_export, { "-fpprof", "-o-" } },
	{ cmd_export, { "-ffirefox", "-o-" } },
	{ cmd_export, { "-fspeedscope", "-o-" } },
	{ cmd_export, { "-fperfview", "-o-" } },
	{ cmd_export, { "-fperf", "-o-" } },
};

void read_as_input(const void *data, size_t size)
{
	size_t choice = hash_bytes(data, size) % ARRAY_SIZE(readers);
	const char *const *options = readers[choice].options;
	const char *symfs = TESTS_DIR "/traces";
	AUTO_CLOSE int fd = memfd_create("input", 0);
	AUTO_FREE char *input = xasprintf("--input=/proc/self/fd/%d", fd);

	if (!fd_write_all(fd, data, size))
		abort();
	/* The paths in the input must lead to none of this machine's files. */
	run_command(readers[choice].command,
		    (const char *[]){ input, "--symfs", symfs, options[0], options[1], NULL });
}
