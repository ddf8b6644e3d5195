/*
 * The user registers that unwinding needs on this machine, as a mask for
 * perf_event_attr.sample_regs_user. BPF programs include this file too.
 */
#pragma once

#if defined(__TARGET_ARCH_arm64) || (defined(__aarch64__) && !defined(__bpf__))
#define UNWIND_REGS_MASK 0x1ffffffffULL /* x0 to x30, sp and pc */
#define UNWIND_REGS_COUNT 33
#define UNWIND_REG_SP 31
#define UNWIND_REG_PC 32
#else
#define UNWIND_REGS_MASK 0xff01ffULL /* ax, bx, cx, dx, si, di, bp, sp, ip and r8 to r15 */
#define UNWIND_REGS_COUNT 17
#define UNWIND_REG_SP 7
#define UNWIND_REG_PC 8
#endif

/* By these two, a sample recognizes the snapshot that the BPF copier took for it. */
#define UNWIND_MATCH_MASK (1ULL << UNWIND_REG_SP | 1ULL << UNWIND_REG_PC)

/* The most that the kernel's own copy, perf_event_attr.sample_stack_user, can hold. */
#define UNWIND_MAX_DUMP 65528
