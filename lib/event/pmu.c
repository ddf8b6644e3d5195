#include "lib/event/pmu.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/parse.h"

bool pmus_are_foreign(void)
{
	const char *root = getenv("SYSFS_PATH");

	return root && *root;
}

void pmus_read(struct arena *arena, pmu_vec *out)
{
	AUTO_FREE char *devices = xasprintf("%s/bus/event_source/devices",
					    pmus_are_foreign() ? getenv("SYSFS_PATH") : "/sys");
	AUTO_VEC name_vec names = { 0 };

	directory_match(AT_FDCWD, devices, "*", arena, &names);
	vec_for_each(name, &names) {
		AUTO_FREE char *path = xasprintf("%s/%s", devices, *name);
		AUTO_FREE char *cpus = file_read_text("%s/cpus", path);
		struct pmu pmu = { .name = *name, .core = cpus || strcmp(*name, "cpu") == 0 };
		s64 type = file_read_number(-1, "%s/type", path);

		if (!cpus)
			cpus = file_read_text("%s/cpumask", path);
		/* An empty list means that all CPUs of this kind are offline. */
		if (type < 0 || (cpus && !*cpus))
			continue;
		pmu.type = type;
		pmu.path = arena_strdup(arena, path);
		pmu.cpus = cpus ? arena_strdup(arena, cpus) : NULL;
		vec_push(out, pmu);
	}
}

size_t pmus_count_cores(const pmu_vec *pmus)
{
	size_t count = 0;

	vec_for_each(pmu, pmus)
		count += pmu->core;
	return count;
}

const struct pmu *pmus_find(const pmu_vec *pmus, const char *name)
{
	vec_for_each(pmu, pmus)
		if (strcasecmp(pmu->name, name) == 0)
			return pmu;
	return NULL;
}

void pmu_aliases(const struct pmu *pmu, struct arena *arena, name_vec *out)
{
	AUTO_FREE char *path = xasprintf("%s/events", pmu->path);
	AUTO_VEC name_vec files = { 0 };

	directory_match(AT_FDCWD, path, "*", arena, &files);
	vec_for_each(file, &files)
		if (!ends_with(*file, ".scale") && !ends_with(*file, ".unit") &&
		    !ends_with(*file, ".per-pkg") && !ends_with(*file, ".snapshot"))
			vec_push(out, *file);
}

void pmu_terms(const struct pmu *pmu, struct arena *arena, name_vec *out)
{
	AUTO_FREE char *path = xasprintf("%s/format", pmu->path);

	directory_match(AT_FDCWD, path, "*", arena, out);
}

static const char *find_name(const name_vec *names, const char *wanted)
{
	vec_for_each(name, names)
		if (strcasecmp(*name, wanted) == 0)
			return *name;
	return NULL;
}

const char *pmu_find_alias(const struct pmu *pmu, const char *name, struct arena *arena)
{
	AUTO_VEC name_vec aliases = { 0 };

	pmu_aliases(pmu, arena, &aliases);
	return find_name(&aliases, name);
}

const char *pmu_find_term(const struct pmu *pmu, const char *name, struct arena *arena)
{
	AUTO_VEC name_vec terms = { 0 };

	pmu_terms(pmu, arena, &terms);
	return find_name(&terms, name);
}

char *pmu_alias_terms(const struct pmu *pmu, const char *alias)
{
	return file_read_text("%s/events/%s", pmu->path, alias);
}

/* A format is such as "config:0-7,32-35". The value's low bits go to the first bits named. */
struct error *pmu_set_term(const struct pmu *pmu, const char *term, u64 value,
			   struct perf_event_attr *attr)
{
	AUTO_FREE char *format = file_read_text("%s/format/%s", pmu->path, term);
	AUTO_VEC int_vec bits = { 0 };
	u64 *word;

	if (!format)
		return error_errno("cannot read %s/format/%s", pmu->path, term);
	if (starts_with(format, "config:"))
		word = &attr->config;
	else if (starts_with(format, "config1:"))
		word = &attr->config1;
	else if (starts_with(format, "config2:"))
		word = &attr->config2;
	else
		return value ? error_usage("trc cannot set '%s' (%s)", term, format) : NULL;
	TRY(error_wrap(parse_int_list(strchr(format, ':') + 1, 63, &bits), "%s/format/%s",
		       pmu->path, term));
	if (bits.count < 64 && value >> bits.count)
		return error_usage("'%s' is at most %#llx", term, BIT(bits.count) - 1);
	vec_for_each(bit, &bits) {
		*word = (*word & ~BIT(*bit)) | (value & 1) << *bit;
		value >>= 1;
	}
	return NULL;
}

bool kernel_can_sample(u32 type, u64 config)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = config,
		.sample_period = 1000000,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	AUTO_CLOSE int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd >= 0 || errno == EACCES || errno == EPERM;
}
