/*
 * Finds and follows the perf map and the jitdump of one process. The process writes them, so they
 * are not trusted: only a regular file with one name, of the process's user or root, is read.
 */
#pragma once

#include <sys/types.h>

#include "lib/symbol/jit_formats.h"

struct followed {
	int fd; /* -1 until it is found */
	ino_t inode;
	u64 offset; /* of what has not been parsed */
	u64 size, modified_ns; /* when it was last read */
	u64 tail_hash; /* of the bytes just before `offset` */
	struct jit_code code;
};

struct jit_files {
	const struct search_options *options; /* NULL while the process is on this machine now */
	s32 pid;
	u64 born_ns; /* a map last written before this is another process's */
	u64 polled_ns;
	int tmp; /* the process's own /tmp, which this keeps alive after its container is gone */
	s32 inner_pid;
	uid_t uid;
	const char *refusal; /* why a file that is there was not read */
	struct followed map, dump;
	struct jitdump_state dump_state;
};

/* `first_seen_ns` is a time at which the process existed. See jit_code for `changes`. */
struct jit_files *jit_files_new(const struct search_options *options, s32 pid, u64 first_seen_ns,
				u64_vec *changes);
void jit_files_free(struct jit_files *files);

/* A runtime announces its jitdump by mapping it. */
void jit_files_open_dump(struct jit_files *files, const struct mapped_file *mapped);
void jit_files_poll(struct jit_files *files);
/* Forgets all code: the process has run exec, or another has its pid. */
void jit_files_restart(struct jit_files *files, u64 time_ns, bool keep_dump);
const struct jit_function *jit_files_find(const struct jit_files *files, u64 addr, u64 time_ns);
