/* Counts timer ticks, or calls of the scheduler, by their place in the kernel. */
#include <linux/bpf_perf_event.h>

#include "bpf/kprofile_abi.h"
#include "bpf/selection.bpf.h"

#include <bpf/bpf_tracing.h>

__u64 overflows;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, KPROFILE_PLACES);
	__type(key, struct kprofile_place);
	__type(value, __u64);
} places SEC(".maps");

static __always_inline int count(const struct kprofile_place *place)
{
	__u64 *counter = bpf_map_lookup_elem(&places, place), zero = 0;

	if (!counter) {
		bpf_map_update_elem(&places, place, &zero, BPF_NOEXIST);
		counter = bpf_map_lookup_elem(&places, place);
	}
	if (counter)
		++*counter;
	else
		__sync_fetch_and_add(&overflows, 1);
	return 0;
}

/* Returns 0, so that the kernel writes no sample. */
SEC("perf_event")
int kprofile_tick(struct bpf_perf_event_data *ctx)
{
	struct kprofile_place place = { 0 };

	if (!selection_has_current())
		return 0;
	/* Functions start at multiples of 4 at least. */
	place.frames[0] = PT_REGS_IP(&ctx->regs) & ~3ULL;
	return count(&place);
}

SEC("raw_tp")
int kprofile_schedule(void *ctx)
{
	struct kprofile_place place = { .call = KPROFILE_SLEEP };

	if (!selection_has_current())
		return 0;
	bpf_get_stack(ctx, place.frames, sizeof(place.frames), 0);
	if (!current_task()->__state)
		place.call = bpf_map_lookup_elem(&places, &place) ? KPROFILE_RETRY : KPROFILE_YIELD;
	return count(&place);
}
