/* The event mem-faults: a user page fault as a memory access that missed the TLB. */
#include "bpf/send.bpf.h"

/* Bits of x86's error code. */
enum { FAULT_WRITE = 1 << 1, FAULT_FETCH = 1 << 4 };

static __always_inline __u64 fault_data_src(__u64 code)
{
	__u64 operation = code & FAULT_FETCH ? PERF_MEM_S(OP, EXEC) :
			  code & FAULT_WRITE ? PERF_MEM_S(OP, STORE) :
					       PERF_MEM_S(OP, LOAD);

	return operation | PERF_MEM_S(TLB, MISS) | PERF_MEM_S(TLB, OS) | PERF_MEM_S(LVL, NA) |
	       PERF_MEM_S(LVLNUM, NA) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) |
	       PERF_MEM_S(BLK, NA);
}

SEC("raw_tp/page_fault_user")
int on_fault(__u64 *args)
{
	__u64 addr = args[0], code = args[2];

	if (!selection_has_current())
		return 0;
#pragma nounroll
	for (__u32 slot = 0; slot < send_config.event_count && slot < SEND_MAX_TWINS; slot++) {
		struct send_cell *cell = send_cell(slot);
		struct send_buffer *buffer = cell ? send_hit(cell) : NULL;

		if (!buffer)
			continue;
		buffer->sample.ip = task_user_ip(current_task());
		buffer->sample.addr = addr;
		buffer->sample.data_src = fault_data_src(code);
		send_finish(args, cell, buffer);
	}
	return 0;
}
