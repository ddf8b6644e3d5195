#include "filter/kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "filter/compile.h"
#include "lib/base/log.h"

enum { LOG_SIZE = 1 << 20 };

struct filter_program {
	const struct filter *filter;
	struct plan plan;
	struct places places;
	const char *refusal; /* why no part runs in the kernel, if the places are not the reason */
	int fd, next_map_fd;
	const u64 *drops;
	size_t drops_size;
};

static int create_array(enum bpf_map_type type, const char *name, u32 size, u32 flags)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);

	return bpf_map_create(type, name, sizeof(u32), size, 1, &options);
}

/* Closes the descriptor if it fails. */
static int fill_array(int fd, const void *value)
{
	if (fd >= 0 && bpf_map_update_elem(fd, &(u32){ 0 }, value, BPF_ANY) != 0)
		close_cleanup(&fd);
	return fd;
}

static struct error *map_drops(struct filter_program *program, int *fd)
{
	size_t size = (size_t)drop_counter_count() << DROP_STRIDE_SHIFT;

	*fd = create_array(BPF_MAP_TYPE_ARRAY, "trc_drops", size, BPF_F_MMAPABLE);

	void *drops = *fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_SHARED, *fd, 0);

	if (drops == MAP_FAILED)
		return error_errno("cannot make the filter's counters");
	program->drops = drops;
	program->drops_size = size;
	return NULL;
}

static struct error *load(struct filter_program *program, const struct plan *plan,
			  const struct filter_hook *hook, int drops_fd)
{
	/* libbpf asks for the log only once a load has failed. */
	AUTO_FREE char *log = log_level >= LOG_LEVEL_DEBUG ? xcalloc(1, LOG_SIZE) : NULL;
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = hook->attach_type,
		    .prog_flags = hook->prog_flags, .log_buf = log, .log_size = log ? LOG_SIZE : 0);
	AUTO_RELEASE(assembler) struct assembler as = { 0 };
	AUTO_CLOSE int constants_fd = -1;

	compile(plan, hook, &program->places, &as);
	if (as.too_long)
		return error_new("the filter is too long for BPF");
	if (as.constants.size) {
		constants_fd = fill_array(create_array(BPF_MAP_TYPE_ARRAY, "trc_constants",
						       as.constants.size, BPF_F_RDONLY_PROG),
					  as.constants.data);
		if (constants_fd < 0)
			return error_errno("cannot give the kernel the filter's tables");
	}
	as_link(&as, (int[MAP_SLOTS]){ [MAP_CONSTANTS] = constants_fd,
				       [MAP_DROPS] = drops_fd,
				       [MAP_NEXT] = program->next_map_fd,
				       [MAP_SAMPLE] = hook->sample_map_fd,
				       [MAP_CREDS] = hook->creds_map_fd });
	program->fd = bpf_prog_load(hook->type, "trc_filter", "Dual MIT/GPL", as.code.items,
				    as.code.count, &options);
	if (program->fd >= 0)
		return NULL;

	struct error *error = error_errno("the kernel refuses the filter");

	log_debug("the verifier's log:\n%s", log ? log : "");
	return error;
}

static bool tests_anything(const struct filter_program *program)
{
	vec_for_each(part, &program->plan.parts) {
		if (emit_reach(&program->places, part->cond) != REACH_NONE)
			return true;
	}
	return false;
}

static struct error *set_up(struct filter_program *program, const struct filter_hook *hook)
{
	AUTO_CLOSE int drops_fd = -1;

	TRY(map_drops(program, &drops_fd));
	if (hook->next_fd > 0) {
		program->next_map_fd = fill_array(
			create_array(BPF_MAP_TYPE_PROG_ARRAY, "trc_next", sizeof(u32), 0),
			&hook->next_fd);
		if (program->next_map_fd < 0)
			return error_errno("cannot chain a program to the filter");
	}
	find_places(&program->plan, hook, &program->places);

	bool needed_anyway = hook->next_fd > 0 || hook_wants_creds(hook);

	if (!needed_anyway && !tests_anything(program))
		return NULL;

	AUTO(error) struct error *error = load(program, &program->plan, hook, drops_fd);

	if (!error || error->errnum == EPERM)
		return MOVE(error);
	log_warn("%s; it runs in user space", error->message);
	program->refusal = "the kernel does not take the program";
	return needed_anyway ? load(program, &(struct plan){ 0 }, hook, drops_fd) : NULL;
}

struct error *filter_load(const struct filter *filter, const struct filter_hook *hook,
			  struct filter_program **out)
{
	AUTO(filter_program) struct filter_program *program = NEW(struct filter_program);
	AUTO(error) struct error *error = NULL;

	*program = (struct filter_program){ .filter = filter, .fd = -1, .next_map_fd = -1 };
	TRY(plan_make(filter, hook->event, &program->plan));
	if (filter || hook_wants_creds(hook)) {
		error = set_up(program, hook);
	} else if (hook->next_fd > 0) {
		program->fd = fcntl(hook->next_fd, F_DUPFD_CLOEXEC, 0);
		error = program->fd < 0 ? error_errno("cannot copy a program's descriptor") : NULL;
	}
	if (error && hook->next_fd > 0)
		return MOVE(error);
	if (error) {
		log_debug("%s", error->message);
		program->refusal = error->errnum == EPERM ? "BPF needs CAP_BPF and CAP_PERFMON" :
							    "this kernel has no usable BPF";
	}
	*out = MOVE(program);
	return NULL;
}

void filter_program_free(struct filter_program *program)
{
	if (!program)
		return;
	close_cleanup(&program->fd);
	close_cleanup(&program->next_map_fd);
	if (program->drops)
		munmap((void *)program->drops, program->drops_size);
	plan_release(&program->plan);
	free(program);
}

int filter_program_fd(const struct filter_program *program)
{
	return MAX(program->fd, -1);
}

const struct filter *filter_program_rest(const struct filter_program *program)
{
	const struct places *places = &program->places;

	if (program->refusal || (places->of[COL_ADDR].garbage_for_zero &&
				 filter_columns(program->filter) & BIT(COL_ADDR)))
		return program->filter;
	vec_for_each(part, &program->plan.parts) {
		if (emit_reach(places, part->cond) != REACH_EXACT)
			return program->filter;
	}
	return NULL;
}

u64 filter_program_dropped(const struct filter_program *program)
{
	u64 total = 0;

	for (size_t at = 0; at < program->drops_size; at += BIT(DROP_STRIDE_SHIFT))
		total += __atomic_load_n(&program->drops[at / sizeof(u64)], __ATOMIC_RELAXED);
	return total;
}

void filter_program_describe(const struct filter_program *program, const char *indent,
			     struct buf *out)
{
	if (!program->refusal) {
		describe_plan(&program->plan, &program->places, indent, out);
		return;
	}
	vec_for_each(part, &program->plan.parts)
		part_describe(part, REACH_NONE, program->refusal, indent, out);
}
