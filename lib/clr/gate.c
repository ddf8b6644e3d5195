#include "lib/clr/gate.h"

#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/survivor.h"
#include "lib/capture/proc.h"
#include "lib/clr/ipc.h"
#include "lib/clr/process.h"

#define MARK "TRC_CLR_GATE"
#define YOUTH_NS (10 * NS_PER_SEC)

enum { ROUND_US = 200000, ANSWER_MS = 1000, LAST_ROUNDS = 3 };

enum standing { UNDECIDED, STRANGER, MEMBER, RESUMED };

struct clr_gate {
	char mark[17]; /* tells this command's descendants from those of another trc */
	u64 made_ns;
	int lifeline;
	struct u32_map standings; /* of every process at the last look */
};

/* A process may hide or overwrite its environment, and still pass it on. */
static enum standing judge(const struct clr_gate *gate, int pid)
{
	AUTO_FREE char *mark = clr_process_variable(pid, MARK);
	struct proc_stat stat;

	if (mark && strcmp(mark, gate->mark) == 0)
		return MEMBER;
	if (!proc_read_stat(pid, &stat) || stat.exiting)
		return STRANGER;

	const u32 *parent = u32_map_find(&gate->standings, stat.parent);

	if (parent && *parent >= MEMBER)
		return MEMBER;
	/* A command has trc's own environment until its exec, and none during one. */
	return stat.start_ns + NS_PER_SEC < gate->made_ns || now_ns() - stat.start_ns > YOUTH_NS ?
		       STRANGER :
		       UNDECIDED;
}

void clr_gate_list(struct clr_gate *gate, int_vec *pids)
{
	struct u32_map standings = { 0 };
	AUTO_VEC int_vec all = { 0 };

	proc_list_processes(&all);
	vec_for_each(pid, &all) {
		u32 standing = *u32_map_slot(&gate->standings, *pid) ?: judge(gate, *pid);

		*u32_map_slot(&gate->standings, *pid) = standing;
		*u32_map_slot(&standings, *pid) = standing;
		if (standing >= MEMBER && proc_process_runs(*pid))
			vec_push(pids, *pid);
	}
	u32_map_release(&gate->standings);
	gate->standings = standings;
}

/* Returns whether it is a runtime, and has been told. */
static bool resume(int pid)
{
	AUTO_RELEASE(clr_process) struct clr_process process;
	AUTO_CLOSE int fd = -1;

	clr_process_init(&process, pid);
	if (!clr_process_find_socket(&process))
		return false;

	AUTO(error)
	struct error *error =
		clr_process_connect(&process, &fd) ?:
			ipc_send(fd, &(struct ipc_request){ .command = IPC_RESUME_RUNTIME });

	return !error && poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, ANSWER_MS) == 1;
}

/* A mapping keeps its BPF map in the kernel. */
static void drop_if_bpf(UNUSED void *context, const struct mapped_file *mapped)
{
	if (strcmp(mapped->path, "anon_inode:bpf-map") == 0)
		munmap((void *)mapped->start, mapped->size); /* NOLINT(performance-no-int-to-ptr) */
}

static void resume_all(const void *context, UNUSED int fd)
{
	struct clr_gate gate = *(const struct clr_gate *)context;

	proc_each_mapping(getpid(), drop_if_bpf, NULL);
	/* One look can miss a process that hands over to a child meanwhile. */
	for (int empty = 0; empty < LAST_ROUNDS; usleep(empty ? ROUND_US / 10 : ROUND_US)) {
		AUTO_VEC int_vec pids = { 0 };

		clr_gate_list(&gate, &pids);
		empty = pids.count ? 0 : empty + 1;
		vec_for_each(pid, &pids) {
			u32 *standing = u32_map_find(&gate.standings, *pid);

			if (*standing == MEMBER && resume(*pid))
				*standing = RESUMED;
		}
	}
}

struct error *clr_gate_new(struct producer_host *host, struct clr_gate **out)
{
	struct clr_gate *gate = *out = NEW(struct clr_gate);

	gate->made_ns = now_ns();
	gate->lifeline = -1;
	snprintf(gate->mark, sizeof(gate->mark), "%08x%08x", arc4random(), arc4random());
	host->setenv(host, MARK, gate->mark);
	host->setenv(host, "DOTNET_DefaultDiagnosticPortSuspend", "1");
	return survivor_start(&(struct survivor){ "clr-resume", -1, resume_all, gate },
			      &gate->lifeline);
}

void clr_gate_free(struct clr_gate *gate)
{
	close_cleanup(&gate->lifeline);
	u32_map_release(&gate->standings);
	free(gate);
}
