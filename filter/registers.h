/* Where the context of a perf-event program has the instruction pointer and the privilege level. */
#pragma once

#include <linux/bpf_perf_event.h>

#ifdef __aarch64__
#define CONTEXT_IP regs.pc
#define CONTEXT_LEVEL regs.pstate
enum { LEVEL_MASK = 0xf, LEVEL_USER = 0 };
#else
#define CONTEXT_IP regs.rip
#define CONTEXT_LEVEL regs.cs
enum { LEVEL_MASK = 3, LEVEL_USER = 3 };
#endif
