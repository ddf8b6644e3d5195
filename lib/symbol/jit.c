#include "lib/symbol/jit.h"

#include <fnmatch.h>

#include "lib/base/file.h"
#include "lib/symbol/jit_files.h"
#include "lib/symbol/regular.h"

/* An address without a name makes its process's files be read again, but not more often. */
#define RETRY_NS NS_PER_MS

/* A runtime is known by the start of the name of a file that it maps. */
static const struct runtime {
	const char *files[3];
	const char *advice;
} runtimes[] = {
	{ { "libjvm.so" },
	  "Java did not name this code; run it with -XX:+UnlockDiagnosticVMOptions "
	  "-XX:+DumpPerfMapAtExit, or run 'jcmd PID Compiler.perfmap' before the recording ends" },
	{ { "libcoreclr.so" },
	  ".NET did not name this code; run it with DOTNET_PerfMapEnabled=1 "
	  "DOTNET_PerfMapStubGranularity=2" },
	{ { "node", "libnode.so" },
	  "Node.js did not name this code; run it with --perf-basic-prof or --perf-prof" },
	{ { "deno" }, "Deno did not name this code; run it with --v8-flags=--perf-basic-prof" },
	{ { "chrome", "chromium", "electron" },
	  "V8 did not name this code; run it with --no-sandbox --js-flags=--perf-basic-prof" },
	{ { "beam.smp" }, "Erlang did not name this code; run it with +JPperf true" },
	{ { "libjulia" }, "Julia did not name this code; run it with ENABLE_JITPROFILING=1" },
	{ { "ruby", "libruby" }, "Ruby did not name this code; run it with --yjit-perf" },
	{ { "mono", "libmono" }, "Mono did not name this code; run it with --jitmap" },
	{ { "wasmtime" }, "Wasmtime did not name this code; run it with --profile=perfmap" },
};

struct process {
	u64 first_seen_ns, last_mapping_ns, dump_mapped_ns;
	const struct runtime *runtime;
	u64 runtime_mapped_ns;
	struct jit_files *files; /* NULL until it shows a sign of generating code */
};

DEFINE_MAP(process_map, s32, struct process, hash_u64, map_equal)

struct jits {
	bool live;
	struct search_options options;
	struct process_map processes;
	VEC(struct jit_files *) followed; /* those of the processes that have any */
	u64_vec changes; /* when names will change: latest first, for the first `sorted` */
	size_t sorted;
	u64 version;
};

struct jits *jits_new(bool live, const struct search_options *options)
{
	struct jits *jits = NEW(struct jits);

	jits->live = live;
	if (options)
		jits->options = *options;
	return jits;
}

void jits_free(struct jits *jits)
{
	if (!jits)
		return;
	vec_for_each(files, &jits->followed)
		jit_files_free(*files);
	vec_release(&jits->followed);
	process_map_release(&jits->processes);
	vec_release(&jits->changes);
	free(jits);
}

static struct process *process_at(struct jits *jits, s32 pid, u64 time_ns)
{
	u32 before = jits->processes.count;
	struct process *process = process_map_slot(&jits->processes, pid);

	if (jits->processes.count != before || time_ns < process->first_seen_ns)
		process->first_seen_ns = time_ns;
	return process;
}

static struct jit_files *files_of(struct jits *jits, s32 pid, struct process *process)
{
	if (!process->files) {
		process->files = jit_files_new(jits->live ? NULL : &jits->options, pid,
					       process->first_seen_ns, &jits->changes);
		vec_push(&jits->followed, process->files);
	}
	return process->files;
}

static void stop_following(struct jits *jits, struct jit_files *files)
{
	vec_for_each(place, &jits->followed) {
		if (*place == files) {
			*place = vec_last(&jits->followed);
			jits->followed.count--;
			break;
		}
	}
	jit_files_free(files);
}

static const struct runtime *runtime_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(runtimes[i].files) && runtimes[i].files[j]; j++) {
			if (starts_with(name, runtimes[i].files[j]))
				return &runtimes[i];
		}
	}
	return NULL;
}

void jits_note_mapping(struct jits *jits, const struct mapped_file *mapped)
{
	struct process *process = process_at(jits, mapped->pid, mapped->time_ns);
	const char *name = path_basename(mapped->path);
	const struct runtime *runtime = runtime_of(name);

	process->last_mapping_ns = MAX(process->last_mapping_ns, mapped->time_ns);
	if (runtime) {
		process->runtime = runtime;
		process->runtime_mapped_ns = mapped->time_ns;
	}
	if (starts_with(name, "jit-") && fnmatch("jit-[0-9]*.dump*", name, 0) == 0) {
		jit_files_open_dump(files_of(jits, mapped->pid, process), mapped);
		process->dump_mapped_ns = mapped->time_ns;
	} else if (jits->live &&
		   (mapping_is_anonymous(mapped) || starts_with(mapped->path, "/memfd:"))) {
		/* Its namespaces can be entered only while it lives. */
		files_of(jits, mapped->pid, process);
	}
}

void jits_poll(struct jits *jits)
{
	if (!jits->live)
		return;
	vec_for_each(files, &jits->followed)
		jit_files_poll(*files);
}

static int latest_first(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)b, *(const u64 *)a);
}

u64 jits_advance(struct jits *jits, u64 time_ns)
{
	u64_vec *changes = &jits->changes;

	if (likely(!changes->count))
		return jits->version;
	if (changes->count != jits->sorted)
		vec_sort(changes, latest_first);
	for (; changes->count && vec_last(changes) <= time_ns; changes->count--)
		jits->version++;
	jits->sorted = changes->count;
	return jits->version;
}

bool jits_find(struct jits *jits, s32 pid, u64 addr, u64 time_ns, struct found_symbol *found)
{
	struct jit_files *files = files_of(jits, pid, process_at(jits, pid, time_ns));

	if (!files->polled_ns || (jits->live && files->polled_ns < MIN(time_ns, now_ns())))
		jit_files_poll(files);

	const struct jit_function *function = jit_files_find(files, addr, time_ns);

	if (!function && jits->live && now_ns() - files->polled_ns > RETRY_NS) {
		jit_files_poll(files);
		function = jit_files_find(files, addr, time_ns);
	}
	if (function)
		*found = (struct found_symbol){ function->name, function->start, function->size };
	return function;
}

const char *jits_advice(struct jits *jits, s32 pid)
{
	const struct process *process = process_map_find(&jits->processes, pid);

	if (process && process->files && process->files->refusal)
		return process->files->refusal;
	return process && process->runtime ? process->runtime->advice : NULL;
}

void jits_forget(struct jits *jits, s32 pid, u64 time_ns)
{
	struct process *process = process_map_find(&jits->processes, pid);

	if (!process)
		return;
	if (process->last_mapping_ns <= time_ns) {
		if (process->files)
			stop_following(jits, process->files);
		process_map_remove(&jits->processes, pid);
		return;
	}
	/* Mappings come ahead of time order, so those of the next program may be here already. */
	process->first_seen_ns = time_ns;
	if (process->runtime_mapped_ns <= time_ns)
		process->runtime = NULL;
	if (process->files)
		jit_files_restart(process->files, time_ns, process->dump_mapped_ns > time_ns);
}
