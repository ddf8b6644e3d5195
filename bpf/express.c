#include "bpf/express.h"

#include <sys/utsname.h>

#include "bpf/express_abi.h"
#include "bpf/express.skel.h"
#include "bpf/loader.h"
#include "lib/capture/pid_namespace.h"
#include "lib/model/batch.h"

#define OWN_FIELDS                                                                      \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)
/* What a filter finds without the kernel having gathered it. */
#define FREE_COLUMNS (COLUMNS_ALWAYS | BIT(COL_CPU) | BIT(COL_ADDR) | BIT(COL_DATA))
/* What the kernel says of a software event. */
#define NO_DATA_SRC                                                                                \
	(PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) | \
	 PERF_MEM_S(TLB, NA) | PERF_MEM_S(LVLNUM, NA))
/* Far above the kernel's own ids, which count from 1. */
#define FIRST_ID BIT(62)

enum { RING_BYTES = 4 * MIB, ALL_RINGS_BYTES = 512 * MIB };

struct express {
	struct express_bpf *bpf;
	struct mapped_array states, words;
	struct ring *rings;
	int cpu_count;
};

/* Before Linux 6.3 a program finds garbage in place of an address of 0, which no probe can show. */
static bool has_whole_addresses(void)
{
	struct utsname names;

	return uname(&names) == 0 && strverscmp(names.release, "6.3") >= 0;
}

bool express_suits(const struct sampler *sampler, u64 columns)
{
	const struct perf_event_attr *attr = &sampler->attr;
	bool faults = attr->type == PERF_TYPE_SOFTWARE &&
		      (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
		       attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		       attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);

	return faults && !attr->freq && !(attr->sample_type & ~(u64)OWN_FIELDS) &&
	       !(columns & ~FREE_COLUMNS) && in_initial_pid_namespace() && has_whole_addresses();
}

static struct error *load(struct express *express, const struct express_config *config)
{
	loader_init();
	express->bpf = express_bpf__open();
	if (!express->bpf ||
	    bpf_map__set_max_entries(express->bpf->maps.states, express->cpu_count) ||
	    bpf_map__set_max_entries(express->bpf->maps.words,
				     express->cpu_count * config->ring_words))
		return error_errno("cannot open the BPF program for page faults");
	express->bpf->rodata->config = *config;
	TRY(loader_load(express->bpf->skeleton, "page faults"));
	TRY(mapped_array_open(&express->states, express->bpf->maps.states));
	return mapped_array_open(&express->words, express->bpf->maps.words);
}

struct error *express_new(struct sampler *sampler, size_t ring_bytes, struct express **out)
{
	AUTO(express) struct express *express = NEW(struct express);
	u64 fields = sampler->attr.sample_type;
	size_t size = ring_bytes ?: RING_BYTES;

	express->cpu_count = cpus_possible();
	while (!ring_bytes && size * express->cpu_count > ALL_RINGS_BYTES)
		size /= 2;
	if (size * express->cpu_count > ALL_RINGS_BYTES)
		return error_new("the rings are too large for a BPF map");

	struct express_config config = { .first_id = FIRST_ID + (u64)sampler->event * MAX_CPUS,
					 .data_src =
						 fields & PERF_SAMPLE_DATA_SRC ? NO_DATA_SRC : 0,
					 .ring_words = size / sizeof(u64),
					 .with_addr = !!(fields & PERF_SAMPLE_ADDR) };

	TRY(load(express, &config));
	express->rings = xcalloc(express->cpu_count, sizeof(*express->rings));
	for (int cpu = 0; cpu < express->cpu_count; cpu++) {
		struct express_state *state = (struct express_state *)express->states.items + cpu;

		express->rings[cpu] =
			(struct ring){ .head = &state->head,
				       .tail = &state->tail,
				       .data = (char *)express->words.items + cpu * size,
				       .size = size,
				       .fd = -1 };
	}
	sampler->program = bpf_program__fd(express->bpf->progs.write_sample);
	sampler->own_rings = express->rings;
	sampler->first_own_id = config.first_id;
	*out = MOVE(express);
	return NULL;
}

void express_free(struct express *express)
{
	if (!express)
		return;
	mapped_array_release(&express->states);
	mapped_array_release(&express->words);
	express_bpf__destroy(express->bpf);
	free(express->rings);
	free(express);
}

u64 express_lost(const struct express *express)
{
	const struct express_state *states = express->states.items;
	u64 lost = 0;

	for (int cpu = 0; cpu < express->cpu_count; cpu++)
		lost += __atomic_load_n(&states[cpu].lost, __ATOMIC_RELAXED);
	return lost;
}
