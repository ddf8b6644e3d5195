#include "bpf/runqlat.h"

#include "bpf/runqlat_abi.h"
#include "bpf/selection.h"

#include "bpf/runqlat.skel.h"

struct runqlat {
	struct runqlat_bpf *bpf;
	struct selection selection;
	struct links links;
	struct mapped_array rows;
	u32 cpu_rows, thread_rows;
};

struct error *runqlat_new(const struct target *target, u32 max_threads, struct runqlat **out)
{
	AUTO(runqlat) struct runqlat *runqlat = NEW(struct runqlat);

	loader_init();

	struct runqlat_bpf *bpf = runqlat->bpf = runqlat_bpf__open();

	if (!bpf)
		return error_errno("cannot open the BPF programs for runqlat");
	runqlat->selection = SELECTION_OF(bpf);
	TRY(selection_prepare(&runqlat->selection, target));

	/* The hash table stays at most half full. */
	while (runqlat->thread_rows < 2 * max_threads)
		runqlat->thread_rows = runqlat->thread_rows * 2 ?: 1;
	runqlat->cpu_rows = cpus_possible();
	bpf->rodata->cpu_rows = runqlat->cpu_rows;
	bpf->rodata->thread_rows = runqlat->thread_rows;
	bpf_map__set_max_entries(bpf->maps.rows, 2 * (runqlat->cpu_rows + runqlat->thread_rows));
	bpf_program__set_autoload(bpf->progs.runqlat_rename, max_threads);
	TRY(loader_load(bpf->skeleton, "runqlat"));
	TRY(mapped_array_open(&runqlat->rows, bpf->maps.rows));
	*out = MOVE(runqlat);
	return NULL;
}

void runqlat_free(struct runqlat *runqlat)
{
	links_release(&runqlat->links);
	selection_release(&runqlat->selection);
	mapped_array_release(&runqlat->rows);
	runqlat_bpf__destroy(runqlat->bpf);
	free(runqlat);
}

struct error *runqlat_start(struct runqlat *runqlat)
{
	TRY(selection_attach(&runqlat->selection));
	if (runqlat->thread_rows)
		TRY(links_attach(&runqlat->links, runqlat->bpf->progs.runqlat_rename));
	TRY(links_attach(&runqlat->links, runqlat->bpf->progs.runqlat_switch));
	selection_start(&runqlat->selection);
	return NULL;
}

static void drain_row(struct runqlat_row *row, struct latencies *latencies)
{
	struct latency *sum = &latencies->unlisted;

	if (row->key) {
		struct thread_latency *thread = latencies_row(latencies, row->key);

		thread->pid = row->pid;
		thread->tid = row->tid;
		memcpy(thread->comm, row->comm, sizeof(thread->comm) - 1);
		sum = &thread->latency;
	}
	sum->waits += row->waits;
	sum->total_ns += row->total_ns;
	sum->max_ns = MAX(sum->max_ns, row->max_ns);
	for (size_t i = 0; i < LATENCY_BUCKETS; i++)
		sum->buckets[i] += row->buckets[i];
	memset(row, 0, sizeof(*row));
}

void runqlat_drain(struct runqlat *runqlat, struct latencies *latencies)
{
	size_t count = runqlat->cpu_rows + runqlat->thread_rows;
	u32 full = __atomic_fetch_xor(&runqlat->bpf->bss->half, 1, __ATOMIC_SEQ_CST);
	struct runqlat_row *rows = (struct runqlat_row *)runqlat->rows.items + full * count;

	loader_quiesce();
	for (size_t i = 0; i < count; i++) {
		if (rows[i].key || rows[i].waits)
			drain_row(&rows[i], latencies);
	}
}
