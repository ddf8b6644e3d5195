#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "cmd/commands.h"
#include "format/trace/writer.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

static const struct command {
	const char *name;
	command_fn *run;
	const char *summary;
} commands[] = {
	{ "record", cmd_record, "Sample events into a trace" },
	{ "report", cmd_report, "Sum a trace into tables and call trees" },
	{ "script", cmd_script, "Print a trace's samples" },
	{ "export", cmd_export, "Write a flame graph page, or a file for another viewer" },
	{ "diff", cmd_diff, "Show what grew and what shrank between two traces" },
	{ "import", cmd_import, "Convert a perf.data into a trace" },
	{ "filter", cmd_filter, "Explain a filter expression and list its BPF code" },
	{ "list", cmd_list, "List the events of this machine, or the probes of a program" },
	{ "runqlat", cmd_runqlat, "Show how long runnable threads wait for a CPU" },
	{ "kprofile", cmd_kprofile, "Count ticks by kernel function" },
};

static void print_usage(FILE *to)
{
	fputs("Usage: trc COMMAND [OPTION...]\n\n", to);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(to, "  %-10s%s\n", commands[i].name, commands[i].summary);
	fputs("\n'trc COMMAND --help' lists a command's options; 'man trc' is the manual.\n", to);
}

static struct error *run_command(int argc, char **argv, int *status)
{
	struct nearest nearest = { .word = argv[0] };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[0], commands[i].name) == 0) {
			AUTO_FREE char *title = xasprintf("trc %s", argv[0]);
			/* Leaves the process's own argv as it was typed. */
			AUTO_FREE char **args = xmemdup(argv, (argc + 1) * sizeof(*argv));

			args[0] = title;
			return commands[i].run(argc, args, status);
		}
		nearest_offer(&nearest, commands[i].name);
	}
	if (nearest.best)
		return error_usage("no command '%s'; did you mean '%s'?", argv[0], nearest.best);
	return error_usage("no command '%s'; 'trc --help' lists them", argv[0]);
}

static bool is_any(const char *word, const char *first, const char *second, const char *third)
{
	return strcmp(word, first) == 0 || strcmp(word, second) == 0 || strcmp(word, third) == 0;
}

static struct error *run(int argc, char **argv, int *status)
{
	if (!argc) {
		print_usage(stderr);
		*status = 2;
	} else if (is_any(argv[0], "--version", "-V", "version")) {
		printf("trc %s (trace format %d)\n", TRC_VERSION, TRACE_VERSION);
	} else if (!is_any(argv[0], "--help", "-h", "help")) {
		TRY(run_command(argc, argv, status));
	} else if (argc > 1) {
		TRY(run_command(2, (char *[]){ argv[1], "--help", NULL }, status));
	} else {
		print_usage(stdout);
	}
	return fflush(stdout) == 0 ? NULL : error_errno("cannot write standard output");
}

static void do_nothing(UNUSED int signal)
{
}

int main(int argc, char **argv)
{
	int status = 0;

	/* Failed writes become errors. Unlike SIG_IGN, a handler does not pass to a workload. */
	signal(SIGPIPE, do_nothing);
	signal(SIGXFSZ, do_nothing);

	AUTO(error) struct error *error = run(argc - 1, argv + 1, &status);

	if (!error || error->errnum == EPIPE)
		return status;
	log_at(LOG_LEVEL_ERROR, "%s", error->message);
	return error->kind == ERROR_USAGE ? 2 : 1;
}
