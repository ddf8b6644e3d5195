#include "bpf/stack.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} outputs SEC(".maps");

__u64 lost;

/* The context starts with the registers that the event interrupted. Returns whether to keep it. */
SEC("perf_event")
int copy_stack(void *ctx)
{
	if (!stack_has_user_side() || stack_send(ctx, &outputs, bpf_get_smp_processor_id(),
						 bpf_ktime_get_ns(), WIRE_STACK_BY_CPU))
		return 1;
	__sync_fetch_and_add(&lost, 1);
	return 0;
}
