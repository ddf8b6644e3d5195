#include "cmd/display.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/log.h"

enum { OPT_JSON = 256, OPT_NO_PAGER, USUAL_WIDTH = 80 };

static const struct argp_option options[] = {
	{ "json", OPT_JSON, NULL, 0, "Print JSON", 0 },
	{ "field-separator", 't', "SEP", 0, "Put SEP between columns, and no padding", 0 },
	{ "no-pager", OPT_NO_PAGER, NULL, 0, "Print straight to the terminal", 0 },
	{ 0 },
};

static struct error *handle(void *state, int key, char *arg)
{
	struct display *display = state;

	if (key == OPT_JSON)
		display->layout.json = true;
	else if (key == OPT_NO_PAGER)
		display->no_pager = true;
	else if (!*arg)
		return error_usage("the separator is empty");
	else
		display->layout.separator = strcmp(arg, "\\t") == 0 ? "\t" : arg;
	return NULL;
}

struct option_group display_options(struct display *display)
{
	return (struct option_group){ "Output:", options, handle, display };
}

/* Without a pager that starts, the output goes straight to the terminal. */
static void start_pager(struct display *display)
{
	char *command = getenv("TRC_PAGER") ?: getenv("PAGER");
	char *chosen[] = { "/bin/sh", "-c", command, NULL }, *usual[] = { "less", NULL };
	char **argv = command ? chosen : usual;
	posix_spawn_file_actions_t actions;
	int ends[2];

	if ((command && !*command) || pipe2(ends, O_CLOEXEC) != 0)
		return;
	/* Leave at once if it all fits, pass colours on, and leave the text on the screen. */
	setenv("LESS", "FRX", false);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	if (posix_spawnp(&display->pager, argv[0], &actions, NULL, argv, environ) == 0) {
		display->layout.out.fd = MOVE_FD(ends[1]);
		/*
		 * Ctrl-C is the pager's, which would be left fighting the shell for the terminal.
		 */
		signal(SIGINT, SIG_IGN);
	} else {
		display->pager = 0;
	}
	posix_spawn_file_actions_destroy(&actions);
	close_cleanup(&ends[0]);
	close_cleanup(&ends[1]);
}

void display_open(struct display *display)
{
	struct layout *layout = &display->layout;
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
	bool dumb = terminal && strcmp(terminal, "dumb") == 0;
	struct winsize size = { 0 };

	layout->quiet = log_level == LOG_LEVEL_WARN;
	if (!isatty(STDOUT_FILENO))
		return;
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	if (!layout->json && !layout->separator) {
		layout->width = size.ws_col ? size.ws_col : USUAL_WIDTH;
		layout->colour = !dumb && !(no_colour && *no_colour);
	}
	if (!display->no_pager && !dumb)
		start_pager(display);
}

void display_release(struct display *display)
{
	if (display->pager) {
		close(display->layout.out.fd);
		waitpid(display->pager, NULL, 0);
	}
	layout_release(&display->layout);
}
