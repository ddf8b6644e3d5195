#include "cmd/target_options.h"

#include "lib/base/parse.h"
#include "lib/base/text.h"

enum { KEY_DURATION = 256 };

static const struct argp_option target_option_table[] = {
	{ "all-cpus", 'a', NULL, 0, "The whole system (the default without CMD)", 0 },
	{ "pid", 'p', "PID,...", 0, "These running processes", 0 },
	{ "tid", 't', "TID,...", 0, "These running threads", 0 },
	{ "cpu", 'C', "LIST", 0, "Only these CPUs, such as 0,2-3", 0 },
	{ "cgroup", 'G', "NAME,...", 0, "The tasks in these cgroups", 0 },
	{ "no-inherit", 'i', NULL, 0, "Leave out new threads and child processes", 0 },
	{ "duration", KEY_DURATION, "SECONDS", 0, "Stop after this long, such as 10, 500ms or 2h",
	  0 },
	{ 0 },
};

/* Takes what $(pgrep NAME) and $(pidof NAME) give, too. */
static struct error *add_tasks(const char *text, int_vec *tasks)
{
	AUTO_FREE char *copy = xstrdup(text);
	size_t before = tasks->count;

	for (char *rest = copy, *word; (word = strsep(&rest, ", \t\r\n"));) {
		u64 id;

		if (!*word)
			continue;
		TRY(parse_number(word, 1, MAX_PID, &id));
		vec_push(tasks, (int)id);
	}
	return tasks->count > before ? NULL : error_usage("the list is empty");
}

static struct error *add_cgroups(const char *text, struct target *target)
{
	AUTO_FREE char *copy = xstrdup(text);

	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		name = text_trim(name);
		if (!*name)
			return error_usage("a name is empty; the root cgroup is /");
		TRY(target_add_cgroup(target, name));
	}
	return NULL;
}

static struct error *handle_target_option(void *state, int key, char *arg)
{
	struct target_options *options = state;
	struct target *target = &options->target;

	switch (key) {
	case 'a':
		target->system = true;
		return NULL;
	case 'p':
		return add_tasks(arg, &target->pids);
	case 't':
		return add_tasks(arg, &target->tids);
	case 'C':
		return parse_int_list(arg, MAX_CPUS - 1, &target->cpus);
	case 'G':
		return add_cgroups(arg, target);
	case 'i':
		target->no_inherit = true;
		return NULL;
	default:
		TRY(parse_duration(arg, NS_PER_SEC, &options->duration_ns));
		return options->duration_ns ? NULL : error_usage("it must be more than 0");
	}
}

struct option_group target_option_group(struct target_options *options)
{
	return (struct option_group){ "What to trace:", target_option_table, handle_target_option,
				      options };
}

struct error *target_options_finish(struct target_options *options, char **command)
{
	options->target.command = *command ? command : NULL;
	return target_resolve(&options->target);
}
