#include "lib/symbol/kernel_query.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

enum { TEXT_SIZE = 640 };

/* A map's one value, which trc and the program share. */
struct exchange {
	u64 addr;
	char text[TEXT_SIZE]; /* "NAME+0xOFFSET/0xSIZE [MODULE]" */
};

struct kernel_query {
	int program;
	struct exchange *exchange;
};

#define INSTRUCTION(operation, to, from, value) \
	((struct bpf_insn){                     \
		.code = (operation), .dst_reg = (to), .src_reg = (from), .imm = (value) })
#define SET_POINTER(to, map, offset) \
	INSTRUCTION(BPF_LD | BPF_DW, to, BPF_PSEUDO_MAP_VALUE, map), INSTRUCTION(0, 0, 0, offset)
#define SET_NUMBER(to, value) INSTRUCTION(BPF_ALU64 | BPF_MOV, to, 0, value)

/* The verifier takes a format only from a map that nobody can change. */
static int create_format(void)
{
	static const char format[8] = "%pS";
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_RDONLY_PROG);
	u32 key = 0;
	AUTO_CLOSE int map =
		bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(key), sizeof(format), 1, &options);

	if (map < 0 || bpf_map_update_elem(map, &key, format, 0) || bpf_map_freeze(map))
		return -1;
	return MOVE_FD(map);
}

static int load_program(int exchange)
{
	AUTO_CLOSE int format = create_format();
	/* bpf_snprintf(exchange->text, sizeof(exchange->text), format, &exchange->addr, 8) */
	const struct bpf_insn code[] = {
		SET_POINTER(BPF_REG_1, exchange, offsetof(struct exchange, text)),
		SET_NUMBER(BPF_REG_2, TEXT_SIZE),
		SET_POINTER(BPF_REG_3, format, 0),
		SET_POINTER(BPF_REG_4, exchange, offsetof(struct exchange, addr)),
		SET_NUMBER(BPF_REG_5, sizeof(u64)),
		INSTRUCTION(BPF_JMP | BPF_CALL, 0, 0, BPF_FUNC_snprintf),
		INSTRUCTION(BPF_JMP | BPF_EXIT, 0, 0, 0),
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_SLEEPABLE);

	return bpf_prog_load(BPF_PROG_TYPE_SYSCALL, "trc_symbol", "Dual MIT/GPL", code,
			     ARRAY_SIZE(code), &options);
}

struct kernel_query *kernel_query_new(void)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	AUTO_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(u32),
					    sizeof(struct exchange), 1, &options);
	AUTO_CLOSE int program = map < 0 ? -1 : load_program(map);

	if (program < 0)
		return NULL;

	void *exchange =
		mmap(NULL, sizeof(struct exchange), PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
	struct kernel_query query = { program, exchange };

	if (exchange == MAP_FAILED)
		return NULL;
	program = -1;
	return xmemdup(&query, sizeof(query));
}

void kernel_query_free(struct kernel_query *query)
{
	if (!query)
		return;
	munmap(query->exchange, sizeof(*query->exchange));
	close_cleanup(&query->program);
	free(query);
}

bool kernel_query_find(struct kernel_query *query, u64 addr, struct found_symbol *found,
		       const char **module)
{
	struct exchange *exchange = query->exchange;
	LIBBPF_OPTS(bpf_test_run_opts, run);

	exchange->addr = addr;
	exchange->text[0] = '\0';
	if (bpf_prog_test_run_opts(query->program, &run))
		return false;

	/* An address without a name is printed as a number. */
	char *rest = strchr(exchange->text, '+');

	if (!rest)
		return false;
	*rest = '\0';
	found->name = exchange->text;
	found->start = addr - strtoull(rest + 1, &rest, 16);
	found->size = strtoull(rest + 1, &rest, 16);
	*module = strchr(rest, '[');
	if (!*module && starts_with(found->name, "bpf_prog_") &&
	    strspn(found->name + 9, "0123456789abcdef") == 2 * BPF_TAG_SIZE)
		*module = "[bpf]";
	return true;
}
