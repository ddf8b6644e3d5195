#include "lib/capture/target.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/capture/proc.h"

static struct error *read_cpu_list(const char *name, int_vec *cpus)
{
	AUTO_FREE char *text = file_read_text("/sys/devices/system/cpu/%s", name);

	if (!text)
		return error_errno("cannot read /sys/devices/system/cpu/%s", name);
	return parse_int_list(text, MAX_CPUS - 1, cpus);
}

struct error *cpus_online(int_vec *cpus)
{
	return read_cpu_list("online", cpus);
}

struct error *cpus_present(int_vec *cpus)
{
	return read_cpu_list("present", cpus);
}

/* A CPU that cannot go offline has no such file. */
bool cpu_is_online(int cpu)
{
	return file_read_number(1, "/sys/devices/system/cpu/cpu%d/online", cpu);
}

int cpus_possible(void)
{
	AUTO_VEC int_vec cpus = { 0 };
	AUTO(error) struct error *error = read_cpu_list("possible", &cpus);

	return error ? (int)sysconf(_SC_NPROCESSORS_CONF) : vec_last(&cpus) + 1;
}

char *cgroup_root(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *root = NULL;

	for (struct mntent *mount; mounts && (mount = getmntent(mounts));) {
		if ((strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, "perf_event")) ||
		    (strcmp(mount->mnt_type, "cgroup2") == 0 && !root)) {
			free(root);
			root = xstrdup(mount->mnt_dir);
		}
	}
	if (mounts)
		endmntent(mounts);
	return root;
}

struct error *target_add_cgroup(struct target *target, const char *name)
{
	AUTO_FREE char *root = cgroup_root();

	if (!root)
		return error_new("no cgroup2 file system is mounted");

	AUTO_FREE char *path = starts_with(name, root) ?
				       xstrdup(name) :
				       xasprintf("%s/%s", root, name + strspn(name, "/"));
	AUTO_FREE char *real = realpath(path, NULL);
	AUTO_CLOSE int fd = real ? open(real, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	struct statfs system;
	struct stat status;

	if (fd < 0 || fstatfs(fd, &system) != 0 || fstat(fd, &status) != 0)
		return error_errno("cannot open the cgroup %s", path);
	vec_push(&target->cgroups,
		 (struct target_cgroup){ .name = MOVE(real),
					 .fd = MOVE_FD(fd),
					 .id = status.st_ino,
					 .unified = system.f_type == CGROUP2_SUPER_MAGIC });
	return NULL;
}

static int compare_cgroups(const void *a, const void *b)
{
	return strcmp(((const struct target_cgroup *)a)->name,
		      ((const struct target_cgroup *)b)->name);
}

static bool is_within(const char *path, const char *directory)
{
	return starts_with(path, directory) && strchr("/", path[strlen(directory)]);
}

static void cgroup_release(struct target_cgroup *cgroup)
{
	free(cgroup->name);
	close(cgroup->fd);
}

/* A cgroup within another would have its tasks sampled twice. */
static void resolve_cgroups(struct target *target)
{
	size_t kept = 0;

	vec_sort(&target->cgroups, compare_cgroups);
	vec_for_each(cgroup, &target->cgroups) {
		bool covered = false;

		for (size_t i = 0; i < kept; i++)
			covered |= is_within(cgroup->name, target->cgroups.items[i].name);
		if (covered)
			cgroup_release(cgroup);
		else
			target->cgroups.items[kept++] = *cgroup;
	}
	target->cgroups.count = kept;
}

static int compare_ints(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

static void sort_unique(int_vec *list)
{
	size_t kept = 0;

	vec_sort(list, compare_ints);
	vec_for_each(item, list) {
		if (!kept || *item != list->items[kept - 1])
			list->items[kept++] = *item;
	}
	list->count = kept;
}

static bool has_int(const int_vec *sorted, int value)
{
	return sorted->count &&
	       bsearch(&value, sorted->items, sorted->count, sizeof(int), compare_ints);
}

static struct error *resolve_tasks(struct target *target)
{
	size_t kept = 0;

	vec_for_each(pid, &target->pids) {
		int process = proc_process_of(*pid);

		if (!process)
			return error_new("there is no process %d", *pid);
		*pid = process;
	}
	sort_unique(&target->pids);
	sort_unique(&target->tids);
	vec_for_each(tid, &target->tids) {
		int process = proc_process_of(*tid);

		if (!process)
			return error_new("there is no thread %d", *tid);
		if (!has_int(&target->pids, process))
			target->tids.items[kept++] = *tid;
	}
	target->tids.count = kept;
	return NULL;
}

static struct error *resolve_cpus(struct target *target)
{
	AUTO_VEC int_vec online = { 0 };

	if (!target->cpus.count)
		return NULL;
	sort_unique(&target->cpus);
	TRY(cpus_online(&online));
	vec_for_each(cpu, &target->cpus) {
		if (!has_int(&online, *cpu))
			return error_usage("CPU %d is not online; the highest that is, is %d", *cpu,
					   vec_last(&online));
	}
	return NULL;
}

struct error *target_resolve(struct target *target)
{
	bool tasks = target->pids.count || target->tids.count;

	if (tasks && (target->system || target->cgroups.count))
		return error_usage("-p and -t do not go with %s; choose one target",
				   target->system ? "-a" : "-G");
	target->launched = target->command && !tasks && !target->system && !target->cgroups.count &&
			   !target->cpus.count;
	if (tasks || target->launched)
		target->scope = TARGET_TASKS;
	else
		target->scope = target->cgroups.count ? TARGET_CGROUPS : TARGET_SYSTEM;
	/* As in perf, -t means those threads alone. */
	target->no_inherit |= target->tids.count && !target->pids.count;
	resolve_cgroups(target);
	TRY(resolve_tasks(target));
	return resolve_cpus(target);
}

void target_release(struct target *target)
{
	vec_for_each(cgroup, &target->cgroups)
		cgroup_release(cgroup);
	vec_release(&target->cgroups);
	vec_release(&target->pids);
	vec_release(&target->tids);
	vec_release(&target->cpus);
}

bool target_has_cpu(const struct target *target, int cpu)
{
	return !target->cpus.count || has_int(&target->cpus, cpu);
}

bool target_has_task(const struct target *target, int id)
{
	return has_int(&target->pids, id) || has_int(&target->tids, id);
}

void target_list_threads(const struct target *target, int_vec *tids)
{
	vec_for_each(pid, &target->pids)
		proc_list_threads(*pid, tids);
	vec_for_each(tid, &target->tids)
		vec_push(tids, *tid);
}

bool target_is_alive(const struct target *target)
{
	vec_for_each(pid, &target->pids) {
		if (proc_process_runs(*pid))
			return true;
	}
	vec_for_each(tid, &target->tids) {
		if (proc_thread_runs(*tid))
			return true;
	}
	return target->scope != TARGET_TASKS;
}
