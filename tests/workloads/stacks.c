/*
 * stacks CASE [MS]: spins in leaf(), below a call path that the case fixes. The path always starts
 * with main() and case_CASE(), or with a thread's own function.
 */
#define _GNU_SOURCE 1

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

static long run_ms = 60;

NAMED static void leaf(void)
{
	spin_ms(run_ms);
}

NAMED static void middle(void)
{
	leaf();
}

NAMED static void case_plain(void)
{
	middle();
}

/* NOLINTNEXTLINE(misc-no-recursion) */
NAMED static void recurse(int frames)
{
	volatile char room[256];

	room[0] = 1;
	if (frames > 1)
		recurse(frames - 1);
	else
		leaf();
	room[1] = room[0];
}

/* More than 4,096 frames, in more than 1 MiB. */
NAMED static void case_deep(void)
{
	recurse(4200);
}

NAMED static void shallow_recurse(int frames) /* NOLINT(misc-no-recursion) */
{
	if (frames > 1)
		shallow_recurse(frames - 1);
	else
		leaf();
}

NAMED static void case_too_deep(void)
{
	shallow_recurse(9000);
}

NAMED static void descend(int frames, void (*bottom)(void)) /* NOLINT(misc-no-recursion) */
{
	volatile char room[256];

	room[0] = 1;
	if (frames > 1)
		descend(frames - 1, bottom);
	else
		bottom();
	room[1] = room[0];
}

NAMED static void in_first(void)
{
	spin_ms(1);
}

NAMED static void in_second(void)
{
	spin_ms(1);
}

NAMED static void first(void)
{
	descend(400, in_first);
}

NAMED static void second(void)
{
	descend(400, in_second);
}

/* No leaf(). The two stacks differ at their ends alone, which are more than 100 KiB apart. */
NAMED static void case_changing(void)
{
	for (long ms = 0; ms < run_ms; ms += 2) {
		first();
		second();
	}
}

/* Deeper than the kernel's default copy of 8 KiB, and within its largest. */
NAMED static void case_medium(void)
{
	recurse(150);
}

NAMED static void case_sparse(void)
{
	volatile char untouched[1 << 20];

	untouched[0] = 1;
	middle();
	untouched[1] = untouched[0];
}

NAMED static void case_too_large(void)
{
	volatile char untouched[3 << 20];

	untouched[0] = 1;
	middle();
	untouched[1] = untouched[0];
}

NAMED static void *thread_main(void *unused)
{
	recurse(1000);
	return unused;
}

NAMED static void case_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL))
		exit(1);
}

NAMED static int compare(const void *a, const void *b)
{
	leaf();
	return *(const int *)a - *(const int *)b;
}

NAMED static void case_callback(void)
{
	int pair[] = { 2, 1 };

	qsort(pair, 2, sizeof(*pair), compare);
}

static volatile sig_atomic_t handled;

NAMED static void handler(int number)
{
	leaf();
	handled = number;
}

NAMED static void interrupted(void)
{
	ualarm(20000, 0);
	while (!handled)
		continue;
}

NAMED static void case_signal(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler }, NULL);
	interrupted();
}

NAMED static void case_altstack(void)
{
	static char other_stack[128 << 10];

	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	interrupted();
}

NAMED __attribute__((noreturn)) static void never_returns(void)
{
	leaf();
	exit(0);
}

/* Its return address is the first byte past its end. */
NAMED static void case_last_call(void)
{
	never_returns();
}

/* GCC finds such a frame's caller by an expression. */
NAMED static void realigned(int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char varying[size];

	aligned[0] = varying[0] = 1;
	middle();
	aligned[1] = (char)(aligned[0] + varying[0]);
}

NAMED static void case_realigned(void)
{
	realigned(100);
}

/* No leaf(): the time goes to the PLT, libc and the vDSO. */
NAMED static void case_vdso(void)
{
	struct timespec now;

	for (long end = thread_cpu_us() + run_ms * 1000; thread_cpu_us() < end;) {
		for (int turn = 0; turn < 10000; turn++)
			clock_gettime(CLOCK_MONOTONIC, &now);
	}
}

/* No leaf(): the time goes to the PLT and a short function behind it. */
NAMED static void case_plt(void)
{
	const char *volatile text = "";
	volatile size_t sum = 0;

	for (long end = thread_cpu_us() + run_ms * 1000; thread_cpu_us() < end;) {
		for (int turn = 0; turn < 100000; turn++)
			sum += strlen(text);
	}
}

/* No leaf(): the time goes to the kernel. */
NAMED static void case_kernel(void)
{
	for (long end = thread_cpu_us() + run_ms * 1000; thread_cpu_us() < end;) {
		for (int turn = 0; turn < 1000; turn++)
			(void)getppid();
	}
}

/* Two functions that call their argument. The second leaves a bad value in the frame pointer. */
#ifdef __aarch64__
static const unsigned int framed[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
static const unsigned int unframed[] = { 0xa9bd7bfd, 0xa90103e0, 0x910043fd,
					 0xd63f0000, 0xa8c37bfd, 0xd65f03c0 };
#else
/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const char framed[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
/* Pushes the argument twice, so that a function's address sits where a return address would. */
static const char unframed[] = "\x55\x57\x57\x48\x89\xe5\xff\xd7\x5f\x5f\x5d\xc3";
#endif

NAMED static void run_generated(const void *code, size_t size)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		exit(1);
	memcpy(page, code, size);
	__builtin___clear_cache(page, page + size);
	((void (*)(void (*)(void)))page)(middle);
}

NAMED static void case_jit(void)
{
	run_generated(framed, sizeof(framed));
}

NAMED static void case_bad_jit(void)
{
	run_generated(unframed, sizeof(unframed));
}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	{ "plain", case_plain },
	{ "deep", case_deep },
	{ "changing", case_changing },
	{ "too_deep", case_too_deep },
	{ "medium", case_medium },
	{ "sparse", case_sparse },
	{ "too_large", case_too_large },
	{ "thread", case_thread },
	{ "callback", case_callback },
	{ "signal", case_signal },
	{ "altstack", case_altstack },
	{ "last_call", case_last_call },
	{ "realigned", case_realigned },
	{ "vdso", case_vdso },
	{ "plt", case_plt },
	{ "kernel", case_kernel },
	{ "jit", case_jit },
	{ "bad_jit", case_bad_jit },
};

int main(int argc, char **argv)
{
	if (argc > 2)
		run_ms = strtol(argv[2], NULL, 10);
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	fputs("usage: stacks CASE [MS]\n", stderr);
	return 2;
}
