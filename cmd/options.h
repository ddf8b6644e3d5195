/* Option parsing for every subcommand: argp, with errors as values, and -h, -q and -v. */
#pragma once

#include <argp.h>

#include "lib/base/error.h"

/* Options that belong together. Keys need to be distinct only within a group. */
struct option_group {
	const char *header; /* in --help; may be NULL */
	const struct argp_option *options;
	/* Called for each of the group's options. An error gets the option's name in front. */
	struct error *(*handle)(void *state, int key, char *arg);
	void *state;
};

struct usage {
	const char *operands; /* such as "[--] [CMD...]"; NULL refuses operands */
	const char *summary; /* text after a '\v' follows the options */
	bool stop_at_operand; /* what follows the first operand is a command's, not trc's */
};

/* Leaves the operands at argv[*first_operand] and after. `first_operand` may be NULL. */
struct error *options_parse(const struct usage *usage, const struct option_group *groups,
			    size_t group_count, int argc, char **argv, int *first_operand) MUST_USE;
