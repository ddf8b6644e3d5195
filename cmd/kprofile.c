#include <fcntl.h>
#include <unistd.h>

#include "bpf/kprofile.h"
#include "cmd/commands.h"
#include "cmd/target_options.h"
#include "format/readprofile.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"
#include "lib/capture/workload.h"
#include "lib/symbol/kallsyms.h"

enum { KEY_SCHEDULE = 256, KEY_FROM };
/* The default is out of step with the kernel's own tick. */
enum { DEFAULT_FREQUENCY = 997, MAX_FREQUENCY = 20000 };

#define MAX_PROFILE_SIZE GIB

struct kprofile_options {
	bool schedule;
	u64 frequency;
	const char *from, *map;
	struct target_options what;
};

static const struct argp_option option_table[] = {
	{ "schedule", KEY_SCHEDULE, NULL, 0, "Count calls of the scheduler by calling function",
	  0 },
	{ "freq", 'F', "HZ", 0, "Ticks a second (default 997)", 0 },
	{ "from", KEY_FROM, "FILE", 0, "Read /proc/profile or a copy of it instead", 0 },
	{ "map", 'm', "FILE", 0, "With --from: that kernel's System.map or /proc/kallsyms", 0 },
	{ "kallsyms", 0, NULL, OPTION_ALIAS, NULL, 0 },
	{ 0 },
};

static struct error *handle_option(void *state, int key, char *arg)
{
	struct kprofile_options *options = state;

	if (key == 'F')
		return parse_number(arg, 1, MAX_FREQUENCY, &options->frequency);
	if (key == KEY_SCHEDULE)
		options->schedule = true;
	else
		*(key == KEY_FROM ? &options->from : &options->map) = arg;
	return NULL;
}

static struct error *parse_arguments(struct kprofile_options *options, int argc, char **argv)
{
	static const struct usage usage = {
		.operands = "[--] [CMD...]",
		.summary =
			"Count timer ticks by kernel function, and print them as readprofile does.",
		.stop_at_operand = true,
	};
	struct option_group groups[] = { { NULL, option_table, handle_option, options },
					 target_option_group(&options->what) };
	const struct target *target = &options->what.target;
	int first;

	TRY(options_parse(&usage, groups, ARRAY_SIZE(groups), argc, argv, &first));
	if (options->schedule && options->frequency)
		return error_usage("--schedule counts every call, so it takes no -F");
	if (options->map && !options->from)
		return error_usage("--map goes with --from");
	TRY(target_options_finish(&options->what, argv + first));
	if (options->from &&
	    (options->schedule || options->frequency || target->command ||
	     target->scope != TARGET_SYSTEM || target->cpus.count || options->what.duration_ns))
		return error_usage(
			"--from reads what the kernel has counted, so it takes only --map");
	return NULL;
}

static struct error *open_symbols(struct tick_table *table, const char *map)
{
	const char *path = map ?: KALLSYMS_PATH;

	if (access(path, R_OK))
		return error_errno("cannot read %s", path);
	table->text_start = kallsyms_address(path, "_stext");

	u64 end = kallsyms_address(path, "_etext");

	if (!table->text_start || end <= table->text_start)
		return !map ? error_new("%s", KALLSYMS_HIDDEN) :
			      error_hint(
				      error_new("%s has no addresses for _stext and _etext", map),
				      "copy /proc/kallsyms as root; Debian's real System.map is in "
				      "the kernel's -dbg package");
	table->text_size = end - table->text_start;
	table->symbols = map ? kernel_symbols_recorded(&(struct search_options){ .kallsyms = map },
						       NULL, "_stext", table->text_start) :
			       kernel_symbols_live();
	return NULL;
}

static struct error *read_saved(const struct kprofile_options *options, struct tick_table *table)
{
	const char *path = options->from;
	AUTO_CLOSE int fd =
		strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	AUTO_RELEASE(buf) struct buf profile = { 0 };

	if (fd < 0 || !fd_read_all(fd, &profile, MAX_PROFILE_SIZE))
		return error_errno("cannot read %s", path);
	TRY(open_symbols(table, options->map));
	TRY(error_wrap(tick_table_add_profile(table, cursor_over(profile.data, profile.size)),
		       "cannot use %s", path));
	tick_table_take_last_aliases(table, options->map ?: KALLSYMS_PATH);
	return NULL;
}

static void add_count(void *table, u64 addr, u64 count)
{
	tick_table_add(table, addr, count);
}

static struct error *measure(struct kprofile_options *options, struct tick_table *table,
			     int *status)
{
	struct target *target = &options->what.target;
	u64 duration_ns = options->what.duration_ns;
	AUTO(workload) struct workload *workload = NULL;
	AUTO(kprofile) struct kprofile *kprofile = NULL;

	TRY(workload_new(target, &workload));
	TRY(kprofile_new(target,
			 options->schedule  ? 0 :
			 options->frequency ?:
					      DEFAULT_FREQUENCY,
			 &kprofile));
	TRY(open_symbols(table, NULL));
	TRY(workload_fork(workload));
	TRY(kprofile_start(kprofile));
	TRY(workload_start(workload));
	if (!target->command && !duration_ns)
		log_info("counting until Ctrl-C");

	u64 deadline_ns = duration_ns ? now_ns() + duration_ns : UINT64_MAX;

	while (workload_wait(workload, deadline_ns) == WORKLOAD_USR2)
		continue;
	TRY(kprofile_finish(kprofile, table->symbols, add_count, table));
	*status = workload_finish(workload);
	return NULL;
}

static struct error *run(struct kprofile_options *options, int argc, char **argv, int *status)
{
	AUTO_RELEASE(tick_table) struct tick_table table = { 0 };
	AUTO_RELEASE(out) struct out out = OUT_STDOUT;

	TRY(parse_arguments(options, argc, argv));
	TRY(options->from ? read_saved(options, &table) : measure(options, &table, status));
	tick_table_print(&table, &out.buf);
	return out_flush(&out);
}

struct error *cmd_kprofile(int argc, char **argv, int *status)
{
	struct kprofile_options options = { 0 };
	struct error *error = run(&options, argc, argv, status);

	target_release(&options.what.target);
	return error;
}
