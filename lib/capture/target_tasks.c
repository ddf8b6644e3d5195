#include "lib/capture/target_tasks.h"

#include <fts.h>

#include "lib/base/file.h"

static void list_cgroup(const struct target_cgroup *cgroup, int_vec *tids)
{
	AUTO_FREE char *root = xasprintf("/proc/self/fd/%d/.", cgroup->fd);
	FTS *walk =
		fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	if (!walk)
		return;
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info != FTS_D)
			continue;

		AUTO_FREE char *text = file_read_text("%s/%s", entry->fts_path,
						      cgroup->unified ? "cgroup.threads" : "tasks");

		/* A task outside trc's pid namespace is listed as 0. */
		for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
			if (strtol(line, NULL, 10) > 0)
				vec_push(tids, strtol(line, NULL, 10));
	}
	fts_close(walk);
}

void target_list_cgroup_threads(const struct target *target, int_vec *tids)
{
	vec_for_each(cgroup, &target->cgroups)
		list_cgroup(cgroup, tids);
}
