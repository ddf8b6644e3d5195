/*
 * What the fuzz targets share. They run whole commands where they can, to reach what users reach.
 */
#pragma once

#include "cmd/commands.h"
#include "lib/base/map.h"

#define SAMPLE_TRACE (TESTS_DIR "/traces/version-1.trc")

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* Runs a command with these arguments, which end with NULL. Discards its output and its error. */
void run_command(command_fn *command, const char *const *arguments);
/* Runs one of the reading commands, chosen by the bytes, on a file that holds them. */
void read_as_input(const void *data, size_t size);
