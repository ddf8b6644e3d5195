/* The subcommands. argv[0] is "trc NAME". *status is the exit status when there is no error. */
#pragma once

#include "lib/base/error.h"

typedef struct error *command_fn(int argc, char **argv, int *status);

command_fn cmd_record, cmd_report, cmd_script, cmd_export, cmd_diff, cmd_import, cmd_filter,
	cmd_list, cmd_runqlat, cmd_kprofile;
