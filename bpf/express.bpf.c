#include <linux/bpf.h>
#include <linux/perf_event.h>

#include <asm/ptrace.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>
#include <linux/bpf_perf_event.h>

#include "bpf/express_abi.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct express_config config;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct express_state);
} states SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, __u64);
} words SEC(".maps");

static __always_inline void put(__u32 cpu, __u64 *position, __u64 value)
{
	__u32 index = cpu * config.ring_words + (*position / 8 & (config.ring_words - 1));
	__u64 *word = bpf_map_lookup_elem(&words, &index);

	if (word)
		*word = value;
	*position += 8;
}

/* The kernel runs one such program at a time on a CPU, so each ring has one writer. */
SEC("perf_event")
int write_sample(struct bpf_perf_event_data *ctx)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct express_state *state = bpf_map_lookup_elem(&states, &cpu);
	__u64 size = 8 * (5ULL + !!config.with_addr + !!config.data_src);

	if (!state)
		return 0;

	__u64 position = state->head;

	if (position + size - *(volatile __u64 *)&state->tail > config.ring_words * 8ULL) {
		state->lost++;
		return 0;
	}

	__u64 ip = PT_REGS_IP(&ctx->regs), ids = bpf_get_current_pid_tgid();
	__u64 mode = (__s64)ip < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;

	put(cpu, &position, PERF_RECORD_SAMPLE | mode << 32 | size << 48);
	put(cpu, &position, config.first_id + cpu);
	put(cpu, &position, ip);
	put(cpu, &position, ids << 32 | ids >> 32);
	put(cpu, &position, bpf_ktime_get_ns());
	if (config.with_addr)
		put(cpu, &position, ctx->addr);
	if (config.data_src)
		put(cpu, &position, config.data_src);
	/* An exchange is a barrier: the record is whole before the reader sees it. */
	__sync_lock_test_and_set(&state->head, position);
	return 0;
}
