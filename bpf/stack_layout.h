/* What the stack copier's BPF side and its user-space side share. */
#pragma once

#include <stdbool.h>

#include "lib/capture/snapshot_wire.h"

#if defined(__TARGET_ARCH_arm64) || (defined(__aarch64__) && !defined(__bpf__))
#include "bpf/stack_arm64.h"
#else
#include "bpf/stack_x86.h"
#endif

enum {
	STACK_PAGE = WIRE_STACK_PAGE_SIZE,
	STACK_LIMIT = 2 << 20,
};
