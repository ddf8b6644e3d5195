#include "bpf/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/buf.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

static PRINTF(2, 0) int log_message(enum libbpf_print_level level, const char *format, va_list args)
{
	AUTO_RELEASE(buf) struct buf text = { 0 };

	if (level == LIBBPF_DEBUG || log_level < LOG_LEVEL_DEBUG)
		return 0;
	buf_vprintf(&text, format, args);
	log_debug("%s", text_trim(buf_cstr(&text)));
	return 0;
}

void loader_init(void)
{
	libbpf_set_print(log_message);
}

struct error *loader_load(struct bpf_object_skeleton *skeleton, const char *purpose)
{
	if (!bpf_object__load_skeleton(skeleton))
		return NULL;

	struct error *error = error_errno("cannot load the BPF programs for %s", purpose);

	if (error->errnum == EPERM)
		return error_hint(error, "run it as root, or with CAP_BPF and CAP_PERFMON");
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return error_hint(error, "it needs a kernel built with CONFIG_DEBUG_INFO_BTF");
	return error_hint(error,
			  "it needs Linux 6.1 or later; -v shows what the kernel objects to");
}

bool loader_has_tracepoint(const char *name)
{
	/*
	 * The kernel looks the name up, and then refuses this program for reading a twelfth
	 * argument. Searching its BTF would take longer, and so would the next attach after a real
	 * one.
	 */
	static const struct bpf_insn misfit[] = {
		{ .code = BPF_LDX | BPF_MEM | BPF_DW, .src_reg = BPF_REG_1, .off = 11 * 8 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL",
					       misfit, ARRAY_SIZE(misfit), NULL);
	AUTO_CLOSE int link = program < 0 ? -1 : bpf_raw_tracepoint_open(name, program);

	/* Without the privilege, loading the real program gives the better error. */
	return link != -ENOENT;
}

struct error *loader_run(const struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	if (bpf_prog_test_run_opts(bpf_program__fd(program), &options))
		return error_errno("cannot run the BPF program %s", bpf_program__name(program));
	return NULL;
}

struct error *links_attach(struct links *links, const struct bpf_program *program)
{
	struct bpf_link *link = bpf_program__attach(program);

	if (!link)
		return error_errno("cannot attach to %s", bpf_program__section_name(program));
	vec_push(&links->all, link);
	return NULL;
}

void links_release(struct links *links)
{
	vec_for_each(link, &links->all)
		bpf_link__destroy(*link);
	vec_release(&links->all);
}

struct error *mapped_array_open(struct mapped_array *array, const struct bpf_map *map)
{
	size_t size = (size_t)bpf_map__max_entries(map) * ALIGN_UP(bpf_map__value_size(map), 8);
	void *items = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	if (items == MAP_FAILED)
		return error_errno("cannot map the BPF array %s", bpf_map__name(map));
	*array = (struct mapped_array){ items, size };
	return NULL;
}

void mapped_array_release(struct mapped_array *array)
{
	if (array->items)
		munmap(array->items, array->size);
	*array = (struct mapped_array){ 0 };
}

void loader_quiesce(void)
{
	/* This waits for an RCU grace period. Kernels with nohz_full refuse it. */
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
		usleep(10000);
}
