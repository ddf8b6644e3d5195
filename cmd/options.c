#include "cmd/options.h"

#include <errno.h>

#include "lib/base/log.h"

struct parse {
	const struct usage *usage;
	struct group_parse *groups;
	size_t group_count;
	int first_operand;
	struct error *error;
};

struct group_parse {
	const struct option_group *group;
	struct argp argp;
	struct parse *parse;
};

static const struct argp_option common_options[] = {
	{ "quiet", 'q', NULL, 0, "Print only warnings and errors on stderr", -1 },
	{ "verbose", 'v', NULL, 0, "Say more about what is being done", -1 },
	{ "help", 'h', NULL, 0, "Print this help", -1 },
	{ 0 },
};

static const struct argp_option *find_option(const struct argp_option *option, int key)
{
	for (; option->key || option->name || option->doc; option++) {
		if (key && option->key == key)
			return option;
	}
	return NULL;
}

static error_t parse_group(int key, char *arg, struct argp_state *state)
{
	const struct group_parse *input = state->input;

	/* argp's own keys can come before the input is set. */
	if (!input)
		return ARGP_ERR_UNKNOWN;

	const struct argp_option *option = find_option(input->group->options, key);

	if (!option)
		return ARGP_ERR_UNKNOWN;

	struct error *error = input->group->handle(input->group->state, key, arg);

	if (!error)
		return 0;
	input->parse->error = option->name ? error_wrap(error, "--%s", option->name) :
					     error_wrap(error, "-%c", key);
	return EINVAL;
}

static error_t parse_common(int key, UNUSED char *arg, struct argp_state *state)
{
	struct parse *parse = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		for (size_t i = 0; i < parse->group_count; i++)
			state->child_inputs[i] = &parse->groups[i];
		return 0;
	case ARGP_KEY_ARGS:
		parse->first_operand = state->next;
		return 0;
	case 'q':
		log_level = LOG_LEVEL_WARN;
		return 0;
	case 'v':
		log_level = LOG_LEVEL_DEBUG;
		return 0;
	case 'h':
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

struct error *options_parse(const struct usage *usage, const struct option_group *groups,
			    size_t group_count, int argc, char **argv, int *first_operand)
{
	AUTO_FREE struct group_parse *inputs = xcalloc(group_count, sizeof(*inputs));
	AUTO_FREE struct argp_child *children = xcalloc(group_count + 1, sizeof(*children));
	struct parse parse = { usage, inputs, group_count, argc, NULL };
	struct argp argp = { .options = common_options,
			     .parser = parse_common,
			     .args_doc = usage->operands,
			     .doc = usage->summary,
			     .children = children };

	for (size_t i = 0; i < group_count; i++) {
		inputs[i].group = &groups[i];
		inputs[i].argp =
			(struct argp){ .options = groups[i].options, .parser = parse_group };
		inputs[i].parse = &parse;
		children[i] =
			(struct argp_child){ &inputs[i].argp, 0, groups[i].header, (int)i + 1 };
	}
	argp_err_exit_status = 2;
	argp_parse(&argp, argc, argv, usage->stop_at_operand ? ARGP_IN_ORDER : 0, NULL, &parse);
	if (parse.error)
		return parse.error;
	if (!usage->operands && parse.first_operand < argc)
		return error_usage("unexpected argument '%s'; '%s --help' lists the options",
				   argv[parse.first_operand], argv[0]);
	if (first_operand)
		*first_operand = parse.first_operand;
	return NULL;
}
