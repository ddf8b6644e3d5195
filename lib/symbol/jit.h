/*
 * Names of generated code, from the perf maps and jitdump files that runtimes write. Processes are
 * known by their pids in trc's namespace. One thread at a time.
 */
#pragma once

#include "lib/symbol/search.h"

struct jits;

/* `live`: the processes are running on this machine, and their files are still growing. */
struct jits *jits_new(bool live, const struct search_options *options);
void jits_free(struct jits *jits);

/* Takes every executable mapping as soon as it is seen, ahead of time order. */
void jits_note_mapping(struct jits *jits, const struct mapped_file *mapped);
/* Reads what the runtimes have written since the last call. */
void jits_poll(struct jits *jits);
/*
 * Moves on to the time of the next sample; cheap. The result changes whenever an address that had
 * a name gets another.
 */
u64 jits_advance(struct jits *jits, u64 time_ns);
/* The code at `addr` at a time no later than the last jits_advance(). */
bool jits_find(struct jits *jits, s32 pid, u64 addr, u64 time_ns, struct found_symbol *found);
/* The flag that would make this process's runtime name its code; or NULL. */
const char *jits_advice(struct jits *jits, s32 pid);
/* The process ended or ran exec at this time, and no more will be asked about it. */
void jits_forget(struct jits *jits, s32 pid, u64 time_ns);
