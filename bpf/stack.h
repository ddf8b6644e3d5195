/*
 * The stack copier: a perf-event program that sends the registers and the live part of the user
 * stack ahead of each sample, for lib/capture/snapshots.h. One serves one event, on every CPU.
 *
 * A stack that fits in the ring only in part gives a cut stack. If not even the registers fit, the
 * program drops the sample and counts it, so a sample in a ring always has a snapshot of its own.
 */
#pragma once

#include <linux/perf_event.h>

#include "lib/base/error.h"
#include "lib/capture/wire.h"

struct stack_copier;

/*
 * `outputs_fd` is the PERF_EVENT_ARRAY of BPF_OUTPUT events. Fails without the privilege, kernel
 * BTF or bpf_loop() (Linux 5.17): use the kernel's own copy then (lib/unwind/registers.h).
 */
struct error *stack_copier_new(int outputs_fd, struct stack_copier **out) MUST_USE;
void stack_copier_free(struct stack_copier *copier);
DEFINE_AUTO(stack_copier)

/* For PERF_EVENT_IOC_SET_BPF, or for a filter's tail call. The copier owns the descriptor. */
int stack_copier_program(const struct stack_copier *copier);
/* The samples dropped so far: part of the event's loss, and unknown to the kernel's count of it. */
u64 stack_copier_lost(const struct stack_copier *copier);

/* Adds what a sample needs to find its snapshot: CLOCK_MONOTONIC time, CPU and two registers. */
void stack_copier_prepare(struct perf_event_attr *attr);

/*
 * Takes a snapshot from user space, of a thread that is off the CPU. `pt_regs` is what
 * bpf_task_pt_regs() points to. `push` gets each WIRE_STACK record, and at least one.
 */
void stack_read_blocked(s32 tid, u64 time_ns, const void *pt_regs,
			void (*push)(void *context, const struct wire_head *record), void *context);
