/* The events usdt: and uprobe:. Fetches a hit's arguments and sends them as its payload. */
#define SEND_PREEMPTIBLE
#include "bpf/probe_abi.h"
#include "bpf/send.bpf.h"

#ifdef __TARGET_ARCH_arm64
enum { REGISTERS = 33, REGISTER_IP = 32 };
#else
enum { REGISTERS = 20, REGISTER_IP = 16 };
#endif

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct probe_layout);
} probe_layouts SEC(".maps");

static __always_inline __u64 fetch(const struct probe_argument *argument, const __u64 *registers)
{
	__u64 value = argument->offset, base = argument->base, index = argument->index;
	__u32 flags = argument->flags, unused_bits = (64 - 8 * argument->size) & 63;

	if (base < REGISTERS)
		value += registers[base];
	if (index < REGISTERS)
		value += registers[index] << (argument->scale & 3);
	if (flags & ARGUMENT_IN_MEMORY)
		bpf_probe_read_user(&value, 8 - unused_bits / 8, (void *)value);
	if (flags & ARGUMENT_HIGH_BYTE)
		value >>= 8;
	value <<= unused_bits;
	return flags & ARGUMENT_SIGNED ? (__u64)((__s64)value >> unused_bits) :
					 value >> unused_bits;
}

SEC("uprobe")
int on_probe(__u64 *ctx)
{
	if (!selection_has_current())
		return 0;

	__u32 index = bpf_get_attach_cookie(ctx);
	const struct probe_layout *layout = bpf_map_lookup_elem(&probe_layouts, &index);
	struct send_cell *cell = layout ? send_cell(layout->slot) : NULL;
	struct send_buffer *buffer = cell ? send_hit(cell) : NULL;

	if (!buffer)
		return 0;

	/* The context cannot be indexed by a variable, but a copy behind the payload can. */
	__u64 *payload = (__u64 *)buffer->data, *registers = payload + PROBE_MAX_ARGUMENTS;

#pragma unroll
	for (int i = 0; i < REGISTERS; i++)
		registers[i] = ((volatile __u64 *)ctx)[i];
#pragma nounroll
	for (__u32 i = 0; i < PROBE_MAX_ARGUMENTS && i < layout->argument_count; i++)
		payload[i] = fetch(&layout->arguments.items[i], registers);
	buffer->sample.payload_size = layout->argument_count * sizeof(*payload);
	buffer->sample.ip = registers[REGISTER_IP];
	send_finish(ctx, cell, buffer);
	return 0;
}

/* The pids of the target's new processes, for kernels where those need anchors of their own. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 << 10);
} probe_births SEC(".maps");

SEC("tp_btf/sched_process_fork")
int on_fork(const __u64 *args)
{
	const struct task_struct *parent = (void *)args[0], *child = (void *)args[1];
	__s32 pid = task_pid(child);

	if (child->pid == child->tgid && selection_has_task(parent))
		bpf_ringbuf_output(&probe_births, &pid, sizeof(pid), 0);
	return 0;
}
