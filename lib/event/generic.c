#include "lib/event/generic.h"

#include <stdio.h>
#include <strings.h>

#define HARDWARE(id) EVENT_PERF, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, NULL
#define SOFTWARE(id) EVENT_PERF, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct generic_event named_events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time on a CPU, by a timer" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "Time on a CPU, by the task's clock" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "All page faults" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Faults that needed no I/O" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Faults that waited for I/O" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "A thread leaves a CPU" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "A thread changes CPU" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "A CPU changes cgroup" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that trap" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions that trap" },
	{ "dummy", NULL, SOFTWARE(DUMMY), "Never happens" },
	{ "mem-faults", NULL, EVENT_MEM_FAULTS, 0, 0, "User page faults as memory accesses" },
	{ "off-cpu", NULL, EVENT_OFF_CPU, 0, 0, "Each time a thread was blocked" },
	{ "runq", NULL, EVENT_RUNQ, 0, 0, "Each time a thread waited for a CPU" },
};

/* A part of a cache event's name, by the kernel's number for it. The usual spelling is first. */
struct cache_word {
	const char *spellings[5];
	u8 operations; /* that a cache has */
};

#define LOAD BIT(PERF_COUNT_HW_CACHE_OP_READ)
#define STORE BIT(PERF_COUNT_HW_CACHE_OP_WRITE)
#define PREFETCH BIT(PERF_COUNT_HW_CACHE_OP_PREFETCH)

static const struct cache_word caches[] = {
	{ { "L1-dcache", "l1-d", "l1d", "L1-data" }, LOAD | STORE | PREFETCH },
	{ { "L1-icache", "l1-i", "l1i", "L1-instruction" }, LOAD | PREFETCH },
	{ { "LLC" }, LOAD | STORE | PREFETCH },
	{ { "dTLB", "d-tlb", "Data-TLB" }, LOAD | STORE | PREFETCH },
	{ { "iTLB", "i-tlb", "Instruction-TLB" }, LOAD },
	{ { "branch", "bpu", "btb", "bpc" }, LOAD },
	{ { "node" }, LOAD | STORE | PREFETCH },
};

static const struct cache_word operations[] = {
	{ .spellings = { "load", "loads", "read" } },
	{ .spellings = { "store", "stores", "write" } },
	{ .spellings = { "prefetch", "prefetches", "speculative-read", "speculative-load" } },
};

static const struct cache_word results[] = {
	{ .spellings = { "refs", "reference", "ops", "access" } },
	{ .spellings = { "misses", "miss" } },
};

static struct generic_event cache_event(u64 cache, u64 operation, u64 result)
{
	struct generic_event event = { .type = PERF_TYPE_HW_CACHE,
				       .config = cache | operation << 8 | result << 16 };

	snprintf(event.name, sizeof(event.name), "%s-%s%s", caches[cache].spellings[0],
		 operations[operation].spellings[!result], result ? "-misses" : "");
	return event;
}

void generic_events(generic_event_vec *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(named_events); i++)
		vec_push(out, named_events[i]);
	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++)
		for (size_t operation = 0; operation < ARRAY_SIZE(operations); operation++)
			for (size_t result = 0; result < ARRAY_SIZE(results); result++)
				if (caches[cache].operations & BIT(operation))
					vec_push(out, cache_event(cache, operation, result));
}

/* Steps over one of the words and the hyphen after it, and returns its number, or -1. */
static int take_word(const char **text, const struct cache_word *words, int count)
{
	for (int i = 0; i < count; i++) {
		for (const char *const *word = words[i].spellings; *word; word++) {
			size_t length = strlen(*word);

			if (strncasecmp(*text, *word, length) != 0)
				continue;

			const char *rest = *text + length;

			if (!rest[0] || (rest[0] == '-' && rest[1])) {
				*text = rest + !!rest[0];
				return i;
			}
		}
	}
	return -1;
}

static bool find_cache_event(const char *name, struct generic_event *out)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches));
	int operation = take_word(&name, operations, ARRAY_SIZE(operations));
	int result = take_word(&name, results, ARRAY_SIZE(results));

	operation = MAX(operation, 0);
	if (cache < 0 || *name || !(caches[cache].operations & BIT(operation)))
		return false;
	*out = cache_event(cache, operation, MAX(result, 0));
	return true;
}

bool generic_event_find(const char *name, struct generic_event *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(named_events); i++) {
		*out = named_events[i];
		if (strcasecmp(name, out->name) == 0)
			return true;
		if (out->alias && strcasecmp(name, out->alias) == 0) {
			snprintf(out->name, sizeof(out->name), "%s", out->alias);
			return true;
		}
	}
	return find_cache_event(name, out);
}
