#include "bpf/selection.h"

#include <sys/stat.h>

#include "lib/capture/pid_namespace.h"

_Static_assert((int)SELECTION_TIDS == MAX_PID && (int)SELECTION_CPUS == MAX_CPUS,
	       "the bitmaps hold every target");

static struct error *configure_cgroups(struct selection_config *config, const struct target *target)
{
	if (target->cgroups.count > SELECTION_CGROUPS)
		return error_usage(
			"BPF events take at most %d cgroups; name one that is above them",
			SELECTION_CGROUPS);
	vec_for_each(cgroup, &target->cgroups) {
		struct stat status;

		if (fstat(cgroup->fd, &status))
			return error_errno("cannot read the cgroup %s", cgroup->name);
		config->legacy_cgroups = !cgroup->unified;
		config->cgroup_ids[config->cgroup_count++] = status.st_ino;
	}
	return NULL;
}

struct error *selection_prepare(struct selection *selection, const struct target *target)
{
	struct selection_config *config = selection->config;

	selection->target = target;
	config->by_task = target->scope == TARGET_TASKS;
	config->by_cpu = target->cpus.count;
	config->inherit = !target->no_inherit;
	config->nested = !in_initial_pid_namespace();
	bpf_program__set_autoload(selection->fork, config->by_task);
	bpf_program__set_autoload(selection->exec, config->by_task);
	bpf_program__set_autoload(selection->locate, config->nested);
	return configure_cgroups(config, target);
}

/* Returns whether the bit was clear. The kernel sets bits in the same words. */
static bool set_bit(u64 *words, u32 bit)
{
	u64 *word = &words[bit / 64];

	return !(__atomic_fetch_or(word, BIT(bit % 64), __ATOMIC_RELAXED) & BIT(bit % 64));
}

/* Returns whether any was new. */
static bool add_threads(struct selection *selection)
{
	AUTO_VEC int_vec tids = { 0 };
	bool added = false;

	target_list_threads(selection->target, &tids);
	vec_for_each(tid, &tids)
		added |= set_bit(selection->state->tids, *tid % SELECTION_TIDS);
	return added;
}

struct error *selection_attach(struct selection *selection)
{
	const struct target *target = selection->target;

	if (selection->config->nested)
		TRY(loader_run(selection->locate));
	vec_for_each(cpu, &target->cpus)
		set_bit(selection->state->cpus, *cpu);
	if (target->scope != TARGET_TASKS)
		return NULL;
	TRY(links_attach(&selection->links, selection->fork));
	TRY(links_attach(&selection->links, selection->exec));
	if (target->launched) {
		selection->state->launched = target->pids.items[0];
		return NULL;
	}
	/* A thread that is not yet in the target may start another between two listings. */
	while (add_threads(selection) && !target->no_inherit)
		continue;
	return NULL;
}

void selection_start(struct selection *selection)
{
	__atomic_store_n(&selection->state->running, 1, __ATOMIC_SEQ_CST);
}

void selection_stop(struct selection *selection)
{
	__atomic_store_n(&selection->state->running, 0, __ATOMIC_SEQ_CST);
}

void selection_release(struct selection *selection)
{
	links_release(&selection->links);
}
