#include "bpf/probe_registry.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/survivor.h"
#include "lib/event/tracefs.h"

#define GROUP_PREFIX "trc_"

enum { RETRY_US = 20000, RETRIES = 3000 };

struct probe_registry {
	int tracefs, control;
	int lifeline; /* a pipe that closes when trc ends */
	u32 entries;
	char group[64]; /* trc_PID_TIME */
};

/* The kernel refuses to remove an entry that is in use. Fails with ENOENT if there is none. */
static bool remove_group(int control, const char *group)
{
	return dprintf(control, "-:%s/\n", group) > 0;
}

/* Those of recorders that still run are in use, and stay. */
static void remove_abandoned(const struct probe_registry *registry)
{
	AUTO_RELEASE(arena) struct arena arena = { 0 };
	AUTO_VEC name_vec groups = { 0 };

	directory_match(registry->tracefs, "events", GROUP_PREFIX "[0-9]*_[0-9]*", &arena, &groups);
	vec_for_each(group, &groups) {
		u64 made_ns = strtoull(strrchr(*group, '_') + 1, NULL, 10);

		/* A young one may be between its definition and its first event. */
		if (now_ns() - made_ns > 10 * NS_PER_SEC)
			remove_group(registry->control, *group);
	}
}

/* The kernel may still be closing trc's events. */
static void remove_at_last(const void *group, int control)
{
	for (int i = 0; i < RETRIES && !remove_group(control, group) && errno == EBUSY; i++)
		usleep(RETRY_US);
}

static struct error *start_helper(struct probe_registry *registry)
{
	struct survivor helper = { "probe-cleanup", registry->control, remove_at_last,
				   registry->group };

	return survivor_start(&helper, &registry->lifeline);
}

static struct error *open_control(struct probe_registry *registry)
{
	TRY(tracefs_open(&registry->tracefs));

	registry->control =
		openat(registry->tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
	if (registry->control >= 0)
		return NULL;
	if (errno == ENOENT)
		return error_new("this kernel has no uprobes (CONFIG_UPROBE_EVENTS)");
	return error_hint(error_errno("cannot write uprobe_events in tracefs"), "Run as root.");
}

struct error *probe_registry_new(struct probe_registry **out)
{
	struct probe_registry *registry = NEW(struct probe_registry);

	*registry = (struct probe_registry){ .tracefs = -1, .control = -1, .lifeline = -1 };
	snprintf(registry->group, sizeof(registry->group), GROUP_PREFIX "%d_%llu", getpid(),
		 now_ns());

	struct error *error = open_control(registry) ?: start_helper(registry);

	if (error) {
		probe_registry_free(registry);
		return error_wrap(error, "probes");
	}
	remove_abandoned(registry);
	*out = registry;
	return NULL;
}

void probe_registry_free(struct probe_registry *registry)
{
	if (registry->control >= 0)
		remove_group(registry->control, registry->group);
	close_cleanup(&registry->lifeline);
	close_cleanup(&registry->control);
	close_cleanup(&registry->tracefs);
	free(registry);
}

/* An entry could hold many sites, but older kernels let those be removed while they are in use. */
struct error *probe_registry_add(struct probe_registry *registry, int file,
				 const struct probe_site *site, u64 *id)
{
	AUTO_FREE char *name = xasprintf("%s/site%u", registry->group, registry->entries++);

	/* The descriptor's name spares the kernel's parser any blanks and '#' in the path. */
	if (dprintf(registry->control, "p:%s /proc/self/fd/%d:%#llx(%#llx)\n", name, file,
		    site->file_offset, site->semaphore_offset) < 0)
		return error_errno("cannot define a probe at offset %#llx", site->file_offset);
	*id = file_read_number(0, "/proc/self/fd/%d/events/%s/id", registry->tracefs, name);
	return *id ? NULL : error_errno("cannot read the id of %s in tracefs", name);
}
