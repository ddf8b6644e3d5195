#include "filter/cgroup.h"

#include "lib/capture/target.h"

static bool find(const char *path, u64 *unified_id)
{
	AUTO_RELEASE(target) struct target target = { 0 };
	AUTO_FREE char *relative = xasprintf("./%s", path);
	AUTO(error) struct error *error = target_add_cgroup(&target, relative);

	*unified_id = !error && target.cgroups.items->unified ? target.cgroups.items->id : 0;
	return !error;
}

bool cgroup_exists(const char *path)
{
	u64 id;

	return find(path, &id);
}

u64 cgroup_unified_id(const char *path)
{
	u64 id;

	find(path, &id);
	return id;
}
